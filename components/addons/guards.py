"""Changes to objects that would lose data, refused from the state. check-objects.sh asks the live cluster again."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..config import Problem
from . import Manifest, gateway_api
from .identity import CRD, Identity, annotations_of
from .ownership import RELEASE, Ownership

_START_AFRESH = "Put it back. To do it anyway: back the objects up, disable it, run `up`, and delete its CRDs."
#: The parts of a volume's spec that can change in place.
_MUTABLE = {
    "PersistentVolumeClaim": {"resources", "volumeAttributesClassName"},
    "PersistentVolume": {"accessModes", "capacity", "claimRef", "mountOptions", "persistentVolumeReclaimPolicy"}
    | {"storageClassName", "volumeAttributesClassName"},
}


def refusals(ownership: Ownership) -> list[Problem]:
    """One line for each cause, though a bundle has it in each of its CRDs."""
    has_policy = any(identity.name == gateway_api.POLICY for identity in ownership.saved)
    problems = list(_releases(ownership))
    for identity, claim in ownership.claims.items():
        if saved := ownership.saved.get(identity):
            if identity.short_kind == CRD:
                texts = list(_gateway_bundle(claim.manifest, saved.live, has_policy))
                texts = texts or list(_stored_versions(identity, claim.manifest, saved.live))
            else:
                texts = list(_volume(identity, claim.manifest, saved.live))
            problems += [Problem(claim.source.key, text) for text in texts]
    return list(dict.fromkeys(problems))


def bundle_of(crd: Mapping[str, Any]) -> tuple[str, str]:
    """The channel and version of the Gateway API that a CRD is from; empty for any other CRD."""
    annotations = annotations_of(crd)
    return annotations.get(gateway_api.CHANNEL, ""), annotations.get(gateway_api.BUNDLE_VERSION, "")


def versions_of(crd: Mapping[str, Any]) -> list[str]:
    return [version.get("name", "") for version in crd["spec"].get("versions", [])]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", version)[:3]]


def _gateway_bundle(wanted: Manifest, live: Mapping[str, Any], has_policy: bool) -> Iterator[str]:
    (channel, version), (old_channel, old_version) = bundle_of(wanted), bundle_of(live)
    if version and _numbers(version) < _numbers(old_version):
        yield f"would go back from {old_version} to {version}, which drops stored fields. {_START_AFRESH}"
    elif (old_channel, channel) == ("experimental", "standard"):
        yield f"would go from the experimental channel to standard, which drops stored fields. {_START_AFRESH}"
    elif (old_channel, channel) == ("standard", "experimental") and has_policy:
        remedy = (
            "Set `safeUpgrades: false` and run `up` on the standard channel first; afterwards it can be true again."
        )
        yield f"would go from the standard channel to experimental, which the safe-upgrades policy denies. {remedy}"


def _stored_versions(identity: Identity, wanted: Manifest, live: Mapping[str, Any]) -> Iterator[str]:
    for version in live.get("status", {}).get("storedVersions", []):
        if version not in versions_of(wanted):
            remedy = "Rewrite its objects, take that version out of its status.storedVersions, and run `pulumi refresh`"
            yield f"drops {version} of {identity.name}, in which objects may be stored. {remedy}: see docs/addons.md."


def _volume(identity: Identity, wanted: Manifest, live: Mapping[str, Any]) -> Iterator[str]:
    if identity.kind in _MUTABLE:
        old, new = live.get("__inputs", {}).get("spec", {}), wanted.get("spec", {})
        for field in sorted({*old, *new} - _MUTABLE[identity.kind]):
            # Writing out what the server has filled in changes nothing.
            if new.get(field) != old.get(field) and (field not in new or new[field] != live["spec"].get(field)):
                yield f"changes spec.{field} of {identity}, which would replace it. Put it back, or use a new name."


def _releases(ownership: Ownership) -> Iterator[Problem]:
    """Helm deletes what a release no longer has, whoever else has taken it up."""
    two_steps = "Hand the old source over with `managed: false`, run `up`, and remove it; then add the new one."
    leaving = set(ownership.leaving)
    for identity, claim in ownership.in_releases.items():
        if identity in leaving and not ownership.is_retained(identity):
            yield Problem(claim.source.key, f"would give {identity} to Helm while it is being deleted. {two_steps}")
            break
    for key, entry in ownership.recorded.items():
        releases = [each for each in ownership.saved if each.kind == RELEASE and each.text in entry.get("objects", ())]
        # One that is handed over is neither changed nor uninstalled.
        for release in (each for each in releases if each in leaving or each in ownership.claims):
            source = ownership.claims[release].source if release in ownership.claims else None
            still_has = {each for each, claim in ownership.in_releases.items() if claim.source is source}
            doomed = sorted({Identity(*text.split("/", 2)) for text in entry.get("helmDeletes", ())} - still_has)
            path = tuple(key.split(".", 1))
            if taken := [each for each in doomed if each in ownership.claims or each in ownership.in_releases]:
                yield Problem(path, f"would have Helm delete {taken[0]}, which another source now has. {two_steps}")
            elif kept := [str(each) for each in doomed if each.is_kept]:
                remedy = (
                    "First annotate that helm.sh/resource-policy: keep through the values, or set `managed: false`."
                )
                yield Problem(path, f"would have Helm delete {', '.join(kept[:5])}. {remedy}")
