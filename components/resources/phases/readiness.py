"""Waiting until the cluster can be used."""

from collections.abc import Mapping

import pulumi

from ...plan import restore
from ...plan.readiness import has_unmanaged_network
from ...state.reports import ReadyReport, RestoredWorkloadsReport
from ...steps.cluster import AwaitReady, AwaitRestoredWorkloads, SpreadDns
from ..commands import After, Later, result_of
from ..run import Run


def spread_dns(run: Run, network_generations: Mapping[str, pulumi.Output[str]], after: After) -> After:
    step = SpreadDns.planned(run.plan) if network_generations else None
    if step is None:
        run.bootstrap.commands.keep(SpreadDns.key_for())
        return []
    with_network = Later.of(SpreadDns, "", lambda *_: step, *network_generations.values())
    return [run.on_first(with_network, [*after, *(run.nodes[name].kubeadm for name in step.pair)])]


def wait_until_ready(run: Run, network_generations: Mapping[str, pulumi.Output[str]], after: After) -> After:
    """With no pod network, no node would become Ready, so nothing is waited for."""
    if not network_generations and not has_unmanaged_network(run.plan):
        return after

    def build(*changes: str) -> AwaitReady:
        return AwaitReady.planned(run.plan, network_generations, after=changes)

    def warn_of_nodes_that_are_down(report: ReadyReport) -> None:
        if report.down and report != run.plan.state.report(ReadyReport):
            pulumi.log.warn(f"These nodes are down, and were not waited for: {', '.join(report.down)}.")

    hosts = [node.teardown.id for node in run.nodes.values()]
    ready = run.on_first(Later.of(AwaitReady, "", build, *network_generations.values(), *hosts), after)
    result_of(ready, AwaitReady.Result).apply(warn_of_nodes_that_are_down)
    return [ready]


def wait_for_restored_workloads(run: Run, after: After) -> None:
    def warn(report: RestoredWorkloadsReport) -> None:
        for warning in restore.warnings(report):
            pulumi.log.warn(warning)

    if restore.awaits_workloads(run.plan):
        waited = run.on_first(AwaitRestoredWorkloads.planned(run.plan), after)
        result_of(waited, AwaitRestoredWorkloads.Result).apply(warn)
    else:
        run.bootstrap.commands.keep(AwaitRestoredWorkloads.key_for())
