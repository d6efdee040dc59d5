"""Changes to objects that would lose data, refused from the state. check-objects.sh asks the live cluster again."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..config import Problem
from ..config.problems import KeyPath
from . import Manifest, gateway_bundle
from .identity import CRD, RELEASE, STATEFUL_SET, Identity, annotations_of, deletes_its_claims
from .ownership import Ownership
from .releases import comparable

_START_AFRESH = "Put it back. To do it anyway: back the objects up, disable it, run `up`, and delete its CRDs."
#: The parts of a volume's spec that can change in place.
_MUTABLE = {
    "PersistentVolumeClaim": {"resources", "volumeAttributesClassName"},
    "PersistentVolume": {"accessModes", "capacity", "claimRef", "mountOptions", "persistentVolumeReclaimPolicy"}
    | {"storageClassName", "volumeAttributesClassName"},
}
#: The parts of a StatefulSet's spec that cannot, with their defaults.
_IMMUTABLE = {
    "volumeClaimTemplates": None,
    "selector": None,
    "serviceName": None,
    "podManagementPolicy": "OrderedReady",
}


def refusals(ownership: Ownership) -> list[Problem]:
    """One line for each cause, though a bundle has it in each of its CRDs."""
    has_policy = any(identity.name == gateway_bundle.POLICY for identity in ownership.saved)
    problems = [*_releases(ownership), *_claims_of_deleted_sets(ownership)]
    for identity, claim in ownership.claims.items():
        if saved := ownership.saved.get(identity):
            if identity.short_kind == CRD:
                texts = list(_gateway_bundle(claim.manifest, saved.live, has_policy))
                texts = texts or list(_stored_versions(identity, claim.manifest, saved.live))
            elif identity.kind == STATEFUL_SET:
                texts = list(_stateful_set(identity, claim.manifest, saved.live))
            else:
                texts = list(_volume(identity, claim.manifest, saved.live))
            problems += [Problem(claim.source.key, text) for text in texts]
    return list(dict.fromkeys(problems))


def warnings(ownership: Ownership) -> Iterator[str]:
    """What happens to data, and Pulumi's own list of changes does not show."""
    if staying := [str(each) for each in ownership.leaving if ownership.is_retained(each)]:
        yield f"These leave the stack and are kept in the cluster, with all that they hold: {', '.join(staying)}."
    for identity, claim in ownership.claims.items():
        if identity in ownership.saved and deletes_its_claims(claim.manifest, "whenScaled"):
            old = ownership.saved[identity].live["__inputs"].get("spec", {}).get("replicas", 1)
            new = claim.manifest["spec"].get("replicas", 1)
            if isinstance(new, int) and new < old:
                yield f"{identity} has whenScaled: Delete, so the claims of the pods that it loses are deleted."


def bundle_of(crd: Mapping[str, Any]) -> tuple[str, str]:
    """The channel and version of the Gateway API that a CRD is from; empty for any other CRD."""
    annotations = annotations_of(crd)
    return annotations.get(gateway_bundle.CHANNEL, ""), annotations.get(gateway_bundle.BUNDLE_VERSION, "")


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


def _stateful_set(identity: Identity, wanted: Manifest, live: Mapping[str, Any]) -> Iterator[str]:
    old, new = live["__inputs"].get("spec", {}), wanted.get("spec") or {}
    for field, default in _IMMUTABLE.items():
        is_same = _is_within(comparable(new.get(field) or default), comparable(live["spec"].get(field) or default))
        if comparable(new.get(field)) != comparable(old.get(field)) and not is_same:
            remedy = (
                "Put it back. To change it and keep its pods and volumes: resize each claim with kubectl, if they grow;"
                f" run `kubectl delete statefulset -n {identity.namespace or 'default'} {identity.name}"
                " --cascade=orphan`; and run `pulumi refresh`."
            )
            yield f"changes spec.{field} of {identity}, which Kubernetes does not allow. {remedy}"


def _is_within(wanted: Any, live: Any) -> bool:
    """Whether the live value has all of the wanted one. It also has what the server has filled in."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_is_within(item, live.get(key)) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(map(_is_within, wanted, live))
    return bool(wanted == live)


def _claims_of_deleted_sets(ownership: Ownership) -> Iterator[Problem]:
    for identity in ownership.deleted:
        if deletes_its_claims(ownership.saved[identity].live):
            remedy = (
                "Put it back. Then set its persistentVolumeClaimRetentionPolicy.whenDeleted to Retain and run `up`,"
                " or set `managed: false`."
            )
            yield Problem(_key_of(identity, ownership), f"would delete {identity}, and its claims with it. {remedy}")


def _releases(ownership: Ownership) -> Iterator[Problem]:
    """Helm deletes what a release no longer has, whoever else has taken it up."""
    two_steps = "Hand the old source over with `managed: false`, run `up`, and remove it; then add the new one."
    leaving = set(ownership.leaving)
    for identity, claim in ownership.in_releases.items():
        if identity in leaving and not ownership.is_retained(identity):
            yield Problem(claim.source.key, f"would give {identity} to Helm while it is being deleted. {two_steps}")
            break
    for release in sorted(each for each in ownership.saved if each.kind == RELEASE):
        # One that is handed over is neither changed nor uninstalled.
        if release not in ownership.claims and release not in ownership.deleted:
            continue
        # A run that failed may or may not have added the annotation.
        kept = ownership.listed_as("helmKeeps") - ownership.listed_as("helmDeletes")
        doomed = sorted(ownership.installed_by(release) - kept - ownership.objects_of(release).keys())
        path, with_claims = _key_of(release, ownership), ownership.listed_as("deletesClaims")
        data = [str(each) for each in doomed if each.is_kept]
        data += [f"{each} with its claims" for each in doomed if each in with_claims]
        if taken := [each for each in doomed if each in ownership.claims or each in ownership.in_releases]:
            yield Problem(path, f"would have Helm delete {taken[0]}, which another source now has. {two_steps}")
        elif data:
            remedy = (
                "Put it back. Then annotate that helm.sh/resource-policy: keep and run `up`, or set `managed: false`."
                f" To delete the data: `helm uninstall -n {release.namespace or 'default'} {release.name}`,"
                " and `pulumi refresh`."
            )
            yield Problem(path, f"would have Helm delete {', '.join(data[:5])}. {remedy}")


def _key_of(identity: Identity, ownership: Ownership) -> KeyPath:
    """Of the source that has it, or last had it."""
    if identity in ownership.claims:
        return ownership.claims[identity].source.key
    for key, entry in ownership.recorded.items():
        if identity.text in entry.get("objects", ()):
            return tuple(key.split(".", 1))
    return ("charts",) if identity.kind == RELEASE else ("manifests",)
