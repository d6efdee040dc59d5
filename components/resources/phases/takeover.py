"""Taking over a cluster of another tool. Its steps stay in the state until `adopt` is removed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
from pulumi_command import remote

from ...plan.takeover.progress import Takeover, may_take_over
from ...plan.takeover.survey import Survey
from ...state.reports import HostFacts, SurveyReport
from ...steps.base import NodeStep, Step
from ...steps.takeover import (
    AdoptConfigMaps,
    AdoptControlPlane,
    AdoptEtcd,
    AdoptNode,
    BackUpOldCluster,
    CheckTakeover,
    FinishTakeover,
    NoWork,
    ReadOldEtcdCa,
    SurveyHost,
)
from ..commands import After, Commands, Group, Later, sealed_result_of
from ..run import Run
from .batches import with_one_ahead


@dataclass(frozen=True)
class Surveyed:
    commands: Commands
    takeover: pulumi.Output[Takeover]


def survey(run: Run) -> Surveyed | None:
    """Call it once every node has its preflight."""
    plan = run.plan
    if not may_take_over(plan):
        _keep_earlier_steps(run)
        return None

    def read(stdouts: list[list[str]]) -> Takeover:
        surveys = {name: Survey.of(SurveyReport.parse(text)) for name, text in zip(run.nodes, stdouts[0], strict=True)}
        return Takeover(plan, surveys, dict(zip(run.nodes, map(HostFacts.parse, stdouts[1]), strict=True)))

    commands, nodes = Group("Takeover", plan.state, run.cluster).commands, run.nodes.values()
    surveys = [commands.on_host(SurveyHost.planned(plan, node.name), node.login).stdout for node in nodes]
    return Surveyed(commands, pulumi.Output.all(surveys, [node.preflight.stdout for node in nodes]).apply(read))


def take_over(run: Run, surveyed: Surveyed | None) -> After:
    if surveyed is None:
        return []
    config, commands, step = run.plan.config, surveyed.commands, partial(_step, run, surveyed)
    first, names = config.first, sorted(run.nodes, key=lambda name: (name != config.first, name))
    control_planes = [name for name in names if config.nodes[name].runs_api_server]
    members = [name for name in names if config.nodes[name].runs_etcd]

    # Nothing that runs is changed until every host has its downloads and has been checked.
    prepared = commands.record("adopt-prepared", "", [node.preparation for node in run.nodes.values()])
    read = step(ReadOldEtcdCa, members[0] if members else first, [prepared], reports_secret=True)
    etcd_ca = sealed_result_of(read, ReadOldEtcdCa.Result)
    checked = [step(CheckTakeover, name, [], etcd_ca) for name in names]
    after: After = [step(BackUpOldCluster, first, [*checked])]

    for name in dict.fromkeys([*control_planes, *members]):
        if config.nodes[name].has_node_object:
            after = [step(AdoptNode, name, after)]
    after = _adopt_workers(run, surveyed, after)
    # Until its own turn an API server knows every member, and so rides out each one's restart.
    for name in members:
        after = [step(AdoptEtcd, name, after)]
    for name in control_planes:
        after = [step(AdoptControlPlane, name, after)]
    after = [step(AdoptConfigMaps, first, after)]

    after = [step(FinishTakeover, first, after, run.first.teardown.id)]
    return after + [step(FinishTakeover, name, after, run.nodes[name].teardown.id) for name in names[1:]]


def _adopt_workers(run: Run, surveyed: Surveyed, after: After) -> After:
    def goes_first(batch: list[str], takeover: Takeover) -> str:
        with_dns = set(takeover.first.lines("dns.nodes"))
        return min(with_dns, default="") if with_dns <= set(batch) else ""

    config = run.plan.config
    workers = [name for name in run.nodes if config.nodes[name].is_worker]
    for number, start in enumerate(range(0, len(workers), config.batch_size), 1):
        batch = workers[start : start + config.batch_size]
        ahead = surveyed.takeover.apply(partial(goes_first, batch))
        ends = with_one_ahead(batch, ahead, partial(_step, run, surveyed, AdoptNode), after[0])
        after = [surveyed.commands.record(f"adopt-batch-{number}", "", ends)]
    return after


def _step(
    run: Run, surveyed: Surveyed, kind: Any, name: str, after: After, *inputs: pulumi.Input[Any], **options: bool
) -> remote.Command:
    planned: Callable[..., Step] = kind.planned

    def build(takeover: Takeover, *values: Any) -> Step:
        has_work = takeover.finishes(name) if kind is FinishTakeover else takeover.converts
        return planned(takeover, name, *values) if has_work else NoWork()

    later = Later.of(kind, name if issubclass(kind, NodeStep) else "", build, surveyed.takeover, *inputs)
    return surveyed.commands.on_host(later, run.nodes[name].login, after, **options)


def _keep_earlier_steps(run: Run) -> None:
    state = run.plan.state
    keys = [key for key in state.keys if key.rpartition("/")[2].startswith(("adopt-", SurveyHost.name))]
    if keys and run.plan.config.adopt:
        Group("Takeover", state, run.cluster).commands.keep(*keys)
