"""Whether the objects that the stack manages exist, and whether its workloads are ready."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...objects.identity import Identity
from ...plan import Plan
from ...state import Settings as Report
from ...state import loose

_RELEASE_TYPE = "kubernetes:helm.sh/v3:Release"
_COREDNS = Identity("Deployment.apps", "kube-system", "coredns")
#: They may end, and be deleted, by themselves.
_TRANSIENT = ("Job.batch", "Pod")
_LISTED = 8

#: By KIND/NAMESPACE, which one call of kubectl can ask for.
Groups = dict[str, list[Identity]]


def managed_objects(plan: Plan, resources: Iterable[Mapping[str, Any]]) -> Groups:
    """`resources` are the cluster's, from an exported state."""
    wanted = {_COREDNS, Identity("Service", "kube-system", "kube-dns"), Identity("ConfigMap", "kube-system", "coredns")}
    if plan.config.runs_kube_proxy:
        wanted.add(Identity("DaemonSet.apps", "kube-system", "kube-proxy"))
    for resource in resources:
        is_managed = not resource.get("delete") and "*" not in resource.get("ignoreChanges", ())
        if is_managed and resource["type"] == _RELEASE_TYPE:
            wanted.update(_objects_of_release(resource.get("outputs", {})))
        elif is_managed and resource["type"].startswith("kubernetes:"):
            wanted.add(Identity.of(resource["inputs"]))
    for key in loose.saved(plan.state, "node-manifests").report:
        if key.startswith("object:"):
            wanted.add(Identity(*key.removeprefix("object:").split("/", 2)))
    groups: Groups = {}
    for identity in sorted(wanted):
        if identity.kind not in _TRANSIENT:
            groups.setdefault(f"{identity.kind}/{identity.namespace}", []).append(identity)
    return groups


def _objects_of_release(outputs: Mapping[str, Any]) -> Iterator[Identity]:
    """As Helm installed them, which a chart that looks at the cluster may not render a second time."""
    for kind_and_version, names in (outputs.get("resourceNames") or {}).items():
        for name in names if isinstance(names, list) else ():
            namespace, _, name = name.rpartition("/")
            namespace = namespace or outputs.get("namespace", "")
            yield Identity(kind_and_version.partition("/")[0], "" if namespace == "default" else namespace, name)


def as_sent(groups: Groups) -> list[str]:
    """For components/host/lib/object-facts.sh."""
    return ["\n".join([key, *(identity.name for identity in group)]) for key, group in groups.items()]


def missing_objects(groups: Groups, facts: Report) -> Iterator[str]:
    missing, unknown = [], []
    for index, group in enumerate(groups.values()):
        if f"error.{index}" in facts:
            unknown.append(facts[f"error.{index}"])
        else:
            missing += [identity for identity in group if _counts(facts, index, identity) is None]
    if unknown:
        yield f"some objects could not be checked: {unknown[0]}"
    if missing:
        yield f"missing: {_listed(missing)}. Increment reconcile, and run `pulumi up`."
    if facts["dead_webhook"]:
        yield f"refuses writes, as an admission webhook does not answer: {facts['dead_webhook']}"


def unready_workloads(groups: Groups, facts: Report) -> Iterator[str]:
    unready = []
    for index, group in enumerate(groups.values()):
        for identity in group:
            counts = _counts(facts, index, identity)
            if counts is None:
                continue
            wanted, ready, unavailable = counts
            # A rollout whose new pods crash keeps its old ones ready.
            if ready < wanted or unavailable or (identity == _COREDNS and not ready):
                unready.append(f"{identity} ({ready} of {max(wanted, ready + unavailable)} pods)")
    if unready:
        yield f"not ready: {_listed(unready)}. `kubectl describe` on their pods says why."


def _counts(facts: Report, index: int, identity: Identity) -> list[int] | None:
    """The pods that it wants, that are ready, and that are unavailable. None if it does not exist."""
    value = facts.get(f"found.{index}.{identity.name.replace('=', '/')}")
    if value is None:
        return None
    return [int(count) if count.isdigit() else 0 for count in value.split()]


def _listed(things: list[Any]) -> str:
    more = f" and {len(things) - _LISTED} more" if len(things) > _LISTED else ""
    return ", ".join(map(str, things[:_LISTED])) + more
