"""The inventory's groups as node pools. What a pool's nodes share moves to the pool, which changes no node."""

from typing import Any

from ...config.nodes import NodePool
from .ansible import RUN_TIME_GROUPS
from .draft import Draft
from .nodes import node_name

_KUBESPRAYS = {"all", "ungrouped", "etcd", "bastion", "k8s-cluster", *RUN_TIME_GROUPS, *RUN_TIME_GROUPS["k8s_cluster"]}
#: These stay, so that a node's line still says what it is.
_OWN = ("role", "etcd", "schedulable")
_SHARED = [field.alias for name, field in NodePool.model_fields.items() if name not in _OWN]
_LONGEST_NAME = 63


def make_pools(draft: Draft) -> list[str]:
    """Returns a line for each pool. A node has one pool, so of two groups that overlap, that which shares more wins."""
    free: dict[str, dict[str, Any]] = dict(draft.values["nodes"])
    members = {
        group: [name for name in map(node_name, hosts) if name in free]
        for group, hosts in draft.inventory.groups.items()
        if group not in _KUBESPRAYS
    }
    groups = {group: names for group, names in members.items() if 0 < len(names) < len(free)}
    lines = []
    for group in sorted(groups, key=lambda group: (-_saving([free[name] for name in groups[group]]), group)):
        if free.keys() >= set(groups[group]):
            lines += _make_pool(draft, group, [free.pop(name) for name in groups[group]])
        else:
            lines.append(f"the group {group} -> no pool, since some of its nodes are in another")
    for role, name in (("control-plane", "control-planes"), ("worker", "workers"), ("etcd", "etcd-hosts")):
        rest = [node for node in free.values() if node["role"] == role]
        if _saving(rest):
            lines += _make_pool(draft, name, rest)
    return lines


def _make_pool(draft: Draft, group: str, nodes: list[dict[str, Any]]) -> list[str]:
    pools = draft.values.setdefault("nodePools", {})
    name = node_name(group).replace(".", "-")[: _LONGEST_NAME - 10].strip("-") or "pool"
    while name in pools or name in draft.values["nodes"]:
        name += "-pool"
    pools[name] = _shared(nodes)
    for node in nodes:
        _take_out(pools[name], node)
        node["pool"] = name
    return [f"the group {group} -> nodePools.{name}"]


def _saving(nodes: list[dict[str, Any]]) -> int:
    return len(_shared(nodes)) * (len(nodes) - 1) if nodes else 0


def _shared(nodes: list[dict[str, Any]]) -> dict[str, Any]:
    return _common([{key: node[key] for key in _SHARED if key in node} for node in nodes])


def _common(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, first in mappings[0].items():
        values = [each[key] for each in mappings if key in each]
        if len(values) < len(mappings):
            continue
        if all(value == first for value in values):
            found[key] = first
        elif all(isinstance(value, dict) for value in values) and (inner := _common(values)):
            found[key] = inner
    return found


def _take_out(shared: dict[str, Any], own: dict[str, Any]) -> None:
    for key, value in shared.items():
        if own[key] == value:
            del own[key]
        else:
            _take_out(value, own[key])
