"""Which steps of joined nodes must run, even if their inputs are the saved ones again. state/operation.py says why."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..plan import Plan
from ..state import Operation, records
from ..state.reports import ScriptsReport, SecretsReport
from .base import Step
from .cluster import ApplyNodeObjects
from .coredns import ConfigureCoreDns
from .host_settings import ConfigureHost
from .maintenance import Maintain
from .prepare import Found, Prepare, StoreSecrets


@dataclass(frozen=True)
class Retries:
    plan: Plan

    @cached_property
    def keys(self) -> frozenset[str]:
        """The steps that this run lists and then runs: those that were edited, and those that are pending."""
        edited = {step.key for step in self._wanted() if not step.is_saved_in(self.plan.state)}
        pending = self._pending_on(self.plan.membership.reachable)
        return frozenset(key for key in edited | pending if not self._is_held(key))

    def operation(self) -> Operation:
        """It has no steps until one has been edited."""
        if not self.keys:
            return self._last
        # The steps of an offline or held node stay pending until its turn.
        keys = self.keys | self._pending_on(self.plan.membership.joined)
        return Operation(id=self.plan.run_id, steps=dict.fromkeys(sorted(keys), ""))

    def operation_of(self, key: str) -> str:
        """Returns the id of the last operation that listed the step, or an empty string."""
        return self.plan.run_id if key in self.keys else self.plan.state.notes(key).operation

    def _wanted(self) -> Iterator[Step]:
        """Yields each step as it is if the steps before it report what they did last time.

        A node that has yet to join needs none of this. Its steps run in each run, and so does ApplyNodeObjects.
        """
        plan, state = self.plan, self.plan.state
        for name in plan.membership.reachable:
            node = state.node(name)
            if node.prepared is None or node.facts is None:
                continue
            found = Found(node.prepared.teardown_id, node.facts).after_delivery(state.report(ScriptsReport, name))
            if StoreSecrets.is_needed(plan, name):
                yield StoreSecrets.planned(plan, name, found)
            if ConfigureHost.is_needed(plan, name):
                yield ConfigureHost.planned(plan, name, found)
            yield Prepare.planned(plan, name, found, state.report(SecretsReport, name))
            if not plan.config.nodes[name].is_worker:
                yield Maintain.planned(plan, name)
        if state.control_plane and not plan.membership.unjoined:
            yield ApplyNodeObjects.planned(plan, state.control_plane.ca)
        if state.control_plane and ConfigureCoreDns.is_needed(plan):
            yield ConfigureCoreDns.planned(plan)

    def _is_held(self, key: str) -> bool:
        """A control plane's timers and certificates are never held back."""
        node, _, step = key.rpartition("/")
        return bool(node) and step != Maintain.name and self.plan.is_held(node)

    def _pending_on(self, nodes: list[str]) -> set[str]:
        """Returns the pending steps of these nodes, and those of the whole cluster."""
        wanted = {"", *nodes}
        keys = [key for key in self._last.steps if key.rpartition("/")[0] in wanted]
        return {key for key in keys if self.plan.state.is_pending(self._last, key)}

    @cached_property
    def _last(self) -> Operation:
        return self.plan.state.operation(records.RETRIES)
