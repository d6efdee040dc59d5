"""The user's hooks. plan/hooks.py says which of them a run calls."""

from functools import partial

import pulumi

from ...plan import hooks
from ...state.reports import NodeRecord, TeardownReport
from ...steps.hooks import LocalHook, NodeHook
from ..commands import After, Later, result_of
from ..login import Login
from ..run import Run


def call(run: Run, key: str, name: str, after: After, is_wanted: pulumi.Input[bool] = True) -> After:
    """Returns `after` itself if there is no such hook, or if it has run for this occasion."""
    plan, commands = run.plan, run.rollout.commands
    if not hooks.is_pending(plan, key, name):
        return after
    if plan.config.hooks.by_key()[key].run_on == "local":
        build = partial(LocalHook.planned, plan, key, name)
        step = Later.of(LocalHook, name, build, is_wanted, run.kubeconfig).under(hooks.key_of(key, name))
        return [commands.here(step, [run.first, *after])]
    if name in run.nodes:
        login = run.nodes[name].login
    else:
        login = Login.as_saved(name, plan.state.commands[TeardownReport.key(name)])
    step = Later.of(NodeHook, name, partial(NodeHook.planned, plan, key, name), is_wanted)
    return [commands.on_host(step.under(hooks.key_of(key, name)), login, [run.first, *after])]


def after_joins(run: Run, after: After) -> After:
    plan, called = run.plan, After()
    for name in hooks.newly_joined(plan):
        # A host that is adopted has joined long ago.
        is_new = result_of(run.nodes[name].kubeadm, NodeRecord).apply(lambda record: record.after_join == plan.state_id)
        called += call(run, "afterJoin", name, after, is_new)
    return called or after


def before_removals(run: Run, after: After) -> After:
    """One node at a time, since such a hook often moves data to the nodes that stay."""
    for name in hooks.leaving(run.plan):
        after = call(run, "beforeRemove", name, after)
    _keep_earlier_calls(run)
    return after


def _keep_earlier_calls(run: Run) -> None:
    """A saved call says that the hook has run. That of a removed node stays until the next removal."""
    plan, commands = run.plan, run.rollout.commands
    for name in sorted(plan.config.nodes.keys() - plan.config.lost):
        commands.keep(*(hooks.key_of(key, name) for key in (*hooks.AROUND_A_DRAIN, "afterJoin")))
    suffix, leaving = hooks.key_of("beforeRemove", ""), hooks.leaving(plan)
    removed = [key.removesuffix(suffix) for key in plan.state.keys if key.endswith(suffix)]
    commands.keep(*(name + suffix for name in leaving or removed if name not in plan.config.nodes))
