"""Checking and preparing the hosts."""

import pulumi

from ...digest import digest
from ...plan import preflight
from ...plan.takeover.progress import Takeover
from ...steps.preflight import Preflight
from ..commands import After
from ..retries import RetryRecord
from ..run import Run
from .takeover import Surveyed


def run_preflights(run: Run) -> None:
    for node in run.nodes.values():
        node.run_preflight(run.nodes)


def check_hosts(run: Run, surveyed: Surveyed | None) -> After:
    def validate(stdouts: list[str], takeover: Takeover | None) -> list[str]:
        facts = {name: Preflight.Result.parse(stdout) for name, stdout in zip(run.nodes, stdouts, strict=True)}
        for warning in preflight.warnings(run.plan, facts):
            pulumi.log.warn(str(warning))
        return [str(problem) for problem in preflight.errors(run.plan, facts, takeover)]

    stdouts = pulumi.Output.all(*(node.preflight.stdout for node in run.nodes.values()))
    errors = pulumi.Output.all(stdouts, surveyed.takeover if surveyed else None).apply(lambda known: validate(*known))
    return [run.commands.fail_on(Preflight.key_for(), trigger=stdouts.apply(digest), errors=errors)]


def prepare_hosts(run: Run, after: After, protection: After) -> After:
    """A live cluster changes only once every host has its downloads. A new cluster need not wait for them."""
    run.retries = RetryRecord(run.plan, run.commands, after)
    nodes, network_images = run.plan.config.nodes, run.objects.network_images
    members = [node for node in run.nodes.values() if nodes[node.name].runs_separate_etcd]
    for node in dict.fromkeys([*members, *run.nodes.values()]):
        outlasting = After()
        if nodes[node.name].runs_api_server and not nodes[node.name].runs_etcd:
            # `destroy` resets such a control plane while etcd still runs, so that its last backup is whole.
            outlasting += [member.teardown for member in members if member.has_joined or not node.has_joined]
        if node.has_joined and run.plan.protection.is_being_lifted:
            # Lifting the protection must reach this teardown even if a joining node fails its preflight.
            node.register_reset(run.identity, after=protection + outlasting)
        else:
            node.register_reset(run.identity, after=protection + after + outlasting)
        node.prepare(run.retries, network_images, after)
    if not run.plan.state.has_cluster:
        return []
    return [node.preparation for node in run.nodes.values()]
