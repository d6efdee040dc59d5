"""A rotation of the CAs. plan/authority.py says which nodes each phase visits."""

from functools import partial

import pulumi

from ...state import records
from ...state.reports import RestartedPodsReport
from ...steps.authority import (
    DropAuthorities,
    PublishAuthority,
    ReadAuthorities,
    RestartOldPods,
    SignWithAuthority,
    TrustAuthority,
    WithdrawAuthorities,
)
from ...steps.files.authorities import Authorities
from ..commands import After, Later, result_of, sealed_result_of
from ..run import Run
from .batches import in_batches, keep_earlier_batches


def sign_with_the_new(run: Run, after: After) -> After:
    plan, rotation, commands = run.plan, run.plan.authority, run.rollout.commands
    if not (rotation.signs or rotation.drops or rotation.behind):
        return after
    read = commands.on_host(ReadAuthorities.planned(plan), run.first.login, [run.first, *after], reports_secret=True)
    number = rotation.wanted.authority if rotation.signs else None
    run.authorities = sealed_result_of(read, ReadAuthorities.Result).apply(
        partial(Authorities.of, number=number, now=plan.now)
    )
    after = [read]
    if rotation.signs:
        after = [commands.record(records.SIGNING, str(number), after)]
        # A worker restarts nothing for this.
        trusting = [_on_node(run, TrustAuthority, name, after) for name in rotation.to_sign if _is_worker(run, name)]
        after = trusting + _one_by_one(run, TrustAuthority, rotation.to_sign, after)
    after = _one_by_one(run, SignWithAuthority, rotation.to_sign, after)
    if rotation.signs:
        after = [commands.on_host(PublishAuthority.planned(plan), run.first.login, after)]
    return _on_workers(run, SignWithAuthority, rotation.to_sign, after)


def drop_the_old(run: Run, after: pulumi.CustomResource) -> pulumi.CustomResource:
    """This comes after every object, so that an edit to a budget reaches the cluster before the pods restart."""
    plan, rotation, commands, last = run.plan, run.plan.authority, run.rollout.commands, after

    def name_the_pods(report: RestartedPodsReport) -> None:
        if report.count and report != plan.state.report(RestartedPodsReport):
            more = f" and {report.count - len(report.pods)} more" if report.count > len(report.pods) else ""
            pulumi.log.info(f"These pods held an old token or CA, and were restarted: {', '.join(report.pods)}{more}.")

    if rotation.drops or rotation.has_dropped:
        last = restarted = commands.on_host(RestartOldPods.planned(plan), run.first.login, [run.first, last])
        result_of(restarted, RestartOldPods.Result).apply(name_the_pods)
    if rotation.drops:
        begun: After = [commands.record(records.DROPPING, str(rotation.wanted.trust_from), [last])]
        dropped = _on_workers(
            run, DropAuthorities, rotation.to_drop, _one_by_one(run, DropAuthorities, rotation.to_drop, begun)
        )
        last = commands.on_host(WithdrawAuthorities.planned(plan), run.first.login, dropped)
    _keep_earlier_steps(run)
    return last


def _is_worker(run: Run, name: str) -> bool:
    return run.plan.config.nodes[name].is_worker


def _on_node(run: Run, kind: type[TrustAuthority], name: str, after: After) -> pulumi.Resource:
    step = Later.of(kind, name, partial(kind.planned, run.plan, name), run.authorities)
    return run.rollout.commands.on_host(step, run.nodes[name].login, [run.first, *after])


def _one_by_one(run: Run, kind: type[TrustAuthority], names: list[str], after: After) -> After:
    """The control planes and the members of etcd. The first control plane is first, as later runs read from it."""
    for name in names:
        if not _is_worker(run, name):
            after = [_on_node(run, kind, name, after)]
    return after


def _on_workers(run: Run, kind: type[TrustAuthority], names: list[str], after: After) -> After:
    workers, size = [name for name in names if _is_worker(run, name)], run.plan.config.batch_size
    batches = [workers[start : start + size] for start in range(0, len(workers), size)]
    return in_batches(run, batches, partial(_on_node, run, kind), after, prefix=f"batch-{kind.phase_name}")


def _keep_earlier_steps(run: Run) -> None:
    commands, config = run.rollout.commands, run.plan.config
    of_the_cluster = (ReadAuthorities, PublishAuthority, RestartOldPods, WithdrawAuthorities)
    commands.keep(records.SIGNING, records.DROPPING, *(kind.key_for() for kind in of_the_cluster))
    for name in sorted(config.nodes.keys() - config.lost):
        commands.keep(*(kind.key_for(name) for kind in (TrustAuthority, SignWithAuthority, DropAuthorities)))
    keep_earlier_batches(run)
