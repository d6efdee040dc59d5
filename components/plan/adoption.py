"""A state meets a cluster that it does not list. The cluster is adopted as it is, or not at all."""

from collections.abc import Iterator, Mapping

from .. import catalog
from ..config import Problem
from ..state.reports import HostFacts
from . import authority, settings
from .guards import changed
from .plan import Plan
from .settings import VERSION

_AS_IT_IS = "These hosts have a running cluster: adopt it with the value that it has."


def refusals(plan: Plan, facts: Mapping[str, HostFacts]) -> Iterator[Problem]:
    config, running, blank = plan.config, {}, []
    for name in sorted(plan.membership.unjoined):
        record = facts[name].record
        if record is None:
            blank.append(name)
        else:
            running[name] = record
            yield from changed(("nodes", name), record.settings, settings.identity(config, name), _AS_IT_IS)
    if config.first not in running:
        return
    of_the_first = running[config.first].settings
    yield from changed((), of_the_first, settings.immutable(config), _AS_IT_IS)
    yield from changed((), authority.in_settings(of_the_first), authority.as_settings(plan.authority.wanted), _AS_IT_IS)
    newest = max((record.version for record in running.values()), key=catalog.numbers)
    yield from changed((), {VERSION: newest}, {VERSION: config.kubernetes_version}, _AS_IT_IS)
    if blank:
        # A joining node would take the cluster's settings, and be recorded with those of the stack file.
        wanted = {key: value for key, value in settings.of_cluster(config).items() if key != VERSION}
        if not plan.membership.api_servers(blank):
            wanted.pop(settings.ETCD_MEMBERS, None)
        yield from changed((), of_the_first, wanted, f"Put it back until {blank[0]} has joined.")
    if config.restore_from and facts[config.first].owner != plan.owner(config.first):
        text = f"needs blank hosts, and {config.first} has a live cluster. Remove it to adopt that cluster."
        yield Problem(("restoreFrom",), text)
