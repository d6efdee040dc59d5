"""How far a takeover has come, and what must wait until `adopt` is removed."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ...config import Problem
from ...state.reports import HostFacts, PrepareReport, SurveyReport, TeardownReport
from ..plan import Plan
from ..wording import listed
from . import differences
from .found import describe
from .survey import Survey


def may_take_over(plan: Plan) -> bool:
    """Only the hosts can tell a cluster of another tool from one whose state is lost."""
    return plan.config.adopt and not plan.state.has_cluster


@dataclass(frozen=True)
class Takeover:
    plan: Plan
    #: Both are by node name.
    surveys: Mapping[str, Survey]
    facts: Mapping[str, HostFacts]

    @property
    def first(self) -> Survey:
        return self.surveys[self.plan.config.first]

    @cached_property
    def converts(self) -> bool:
        """The first control plane gets its record only once every host has been converted."""
        return self.facts[self.plan.config.first].record is None and any(self.surveys.values())

    def finishes(self, name: str) -> bool:
        return bool(self.surveys[name])

    @property
    def ca(self) -> str:
        return self.facts[self.plan.config.first].ca or hashlib.sha256(self.first.text("ca").encode()).hexdigest()

    def problems(self) -> Iterator[Problem]:
        if self.converts:
            yield from differences.problems(self.plan.config, describe(self.surveys, self.plan.config.first))


def refusals(plan: Plan) -> Iterator[Problem]:
    config, state = plan.config, plan.state
    reports = {name: state.report(SurveyReport, name) for name in state.nodes_with(SurveyReport)}
    foreign = [name for name, report in reports.items() if report and report.items]
    if not state.has_cluster:
        is_claimed = any(state.has(kind.key(name)) for name in foreign for kind in (TeardownReport, PrepareReport))
        if is_claimed and not config.adopt:
            text = "was removed before the takeover had ended. Put it back, and run `up` until it succeeds."
            yield Problem(("adopt",), f'{text} To give up, see "Go back" in docs/takeover.md.')
        elif not config.adopt and not config.restore_from:
            yield from _only_after_a_takeover(plan)
    elif foreign:
        new = [name for name in plan.membership.joining if name not in reports]
        edits = {
            "an upgrade": plan.update.is_upgrade,
            f"the join of {listed(new)}": new,
            "the removal of a node": plan.membership.to_force_remove,
            "a new encryption key": list(plan.key_rotation.summary()),
            "a new authority": plan.authority.signs,
        }
        for edit in (edit for edit, is_made in edits.items() if is_made):
            remedy = "Undo that edit, remove adopt, and run `up`. Then make the edit."
            yield Problem(("adopt",), f"the takeover is not committed, and {edit} would end the way back. {remedy}")


def _only_after_a_takeover(plan: Plan) -> Iterator[Problem]:
    network = plan.config.network
    for key, value in (("coreDns", network.core_dns), ("dnsAddress", network.dns_address)):
        if value:
            text = "is for a cluster that is taken over, and a new one would have no DNS. Remove it, or set adopt."
            yield Problem(("network", key), text)
