"""Which nodes must be Ready before a run may end."""

from ..state.reports import ReadyReport
from .plan import Plan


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
