"""A state meets a cluster that it does not list. The cluster is adopted as it is, or not at all."""

from collections.abc import Iterator, Mapping

from .. import catalog
from ..config import Problem
from . import settings
from .guards import changed
from .history import Report
from .settings import VERSION
from .steps import Plan

_AS_IT_IS = "These hosts have a running cluster: adopt it with the value that it has."


def record_in(facts: Report) -> Report:
    """What the host has recorded as a member; empty for any other host."""
    return {key.removeprefix("member."): value for key, value in facts.items() if key.startswith("member.")}


def refusals(plan: Plan, facts: Mapping[str, Report]) -> Iterator[Problem]:
    config = plan.config
    found = {name: record for name in sorted(plan.pending) if (record := record_in(facts[name]))}
    for name, record in found.items():
        yield from changed(("nodes", name), record, settings.identity(config, name), _AS_IT_IS)
    if not (founder := found.get(config.first)):
        return
    yield from changed((), founder, settings.fixed(config), _AS_IT_IS)
    newest = max((record[VERSION] for record in found.values() if VERSION in record), key=catalog.numbers)
    yield from changed((), {VERSION: newest}, {VERSION: config.kubernetes_version}, _AS_IT_IS)
    if blank := sorted(plan.pending - found.keys()):
        # A newcomer would take the cluster's settings, and be recorded with those of the stack file.
        wanted = {key: value for key, value in settings.of_cluster(config).items() if key != VERSION}
        yield from changed((), founder, wanted, f"Put it back until {blank[0]} has joined.")
    if config.restore_from and facts[config.first]["owner"] != plan.owner(config.first):
        text = f"needs blank hosts, and {config.first} has a live cluster. Remove it to adopt that cluster."
        yield Problem(("restoreFrom",), text)
