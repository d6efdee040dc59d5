"""Helm releases: what each is sent, what it holds, and which of them this run changes."""

from collections.abc import Mapping
from typing import Any

from . import Manifest
from .identity import RELEASE, Identity, deletes_its_claims
from .ownership import Ownership, helm_keeps

#: Helm upgrades a release when one of these changes.
INPUTS = ("chart", "description", "skipAwait", "timeout", "values")


def wanted(ownership: Ownership) -> list[Identity]:
    return sorted(each for each in ownership.claims if each.kind == RELEASE)


def first_seen_charts(ownership: Ownership) -> dict[str, str]:
    """Returns the checksum of each chart that was installed with no description, or "" once it has been edited.

    Giving a description to such a release would upgrade it, so that waits until its chart is edited.
    """
    known = ownership.state.first_seen_charts
    checksums = {}
    for release in wanted(ownership):
        saved = ownership.saved.get(release)
        description = ownership.claims[release].manifest.get("description")
        if not saved or not description:
            continue
        if release.text in known:
            # Once the chart has been edited, going back is an edit too.
            checksums[release.text] = description if description == known[release.text] else ""
        elif not saved.live["__inputs"].get("description"):
            checksums[release.text] = description
    return checksums


def inputs_of(release: Identity, ownership: Ownership, mark: str = "") -> Manifest:
    """A new `mark` makes Helm upgrade the release."""
    inputs = dict(ownership.claims[release].manifest)
    checksum = inputs.pop("description", "")
    if first_seen_charts(ownership).get(release.text):
        checksum = ""
    if checksum or mark:
        inputs["description"] = f"{checksum} {mark}".strip()
    return inputs


def is_changed(release: Identity, ownership: Ownership, mark: str = "") -> bool:
    """Whether Helm will install or upgrade the release."""
    saved = ownership.saved.get(release)
    if not saved or has_failed(saved.live):
        return True
    old, new = saved.live["__inputs"], inputs_of(release, ownership, mark)
    return any(comparable(old.get(key) or None) != comparable(new.get(key) or None) for key in INPUTS)


def has_failed(live: Mapping[str, Any]) -> bool:
    return bool(live["status"].get("status") != "deployed")


def is_half_imported(live: Mapping[str, Any]) -> bool:
    """Whether the upgrade that follows its import has failed. An import names the chart, where Slipway gives a path."""
    inputs = live["__inputs"]
    return has_failed(live) and bool(inputs.get("postrender") or not inputs.get("chart", "").startswith(("./", "/")))


def holds_data(release: Identity, ownership: Ownership) -> bool:
    """Whether uninstalling the release would delete a volume, a Namespace or a CRD."""
    deleted = {each: manifest for each, manifest in ownership.objects_of(release).items() if not helm_keeps(manifest)}
    return any(each.is_kept or deletes_its_claims(manifest) for each, manifest in deleted.items())


def comparable(value: Any) -> Any:
    """Returns the value as the state holds it: all numbers are floats, and what is null or empty may be left out."""
    if isinstance(value, Mapping):
        items = {key: comparable(item) for key, item in value.items()}
        return {key: item for key, item in items.items() if item is not None} or None
    if isinstance(value, list):
        return [item for item in map(comparable, value) if item is not None] or None
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    return value
