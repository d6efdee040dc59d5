"""Which of the user's hooks a run calls. Each has an occasion, and is called until it has succeeded for that one."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from ..config import Problem
from ..state.reports import KubeconfigReport
from .plan import Plan

AROUND_A_DRAIN = ("beforeDrain", "afterDrain", "beforeUncordon")


def key_of(hook: str, node: str) -> str:
    """Returns the key of the hook's step in the state, such as `w1/before-drain`."""
    return f"{node}/{to_snake(hook).replace('_', '-')}"


def occasion_of(plan: Plan, hook: str, node: str) -> str:
    if hook in AROUND_A_DRAIN:
        return plan.update.visits[node]
    return plan.joined_in(node) if hook == "afterJoin" else plan.state.node(node).generation


def has_run(plan: Plan, hook: str, node: str) -> bool:
    return plan.state.notes(key_of(hook, node)).run_id == occasion_of(plan, hook, node)


def is_pending(plan: Plan, hook: str, node: str) -> bool:
    return hook in plan.config.hooks.by_key() and not has_run(plan, hook, node)


def is_left_quiesced(plan: Plan, node: str) -> bool:
    """Whether `beforeDrain` has run for a drain that then failed, and that the stack file no longer asks for."""
    return is_pending(plan, "beforeUncordon", node) and has_run(plan, "beforeDrain", node)


def newly_joined(plan: Plan) -> list[str]:
    """The nodes for `afterJoin`. One that joined without that hook, or under another state, is not among them."""
    if not plan.config.hooks.after_join:
        return []
    earlier = [name for name in plan.membership.reachable if plan.state.joined[name].after_join == plan.state_id]
    pending = [name for name in earlier if is_pending(plan, "afterJoin", name)]
    return plan.membership.kubernetes_nodes(sorted([*plan.membership.unjoined, *pending]))


def leaving(plan: Plan) -> list[str]:
    """The nodes for `beforeRemove`. No hook is called for an etcd host, since hooks expect a Node."""
    return plan.membership.kubernetes_nodes(plan.membership.leaving)


def refusals(plan: Plan) -> Iterator[Problem]:
    """The control planes are updated before a run fetches the kubeconfig, so their hooks get the saved one."""
    saved = plan.state.report(KubeconfigReport)
    if (saved and saved.expires > plan.now.timestamp()) or not any(
        map(plan.update.is_drained, plan.update.control_planes)
    ):
        return
    for key, hook in plan.config.hooks.by_key().items():
        if key in AROUND_A_DRAIN and hook.run_on == "local":
            remedy = "Run one `up` without the edit that drains the control planes."
            yield Problem(("hooks", key), f"needs the stack's kubeconfig, which is missing or expired. {remedy}")
