"""Whether the objects that the stack manages exist, and whether its workloads are ready."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...objects.identity import Identity
from ...objects.layout import RELEASE_TYPE
from ...objects.ownership import objects_in_release
from ...plan import Plan
from ...state.objects import NodeManifestsReport
from ...state.status import ObjectFacts
from ...steps.command_line import Status

_COREDNS = Identity("Deployment.apps", "kube-system", "coredns")
#: Objects of these kinds may end, and be deleted, by themselves.
_TRANSIENT = ("Job.batch", "Pod")
_LISTED = 8

#: The objects by KIND/NAMESPACE, which one call of kubectl can ask for.
Groups = dict[str, list[Identity]]


def managed_objects(plan: Plan, resources: Iterable[Mapping[str, Any]]) -> Groups:
    """`resources` are the cluster's, from an exported state."""
    wanted = {_COREDNS, Identity("ConfigMap", "kube-system", "coredns")}
    if not plan.config.network.core_dns:
        wanted.add(Identity("Service", "kube-system", "kube-dns"))
    if plan.config.runs_kube_proxy:
        wanted.add(Identity("DaemonSet.apps", "kube-system", "kube-proxy"))
    for resource in resources:
        is_managed = not resource.get("delete") and "*" not in resource.get("ignoreChanges", ())
        if is_managed and resource["type"] == RELEASE_TYPE:
            # These are the objects that Helm installed. A chart that looks at the cluster may not render them again.
            outputs = resource.get("outputs", {})
            wanted.update(objects_in_release(_names_in(outputs), outputs.get("namespace", "")))
        elif is_managed and resource["type"].startswith("kubernetes:"):
            wanted.add(Identity.of(resource["inputs"]))
    on_node = plan.state.report(NodeManifestsReport)
    if on_node:
        wanted.update(map(Identity.parse, on_node.files_by_object))
    groups: Groups = {}
    for identity in sorted(wanted):
        if identity.kind not in _TRANSIENT:
            groups.setdefault(f"{identity.kind}/{identity.namespace}", []).append(identity)
    return groups


def _names_in(outputs: Mapping[str, Any]) -> dict[str, list[str]]:
    return {kind: names for kind, names in (outputs.get("resourceNames") or {}).items() if isinstance(names, list)}


def step_for(plan: Plan, control_plane: str, groups: Groups) -> Status:
    names = {key: [identity.name for identity in group] for key, group in groups.items()}
    return Status.of_objects(plan, control_plane, names)


def missing_objects(groups: Groups, facts: ObjectFacts) -> Iterator[str]:
    missing = []
    for index, group in enumerate(groups.values()):
        if index not in facts.errors:
            missing += [identity for identity in group if facts.counts(index, identity.name) is None]
    if facts.errors:
        yield f"some objects could not be checked: {facts.errors[min(facts.errors)]}"
    if missing:
        yield f"missing: {_listed(missing)}. Increment reconcile, and run `pulumi up`."
    if facts.dead_webhook:
        yield f"refuses writes, as an admission webhook does not answer: {facts.dead_webhook}"


def unready_workloads(groups: Groups, facts: ObjectFacts) -> Iterator[str]:
    unready = []
    for index, group in enumerate(groups.values()):
        for identity in group:
            pods = facts.counts(index, identity.name)
            if pods is None:
                continue
            # A rollout whose new pods crash keeps its old ones ready.
            if pods.ready < pods.wanted or pods.unavailable or (identity == _COREDNS and not pods.ready):
                unready.append(f"{identity} ({pods.ready} of {max(pods.wanted, pods.ready + pods.unavailable)} pods)")
    if unready:
        yield f"not ready: {_listed(unready)}. `kubectl describe` on their pods says why."


def _listed(things: list[Any]) -> str:
    more = f" and {len(things) - _LISTED} more" if len(things) > _LISTED else ""
    return ", ".join(map(str, things[:_LISTED])) + more
