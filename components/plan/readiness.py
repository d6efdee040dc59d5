"""Which nodes must be Ready before a run may end."""

from ..config.addons import CNI_KEYS
from ..state.reports import ReadyReport
from .plan import Plan


def has_unmanaged_network(plan: Plan) -> bool:
    """Whether a pod network runs that Slipway does not manage. That of a new cluster may be yet to come."""
    config, state = plan.config, plan.state
    addon = config.addons.by_key().get(CNI_KEYS.get(config.network.cni, ""))
    if addon is None or addon.managed or not addon.wait:
        return False
    return state.has(ReadyReport.key()) or (config.adopt and bool(config.network.core_dns))


def required_nodes(plan: Plan) -> list[str]:
    """Returns the nodes that are new or back. Any other may be down, since its trouble is not this run's."""
    online = plan.config.online_kubernetes_nodes
    unjoined = plan.membership.unjoined.intersection(online)
    saved = plan.state.report(ReadyReport)
    if saved is None or plan.state.notes(ReadyReport.key()).reconcile != plan.config.reconcile:
        return online
    if not unjoined and saved.nodes == online:
        return saved.required
    return sorted(unjoined | (set(online) - set(saved.nodes)))
