"""Which nodes are members of etcd, and the rules for that. See rules.py for `intact`."""

from collections.abc import Iterator

from .models import ClusterConfig
from .problems import Intact, Problem


def with_etcd_members(config: ClusterConfig) -> ClusterConfig:
    """Sets `etcd` of every node: to None if etcd is stacked, and else to whether the node is a member."""
    nodes = config.nodes
    has_etcd_hosts = any(node.role == "etcd" for node in nodes.values())
    if not has_etcd_hosts and all(node.etcd is None for node in nodes.values()):
        return config
    member_role = "etcd" if has_etcd_hosts else "control-plane"
    is_member = {name: node.role == member_role if node.etcd is None else node.etcd for name, node in nodes.items()}
    is_stacked = not has_etcd_hosts and all(is_member[name] == (nodes[name].role == member_role) for name in nodes)
    placed = {name: nodes[name].model_copy(update={"etcd": None if is_stacked else is_member[name]}) for name in nodes}
    return config.model_copy(update={"nodes": placed})


def _members(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    if not config.has_separate_etcd or not intact("nodes", whole=True, depth=3):
        return
    if not any(node.runs_etcd for node in config.nodes.values()):
        remedy = "Add a node with `role: etcd`, or take `etcd: false` off the control planes."
        yield Problem(("nodes",), f"has no member of etcd. {remedy}")
    elif not config.etcd_members:
        remedy = "Run `pulumi destroy`, and restore a backup in a new stack."
        yield Problem(("nodes",), f"has lost every member of etcd, so `up` can do nothing. {remedy}")
    elif config.recover_from not in (None, *config.etcd_members):
        members = ", ".join(config.etcd_members[:9])
        yield Problem(("recoverFrom",), f"is no member of etcd that is left. Name the survivor: {members}.")


def _etcd_hosts(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, node in sorted(config.nodes.items()):
        if node.has_node_object:
            continue
        if node.etcd is False:
            yield Problem(("nodes", name, "etcd"), "is false on an etcd host. Remove it, or give it another role.")
        for key in ("labels", "annotations", "taints", "schedulable"):
            if getattr(node, key) not in (None, {}, []):
                text = "is for a Node, and an etcd host is none. Remove it, or use `role: worker` with `etcd: true`."
                yield Problem(("nodes", name, key), text)


ETCD_RULES = (_members, _etcd_hosts)
