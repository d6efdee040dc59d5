"""Checking and preparing the hosts."""

import pulumi

from ...digest import digest
from ...plan import preflight
from ...steps.preflight import Preflight
from ..commands import After
from ..retries import RetryRecord
from ..run import Run


def check_hosts(run: Run) -> After:
    def validate(stdouts: list[str]) -> list[str]:
        facts = {name: Preflight.Result.parse(stdout) for name, stdout in zip(run.nodes, stdouts, strict=True)}
        for warning in preflight.warnings(run.plan, facts):
            pulumi.log.warn(str(warning))
        return [str(problem) for problem in preflight.errors(run.plan, facts)]

    for node in run.nodes.values():
        node.run_preflight(run.nodes)
    stdouts = pulumi.Output.all(*(node.preflight.stdout for node in run.nodes.values()))
    return [run.commands.fail_on(Preflight.key_for(), trigger=stdouts.apply(digest), errors=stdouts.apply(validate))]


def prepare_hosts(run: Run, after: After, protection: After) -> After:
    """A live cluster changes only once every host has its downloads. A new cluster need not wait for them."""
    run.retries = RetryRecord(run.plan, run.commands, after)
    for node in run.nodes.values():
        if node.has_joined and run.plan.protection.is_being_lifted:
            # Lifting the protection must reach this teardown even if a joining node fails its preflight.
            node.register_reset(run.identity, after=protection)
        else:
            node.register_reset(run.identity, after=protection + after)
        node.prepare(run.retries, after)
    if not run.plan.state.has_cluster:
        return []
    return [node.preparation for node in run.nodes.values()]
