"""`protect`, as Pulumi sees it. plan/protection.py has the hosts' side."""

import pulumi

from ...state import records
from ..commands import After
from ..run import Run
from ..sdk import delete_nothing_unless_done

_TEXT = "Set slipway:protect to false to destroy this."


def save_protection(run: Run) -> After:
    is_on, record = run.plan.config.protect, run.plan.protection.record()
    if not is_on:
        # This waits for nothing, so one `up` lifts the protection whatever else fails.
        run.commands.record(records.PROTECTION, _TEXT, protect=False)
    return [run.commands.record(record.key(), record.lines(), protect=is_on)]


def protect(run: Run, after: pulumi.CustomResource) -> None:
    last = after
    if run.plan.config.protect:
        # `destroy` starts at once on any step that this does not follow, so it follows even those of earlier runs.
        steps = [after, run.bootstrap, run.rollout, *run.nodes.values(), *run.absent, *run.commands.made.values()]
        last = run.commands.record(records.PROTECTION, _TEXT, steps, protect=True)
    if run.plan.state.has_cluster:
        delete_nothing_unless_done(last)
