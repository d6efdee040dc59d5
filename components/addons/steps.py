"""What the two steps that deal with objects on the first control plane are sent."""

import json
from typing import NamedTuple

from ..plan.history import Report, digest
from ..plan.shell import Value
from ..plan.steps import Plan
from . import Manifest
from .guards import bundle_of, versions_of
from .identity import BUILT_IN, CRD, KEPT_KINDS
from .ownership import RELEASE, Ownership

_OBJECT = "object:"


def check_objects(plan: Plan, ownership: Ownership) -> tuple[str, bool]:
    """Its stdin, and whether it has anything to look at."""
    newcomers, crds = [], []
    for identity, claim in sorted(ownership.claims.items()):
        saved, manifest = ownership.saved.get(identity), claim.manifest
        if not saved and identity.kind != RELEASE and not identity.is_built_in:
            newcomers.append(identity.text)
        if identity.short_kind == CRD and (not saved or _summary(dict(saved.live)) != _summary(manifest)):
            crds.append(f"{identity.name} {_summary(manifest)}")
    # A new cluster has nothing to take over. One that is restored or taken back may have newer CRDs.
    variables: dict[str, Value] = {"newcomers": newcomers if plan.history.cluster else [], "crds": crds}
    stdin = plan.on_first("check-objects", nonce=plan.nonce, kubeadm_seconds=plan.config.timeouts.kubeadm, **variables)
    return stdin, bool(newcomers or crds)


def _summary(crd: Manifest) -> str:
    channel, version = bundle_of(crd)
    return f"{channel or '-'} {version or '-'} {' '.join(versions_of(crd))}"


class NodeManifests(NamedTuple):
    stdin: str
    has_work: bool
    #: Saved before the step runs, and reported by it. They differ after a failure, even if the files are put back.
    attempt: str


def node_manifests(plan: Plan, ownership: Ownership) -> NodeManifests | None:
    """None for a stack that has never had a `nodePath`."""
    entries = [entry for entry in plan.config.manifests.values() if entry.node_path]
    report = plan.history["node-manifests"].report
    if not entries and not report:
        return None
    # By path, so that an entry's name means nothing.
    files = sorted(f"{e.sha256} {json.dumps(e.wait)} {e.node_path}" for e in entries if e.enabled and e.managed)
    others = sorted(each.text for each in (*ownership.claims, *ownership.in_releases))
    inputs = digest([*files, *(others if files else ()), str(plan.config.reconcile)])
    last_attempt = plan.history["node-manifests-attempt"].stdin
    has_work = not last_attempt.startswith(inputs) or report.get("attempt") != last_attempt
    attempt = f"{inputs}-{plan.nonce}" if has_work else last_attempt
    stdin = plan.on_first(
        "node-manifests",
        files=files,
        applied_before=_applied(report, except_from={entry.node_path for entry in entries if not entry.managed}),
        of_other_sources=others,
        being_deleted=[each.text for each in ownership.leaving if not ownership.is_retained(each)],
        kept_kinds=[*KEPT_KINDS, "Node"],
        built_in=BUILT_IN,
        ready_seconds=plan.config.timeouts.ready,
        attempt=attempt,
    )
    return NodeManifests(stdin, has_work, attempt)


def _applied(report: Report, except_from: set[str | None]) -> list[str]:
    found = (key for key, path in report.items() if key.startswith(_OBJECT) and path not in except_from)
    return sorted(key.removeprefix(_OBJECT) for key in found)
