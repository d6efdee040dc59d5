"""Which converging steps of joined nodes must run, even if their inputs are the saved ones again.

Pulumi saves nothing for a step that fails, although its host may have changed. Reverting the edit would then show no
change. So the record `attempts` lists such steps before they start, and each stays pending until it has succeeded
with that record's id among its inputs.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import hosts, members
from .shell import assignments
from .steps import Plan
from .upkeep import Upkeep

RECORD = "attempts"


@dataclass(frozen=True)
class Attempts:
    plan: Plan
    upkeep: Upkeep

    @cached_property
    def due(self) -> frozenset[str]:
        """The steps that this run lists and then runs, by their names in the state."""
        # A saved stdin may begin with a sudo password and an attempt's id.
        edited = {step for step, stdin in self._wanted() if not self.plan.history[step].stdin.endswith(stdin)}
        return frozenset(edited | self._pending_on(self.plan.membership.reachable))

    def record(self) -> str:
        """Empty until a step has been due."""
        if not self.due:
            return self.plan.history[RECORD].stdin
        # An offline node's steps stay pending until it is back.
        steps = self.due | self._pending_on(self.plan.membership.members)
        return json.dumps({"id": self.plan.nonce, "steps": sorted(steps)})

    def id_of(self, step: str) -> str:
        """That of the last attempt which listed the step; empty if none has."""
        if step in self.due:
            return self.plan.nonce
        return self.plan.history[step].variable("attempt_id") or ""

    def marked(self, step: str, stdin: str) -> str:
        attempt_id = self.id_of(step)
        return assignments({"attempt_id": attempt_id}) + stdin if attempt_id else stdin

    def _wanted(self) -> Iterator[tuple[str, str]]:
        """Each step with its stdin, given that the steps before it report what they did last time.

        A node that has yet to join needs none of this: its steps run afresh in each run, and so does `members`.
        """
        plan, history = self.plan, self.plan.history
        for name in plan.membership.reachable:
            teardown_id = history[f"{name}/prepare"].report["teardown"]
            known = (teardown_id, history[f"{name}/preflight"].report, history[f"{name}/scripts"].stdout)
            if hosts.secret_files(plan.config, plan.secrets) or f"{name}/secrets" in history.steps:
                yield f"{name}/secrets", plan.store_secrets(name, *known)
            yield f"{name}/prepare", plan.prepare(name, *known, history[f"{name}/secrets"].stdout)
            if plan.membership.is_control_plane(name):
                yield f"{name}/upkeep", self.upkeep.stdin(name)
        if history.cluster and not plan.pending:
            yield "members", members.stdin(plan, history.cluster["ca"])

    def _pending_on(self, nodes: list[str]) -> set[str]:
        """The listed steps that have not succeeded since: those of these nodes, and those of the whole cluster."""
        history, wanted = self.plan.history, {"", *nodes}
        saved: dict[str, Any] = json.loads(history[RECORD].stdin or '{"steps": []}')
        steps = (step for step in saved["steps"] if step.rpartition("/")[0] in wanted)
        return {step for step in steps if history[step].variable("attempt_id") != saved["id"]}
