"""What is refused where etcd is not stacked on the control planes."""

from collections.abc import Iterator, Mapping

from ..config import Problem
from ..state.reports import HostFacts
from .plan import Plan
from .settings import ETCD_MEMBERS, VERSION
from .wording import listed

_DATA = "/var/lib/etcd/member"


def moves(plan: Plan) -> Iterator[Problem]:
    """Neither etcd as a whole nor one member can move. While this yields, other refusals would only confuse."""
    config, cluster = plan.config, plan.state.control_plane
    if cluster and cluster.holds_separate_etcd_ca != config.has_separate_etcd:
        text = "would move etcd off the control planes" if config.has_separate_etcd else "would stack etcd"
        remedy = "Put the roles and the keys `etcd` back. To move etcd, restore a backup in a new stack."
        yield Problem(("nodes",), f"{text}, which cannot change on a live cluster. {remedy}")
        return
    for name in sorted({*plan.membership.joined, *plan.membership.rebuilt}):
        was, node = plan.state.joined[name], config.nodes[name]
        if was.role == node.role and was.runs_etcd != node.runs_etcd:
            value = str(was.runs_etcd).lower()
            remedy = f"Set it to {value}. To change it, delete the node's entry, run `up`, and add it again."
            yield Problem(("nodes", name, "etcd"), f"was {value} when the node joined. {remedy}")


def absent_members(plan: Plan) -> Iterator[Problem]:
    """The API servers would be told of a member that does not exist."""
    for name in plan.config.etcd_members:
        node = plan.config.nodes[name]
        if node.runs_separate_etcd and node.offline and name not in plan.state.joined:
            yield Problem(("nodes", name, "offline"), "is set for a member of etcd that has not joined. Add it later.")


def refusals(plan: Plan) -> Iterator[Problem]:
    config, membership, update = plan.config, plan.membership, plan.update
    if not config.has_separate_etcd:
        return
    leaving = membership.etcd_members(membership.leaving)
    for name in membership.api_servers(membership.joined):
        if not leaving or ETCD_MEMBERS not in update.changes(name) or name in update.nodes:
            continue
        text = f"keeps {name} from forgetting {listed(leaving)}, which must happen before a member leaves."
        if config.nodes[name].offline:
            yield Problem(("nodes", name, "offline"), f"{text} Bring it back first, or mark it lost.")
        else:
            yield Problem(("rollout", "only"), f"{text} Add {name}.")
    older = [name for name in membership.etcd_hosts(update.held) if VERSION in update.changes(name)]
    if older and any(VERSION in update.changes(name) for name in update.control_planes):
        yield Problem(("rollout", "only"), f"would upgrade a control plane before etcd. Add {listed(older)}.")
    if not membership.etcd_members([*membership.joined, *membership.leaving]):
        remedy = "Run `pulumi destroy`, and restore a backup in a new stack."
        yield Problem(("nodes",), f"has no member left that holds etcd's data. {remedy}")


def may_bootstrap(plan: Plan, facts: Mapping[str, HostFacts]) -> bool:
    """Whether the first member may start etcd anew. If any member has data, the others join that one."""
    members = plan.membership.joining_etcd
    return not plan.state.has_cluster and not any(_DATA in facts[name].traces_of_a_cluster for name in members)
