"""Changes to objects that would lose data, refused from the state. check-objects.sh asks the live cluster again."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..config import ClusterConfig, Problem
from ..config.problems import KeyPath
from . import Manifest, gateway_bundle
from .identity import CRD, RELEASE, STATEFUL_SET, Identity, annotations_of, deletes_its_claims
from .ownership import Ownership
from .releases import comparable

_START_AGAIN = "Put it back. To do it anyway: back the objects up, disable it, run `up`, and delete its CRDs."
_TWO_STEPS = "Set `managed: false` on the old source, run `up`, and remove it; then add the new one."
#: The parts of a volume's spec that can change in place.
_MUTABLE = {
    "PersistentVolumeClaim": {"resources", "volumeAttributesClassName"},
    "PersistentVolume": {"accessModes", "capacity", "claimRef", "mountOptions", "persistentVolumeReclaimPolicy"}
    | {"storageClassName", "volumeAttributesClassName"},
}
#: The parts of a StatefulSet's spec that are immutable, with their defaults.
_IMMUTABLE = {
    "volumeClaimTemplates": None,
    "selector": None,
    "serviceName": None,
    "podManagementPolicy": "OrderedReady",
}


def errors(ownership: Ownership) -> list[Problem]:
    problems = [*_moves_into_releases(ownership), *_deletions_by_helm(ownership), *_claims_of_deleted_sets(ownership)]
    has_policy = any(identity.name == gateway_bundle.POLICY for identity in ownership.saved)
    for identity, claim in ownership.claims.items():
        if identity in ownership.saved:
            for message in _changes(identity, claim.manifest, ownership.saved[identity].live, has_policy):
                problems.append(Problem(claim.source.key, message))
    # Each CRD of a bundle gives the same message.
    return list(dict.fromkeys(problems))


def rivals_for_the_corefile(ownership: Ownership, config: ClusterConfig) -> Iterator[Problem]:
    claim = ownership.claims.get(Identity("ConfigMap", "kube-system", "coredns"))
    if claim and config.coredns.zones and "Corefile" in (claim.manifest.get("data") or {}):
        yield Problem(claim.source.key, "has a Corefile, which would write over coredns.zones. Move the zones into it.")


def warnings(ownership: Ownership) -> Iterator[str]:
    """Says what happens to data, where Pulumi's own list of changes does not show it."""
    staying = [str(each) for each in ownership.leaving if ownership.is_retained(each)]
    if staying:
        yield f"These leave the stack and are kept in the cluster, with all that they hold: {', '.join(staying)}."
    for identity, claim in ownership.claims.items():
        if identity in ownership.saved and deletes_its_claims(claim.manifest, "whenScaled"):
            old = ownership.saved[identity].live["__inputs"].get("spec", {}).get("replicas", 1)
            new = claim.manifest["spec"].get("replicas", 1)
            if isinstance(new, int) and new < old:
                yield f"{identity} has whenScaled: Delete, so the claims of the pods that it loses are deleted."


def _changes(identity: Identity, wanted: Manifest, live: Mapping[str, Any], has_policy: bool) -> list[str]:
    if identity.short_kind == CRD:
        return list(_gateway_bundle(wanted, live, has_policy)) or list(_stored_versions(identity, wanted, live))
    if identity.kind == STATEFUL_SET:
        return list(_stateful_set(identity, wanted, live))
    if identity.kind in _MUTABLE:
        return list(_volume(identity, wanted, live))
    return []


def bundle_of(crd: Mapping[str, Any]) -> tuple[str, str]:
    """Returns the channel and version of a CRD of the Gateway API. For any other CRD both are empty."""
    annotations = annotations_of(crd)
    return annotations.get(gateway_bundle.CHANNEL, ""), annotations.get(gateway_bundle.BUNDLE_VERSION, "")


def versions_of(crd: Mapping[str, Any]) -> list[str]:
    return [version.get("name", "") for version in crd["spec"].get("versions", [])]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", version)[:3]]


def _gateway_bundle(wanted: Manifest, live: Mapping[str, Any], has_policy: bool) -> Iterator[str]:
    channel, version = bundle_of(wanted)
    old_channel, old_version = bundle_of(live)
    if version and _numbers(version) < _numbers(old_version):
        yield f"would go back from {old_version} to {version}, which drops stored fields. {_START_AGAIN}"
    elif (old_channel, channel) == ("experimental", "standard"):
        yield f"would go from the experimental channel to standard, which drops stored fields. {_START_AGAIN}"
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
    old = live.get("__inputs", {}).get("spec", {})
    new = wanted.get("spec") or {}
    for field in sorted({*old, *new} - _MUTABLE[identity.kind]):
        # Writing out what the server has filled in changes nothing.
        is_as_live = field in new and new[field] == live["spec"].get(field)
        if new.get(field) != old.get(field) and not is_as_live:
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


def _moves_into_releases(ownership: Ownership) -> Iterator[Problem]:
    deleted = set(ownership.deleted)
    for identity, claim in ownership.in_releases.items():
        if identity in deleted:
            yield Problem(claim.source.key, f"would give {identity} to Helm while it is being deleted. {_TWO_STEPS}")
            return


def _deletions_by_helm(ownership: Ownership) -> Iterator[Problem]:
    """Helm deletes what a release no longer has, even if another source now has it."""
    records = ownership.state.records.values()
    with_claims = {text for record in records for text in record.deletes_claims}
    # An object is in both lists if a failed run may or may not have added the annotation.
    kept = {text for record in records for text in record.helm_keeps}
    kept -= {text for record in records for text in record.helm_deletes}
    for release in sorted(each for each in ownership.saved if each.kind == RELEASE):
        if release not in ownership.claims and release not in ownership.deleted:
            # A release that is not managed is neither changed nor uninstalled.
            continue
        dropped = ownership.installed_by(release) - ownership.objects_of(release).keys()
        deleted = sorted(each for each in dropped if each.text not in kept)
        taken = [each for each in deleted if each in ownership.claims or each in ownership.in_releases]
        data = [str(each) for each in deleted if each.is_kept]
        data += [f"{each} with its claims" for each in deleted if each.text in with_claims]
        path = _key_of(release, ownership)
        if taken:
            yield Problem(path, f"would have Helm delete {taken[0]}, which another source now has. {_TWO_STEPS}")
        elif data:
            remedy = (
                "Put it back. Then annotate that helm.sh/resource-policy: keep and run `up`, or set `managed: false`."
                f" To delete the data: `helm uninstall -n {release.namespace or 'default'} {release.name}`,"
                " and `pulumi refresh`."
            )
            yield Problem(path, f"would have Helm delete {', '.join(data[:5])}. {remedy}")


def _key_of(identity: Identity, ownership: Ownership) -> KeyPath:
    """Returns the key of the source that has the object, or last had it."""
    if identity in ownership.claims:
        return ownership.claims[identity].source.key
    for key, record in ownership.state.records.items():
        if identity.text in record.objects:
            return tuple(key.split(".", 1))
    return ("charts",) if identity.kind == RELEASE else ("manifests",)
