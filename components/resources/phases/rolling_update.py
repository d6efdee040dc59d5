"""Updating nodes: workers in batches, all others one at a time. These dependencies are the limits on disruption."""

from functools import partial

import pulumi

from ...plan.hooks import is_left_quiesced, is_pending
from ...plan.readiness import has_unmanaged_network
from ...state import records
from ...state.reports import RebootReport, UpdateReport
from ...steps.update_cluster import CheckFiles, CheckUpdate, Configure, RaiseEtcdQuota, RaiseEtcdVersion
from ...steps.update_node import AwaitHealthy, AwaitReboot, Drain, Reboot, Uncordon, UpdateNode
from ..commands import After, Later, result_of
from ..run import Run
from . import hooks
from .batches import earlier_batches, in_batches

_OF_A_NODE = (
    CheckFiles,
    RaiseEtcdQuota,
    RaiseEtcdVersion,
    Drain,
    UpdateNode,
    Reboot,
    AwaitReboot,
    AwaitHealthy,
    Uncordon,
)


def begin(run: Run, after: After) -> After:
    """This comes before any step that writes to the cluster, since etcd may be at its quota."""
    plan, commands, checks = run.plan, run.rollout.commands, After()
    # Of the hosts' preparations a check follows only its own, or the state would grow with the square of the nodes.
    preparations, updated = {node.preparation for node in run.nodes.values()}, set(plan.update.nodes)
    shared = [each for each in after if each not in preparations]
    for name, node in run.nodes.items():
        check = CheckFiles.planned(plan, name) if name in updated else None
        if check:
            checks.append(commands.on_host(check, node.login, [node.preparation, *shared]))
        else:
            commands.keep_after(CheckFiles.key_for(name), [node.preparation, *shared], node.login)
    after = [commands.record(records.ROLLING_UPDATE, plan.update.operation(plan.run_id).text(), after + checks)]
    for name in plan.update.with_new_etcd_settings:
        after = [commands.on_host(RaiseEtcdQuota.planned(plan, name), run.nodes[name].login, after)]
    return after


def update_etcd(run: Run, after: After) -> After:
    """A member that is also a Node is updated with that Node."""
    plan, update, commands, first = run.plan, run.plan.update, run.rollout.commands, run.first
    if any(map(update.is_disruptive, update.nodes)):
        after = [commands.on_host(CheckUpdate.planned(plan, _awaits_network(run)), first.login, [first, *after])]
    for name in update.below_etcd_minimum:
        after = [commands.on_host(RaiseEtcdVersion.planned(plan, name), run.nodes[name].login, after)]
    for name in update.etcd_hosts:
        # With no drain to say that a reboot has begun, the update comes last: it records the reboot as done.
        if update.reboots(name):
            after, _ = _reboot(run, name, after)
        after = [_put_to_use(run, name, after)]
    return after


def update_control_planes(run: Run, after: After) -> After:
    plan, update, commands, first = run.plan, run.plan.update, run.rollout.commands, run.first
    for name in update.control_planes:
        after = [_update_node(run, name, after)]
    if update.configures:
        after = [commands.on_host(Configure.planned(plan), first.login, [first, *after])]
    return after


def update_workers(run: Run, after: After) -> After:
    update = run.plan.update
    after = in_batches(run, update.batches, partial(_update_node, run), after, is_drained=update.is_drained)
    _keep_earlier_steps(run)
    return after


def _update_node(run: Run, name: str, after: After) -> pulumi.Resource:
    plan, commands, first = run.plan, run.rollout.commands, run.first
    if not plan.update.is_drained(name):
        if is_left_quiesced(plan, name):
            after = hooks.call(run, "beforeUncordon", name, after)
        return _put_to_use(run, name, after)
    after = hooks.call(run, "beforeDrain", name, after)
    after = [commands.on_host(Drain.planned(plan, name), first.login, [first, *after])]
    after = hooks.call(run, "afterDrain", name, after)
    after = [_put_to_use(run, name, after)]
    reboot = None
    if plan.update.reboots(name):
        after, reboot = _reboot(run, name, after)
    if is_pending(plan, "beforeUncordon", name):
        healthy = Later.of(AwaitHealthy, name, partial(AwaitHealthy.planned, plan, name, _awaits_network(run)), reboot)
        after = hooks.call(run, "beforeUncordon", name, [commands.on_host(healthy, first.login, after)])
    uncordon = Later.of(Uncordon, name, partial(Uncordon.planned, plan, name, _awaits_network(run)), reboot)
    return commands.on_host(uncordon, first.login, after)


def _reboot(run: Run, name: str, after: After) -> tuple[After, pulumi.Output[RebootReport]]:
    plan, commands, login = run.plan, run.rollout.commands, run.nodes[name].login
    reboot = result_of(commands.on_host(Reboot.planned(plan, name), login, after), Reboot.Result)
    back = Later.of(AwaitReboot, name, partial(AwaitReboot.planned, plan, name), login.keys, reboot)
    return [commands.here(back)], reboot


def _put_to_use(run: Run, name: str, after: After) -> pulumi.Resource:
    step = UpdateNode.planned(run.plan, name, _awaits_network(run))
    updated = run.rollout.commands.on_host(step, run.nodes[name].login, [run.first, *after])
    report = result_of(updated, UpdateNode.Result)
    report.apply(partial(_warn_of_kept_edits, name))
    run.updated[name] = report.settings
    return updated


def _awaits_network(run: Run) -> bool:
    """With no pod network of the stack's own, a healthy node need not be Ready."""
    return bool(run.objects.network_workloads) or has_unmanaged_network(run.plan)


def _warn_of_kept_edits(name: str, report: UpdateReport) -> None:
    if report.kept_edits:
        pulumi.log.warn(f"Files on {name} that had been changed by hand were written over. Copies: {report.kept_edits}")


def _keep_the_workers_order(run: Run) -> None:
    """Workers may be many, so their steps keep the dependencies of an update that drains them."""
    commands, first, waited_for = run.rollout.commands, run.first, earlier_batches(run)
    for name in run.plan.membership.workers(run.nodes):
        node, last_drain = run.nodes[name], run.plan.state.node(name).drained
        drained = commands.keep_after(Drain.key_for(name), [first, *waited_for.get(name, [])], first.login)
        updated = commands.keep_after(UpdateNode.key_for(name), [first, *drained], node.login)
        rebooted = commands.keep_after(Reboot.key_for(name), updated, node.login)
        back = commands.keep_after(AwaitReboot.key_for(name), [node.scan, *rebooted])
        has_rebooted = last_drain is not None and last_drain.reboot
        commands.keep_after(Uncordon.key_for(name), rebooted + back if has_rebooted else updated, first.login)


def _keep_earlier_steps(run: Run) -> None:
    """A step is made when it first has work. From then on it is kept, since its report says what the node runs."""
    commands = run.rollout.commands
    commands.keep(CheckUpdate.key_for(), Configure.key_for())
    _keep_the_workers_order(run)
    for name in sorted(run.plan.config.nodes.keys() - run.plan.config.lost):
        commands.keep(*(kind.key_for(name) for kind in _OF_A_NODE))
