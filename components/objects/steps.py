"""What the steps that deal with objects on the first control plane are sent."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from ..digest import digest
from ..plan import Plan
from ..state import Settings as Report
from ..state import loose
from ..steps.loose import Loose, on_first
from ..transport.shell import Value
from . import Manifest, releases
from .guards import bundle_of, versions_of
from .identity import BUILT_IN, CRD, KEPT_KINDS, RELEASE, STATEFUL_SET, Identity, annotations_of
from .ownership import Ownership

_OBJECT = "object:"
#: The annotation that makes the provider apply an object again when `reconcile` changes.
RECONCILE = "slipway/reconcile"


class Check(NamedTuple):
    stdin: Loose
    has_work: bool
    #: The objects that `reconcile` applies again. The step reports those that are missing.
    reconciled: frozenset[Identity]
    #: The new releases that the step may find installed, and then readies for an import.
    adoptable: frozenset[Identity]


def check_objects(plan: Plan, ownership: Ownership, marks: Mapping[str, str]) -> Check:
    """`marks` are those of edits_first.py."""
    newcomers, crds = [], []
    for identity, claim in sorted(ownership.claims.items()):
        saved, manifest = ownership.saved.get(identity), claim.manifest
        if not saved and identity.kind != RELEASE and not identity.is_built_in:
            newcomers.append(identity.text)
        if identity.short_kind == CRD and (not saved or _summary(dict(saved.live)) != _summary(manifest)):
            crds.append(f"{identity.name} {_summary(manifest)}")
    changed = [
        each for each in releases.wanted(ownership) if releases.is_changed(each, ownership, marks.get(each.text, ""))
    ]
    new = {each for each in changed if each not in ownership.saved}
    is_taken_back = plan.config.adopt or bool(plan.config.restore_from and not ownership.inventory.finished)
    # One that an earlier run has listed is Slipway's own, and that run was killed while Helm installed it.
    adoptable = new if is_taken_back else new & ownership.listed_as("objects")
    reconciled = _reconciled(plan, ownership)
    variables: dict[str, Value] = {
        # A new cluster has nothing to take over.
        "newcomers": newcomers if plan.state.has_cluster or is_taken_back else [],
        "crds": crds,
        "reconciled": [each.text for each in reconciled],
        "upgraded": {each.text: "\n".join(it.text for it in ownership.objects_of(each)) for each in changed},
        "claim_templates": _claim_templates(changed, ownership),
        "new_releases": sorted(each.text for each in new),
        "adoptable": sorted(each.text for each in adoptable),
        **_deletions(ownership),
    }
    stdin = on_first(
        plan, "check-objects", nonce=plan.run_id, kubeadm_seconds=plan.config.timeouts.kubeadm, **variables
    )
    has_work = bool(newcomers or crds or changed or reconciled or ownership.deleted)
    return Check(stdin, has_work, frozenset(reconciled), frozenset(adoptable))


def reconcile_mark(plan: Plan, ownership: Ownership) -> str | None:
    """None until `reconcile` is first changed."""
    reconcile = plan.config.reconcile
    return None if ownership.inventory.first_seen_reconcile(reconcile) == reconcile else str(reconcile)


def is_reconcilable(identity: Identity) -> bool:
    """A Job that is gone has done its work, and must not run again. Releases have a step of their own."""
    return identity.kind not in ("Job.batch", RELEASE)


def _reconciled(plan: Plan, ownership: Ownership) -> list[Identity]:
    mark = reconcile_mark(plan, ownership)
    saved = (each for each in sorted(ownership.claims) if each in ownership.saved and is_reconcilable(each))
    return [each for each in saved if mark and annotations_of(ownership.saved[each].live).get(RECONCILE) != mark]


def _claim_templates(changed: list[Identity], ownership: Ownership) -> dict[str, str]:
    """For each StatefulSet of these releases, a patch with which the API server can say whether they differ."""
    return {
        identity.text: json.dumps({"spec": {"volumeClaimTemplates": manifest["spec"]["volumeClaimTemplates"]}})
        for release in changed
        for identity, manifest in ownership.objects_of(release).items()
        if identity.kind == STATEFUL_SET and (manifest.get("spec") or {}).get("volumeClaimTemplates")
    }


def _deletions(ownership: Ownership) -> dict[str, Value]:
    return {
        "deleted": [each.text for each in ownership.deleted if each.kind != RELEASE],
        "uninstalled": [each.text for each in ownership.deleted if each.kind == RELEASE],
        "kept_kinds": KEPT_KINDS,
    }


def removed_by_step(ownership: Ownership) -> list[Identity]:
    """Pulumi only takes these out of its state."""
    return [each for each in ownership.deleted if each.may_own_data]


def remove_objects(plan: Plan, ownership: Ownership) -> Loose | None:
    if not (removed := removed_by_step(ownership)):
        return None
    deleted, seconds = [each.text for each in removed], plan.config.timeouts.ready
    return on_first(
        plan, "remove-objects", nonce=plan.run_id, deleted=deleted, kept_kinds=KEPT_KINDS, ready_seconds=seconds
    )


def restore_releases(plan: Plan, ownership: Ownership) -> Loose | None:
    mark, wanted = reconcile_mark(plan, ownership), releases.wanted(ownership)
    if not mark or not wanted or loose.saved(plan.state, "restore-releases").report.get("reconcile") == mark:
        return None
    return on_first(plan, "restore-releases", releases=[each.text for each in wanted], reconcile=mark)


def _summary(crd: Manifest) -> str:
    channel, version = bundle_of(crd)
    return f"{channel or '-'} {version or '-'} {' '.join(versions_of(crd))}"


class NodeManifests(NamedTuple):
    stdin: Loose
    has_work: bool
    #: Saved before the step runs, and reported by it. They differ after a failure, even if the files are put back.
    attempt: str


def node_manifests(plan: Plan, ownership: Ownership) -> NodeManifests | None:
    """None for a stack that has never had a `nodePath`."""
    entries = [entry for entry in plan.config.manifests.values() if entry.node_path]
    report = loose.saved(plan.state, "node-manifests").report
    if not entries and not report:
        return None
    # By path, so that an entry's name means nothing.
    files = sorted(f"{e.sha256} {json.dumps(e.wait)} {e.node_path}" for e in entries if e.enabled and e.managed)
    others = sorted(each.text for each in (*ownership.claims, *ownership.in_releases))
    inputs = digest([*files, *(others if files else ()), str(plan.config.reconcile)])
    last_attempt = loose.saved(plan.state, "node-manifests-attempt").stdin
    has_work = not last_attempt.startswith(inputs) or report.get("attempt") != last_attempt
    attempt = f"{inputs}-{plan.run_id}" if has_work else last_attempt
    stdin = on_first(
        plan,
        "node-manifests",
        files=files,
        applied_before=_applied(report, except_from={entry.node_path for entry in entries if not entry.managed}),
        of_other_sources=others,
        being_deleted=[each.text for each in ownership.deleted],
        kept_kinds=[*KEPT_KINDS, "Node"],
        built_in=BUILT_IN,
        ready_seconds=plan.config.timeouts.ready,
        attempt=attempt,
    )
    return NodeManifests(stdin, has_work, attempt)


def _applied(report: Report, except_from: set[str | None]) -> list[str]:
    found = (key for key, path in report.items() if key.startswith(_OBJECT) and path not in except_from)
    return sorted(key.removeprefix(_OBJECT) for key in found)
