"""Working on workers in batches, none of which takes every CoreDNS pod down."""

from collections.abc import Callable
from functools import partial
from typing import cast

import pulumi

from ...steps.update_cluster import CheckDns
from ..commands import After, result_of
from ..run import Run

#: It makes the steps of one node, and returns the last.
Visit = Callable[[str, After], pulumi.Resource]


def in_batches(
    run: Run,
    batches: list[list[str]],
    visit: Visit,
    after: After,
    prefix: str = "batch",
    is_drained: Callable[[str], bool] = lambda _: False,
) -> After:
    for number, batch in enumerate(batches, 1):
        key = f"{prefix}-{number}"
        # A drain moves CoreDNS away by itself.
        if len(batch) > 1 and not all(map(is_drained, batch)):
            after = _sparing_dns(run, key, batch, visit, after)
        else:
            after = [visit(name, after) for name in batch]
        if len(batch) > 1:
            # Otherwise each node of the next batch would depend on each node of this one.
            after = [run.rollout.commands.record(key, " ".join(batch), after)]
    return after


def earlier_batches(run: Run) -> dict[str, After]:
    """By worker, the end of the batch that its last update waited for. Call it after this run's batches."""
    state, waited_for, number = run.plan.state, dict[str, After](), 2
    while state.has(f"batch-{number - 1}"):
        end = run.rollout.commands.keep_after(f"batch-{number - 1}", [])
        # A batch of an earlier, larger update may still name the worker. The first one is the latest.
        waited_for = dict.fromkeys(state.record_text(f"batch-{number}").split(), end) | waited_for
        number += 1
    return waited_for


def keep_earlier_batches(run: Run) -> None:
    """Call it after the last phase that has batches."""
    run.rollout.commands.keep(*(key for key in run.plan.state.keys if key.startswith("batch-") and "/" not in key))


def _sparing_dns(run: Run, key: str, batch: list[str], visit: Visit, after: After) -> After:
    """If the batch has every CoreDNS pod, the others wait for one node. Only the live cluster can tell which."""
    check = run.rollout.commands.on_host(CheckDns.planned(run.plan, key, batch), run.first.login, [run.first, *after])
    return with_one_ahead(batch, result_of(check, CheckDns.Result).first, visit, check)


def with_one_ahead(batch: list[str], ahead: pulumi.Output[str], visit: Visit, start: pulumi.Resource) -> After:
    """Visits the nodes side by side. If `ahead` names one, the others wait for that."""
    ends: dict[str, pulumi.Resource] = {}

    def predecessor(name: str, first: str) -> pulumi.Resource:
        return start if first == name else ends.get(first, start)

    for name in batch:
        # Pulumi takes an Output for a dependency. It is resolved only after this loop has ended.
        ends[name] = visit(name, [start, cast(pulumi.Resource, ahead.apply(partial(predecessor, name)))])
    return list(ends.values())
