"""A change of kube-proxy's mode. It is a part of each node's rolling update, and needs a drain."""

from collections.abc import Iterator

from ..config import Problem
from .plan import Plan
from .wording import listed

_KEY = ("kubeProxy", "mode")


def has_changed_no_node(plan: Plan) -> bool:
    """Whether the mode changes, and no node has been drained for that yet."""
    update, nodes = plan.update, plan.membership.kubernetes_nodes(plan.membership.reachable)
    return all(update.changes_proxy_mode(name) and not update.is_in_progress(name) for name in nodes)


def refusals(plan: Plan) -> Iterator[Problem]:
    """A node that catches up after it was offline holds nothing back."""
    membership, update = plan.membership, plan.update
    pending = [name for name in membership.reachable if update.changes_proxy_mode(name)]
    if not update.begins_proxy_mode and not membership.api_servers(pending):
        return
    changing = [
        *membership.joining,
        *membership.leaving,
        *(membership.to_force_remove if update.begins_proxy_mode else []),
    ]
    held = membership.api_servers(name for name in pending if name in update.held)
    remedy = "Make these edits in runs of their own."
    if update.is_upgrade:
        yield Problem(_KEY, f"cannot change beside an upgrade. {remedy}")
    elif changing:
        yield Problem(_KEY, f"cannot change while nodes come or go: {listed(set(changing))}. {remedy}")
    elif held and membership.workers(update.nodes):
        yield Problem(
            ("rollout", "only"), f"would change a worker's proxy mode before a control plane's. Add {listed(held)}."
        )


def warnings(plan: Plan) -> Iterator[Problem]:
    proxy = plan.config.kube_proxy
    if plan.update.begins_proxy_mode and proxy.mode == "nftables" and "nodePortAddresses" not in proxy.config:
        remedy = "If clients use another, set kubeProxy.config.nodePortAddresses to [0.0.0.0/0] in the same edit."
        yield Problem(_KEY, f"nftables serves NodePorts only at each node's `ip`. {remedy}")
