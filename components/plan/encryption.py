"""Changing the key of encryption at rest, switching it on, and switching it off: all three are one rotation."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..config import Problem
from ..config.control_plane import ApiServer
from .history import Report, parse_report
from .roll import Roll
from .settings import as_lines, encryption_generation
from .shell import Value
from .steps import Plan

#: Each but `rewrite` runs on every control plane.
PHASES = ("add", "promote", "rewrite", "drop")
_SWITCH = "security.encryptSecrets"


@dataclass(frozen=True)
class Rotation:
    plan: Plan
    roll: Roll

    @cached_property
    def is_due(self) -> bool:
        """One that was begun is owed until it has ended, even if its edit is undone."""
        history = self.plan.history
        if not history.cluster:
            return False
        ended = parse_report(history["encrypted"].stdin) or history.cluster
        is_owed = history["encryption-attempt"].stdin not in ("", ended.get("nonce"))
        is_changed = ended.get("encryptionKey", "") != encryption_generation(self.plan.config)
        return is_owed or is_changed or self._was_cut_short(ended)

    def _was_cut_short(self, ended: Report) -> bool:
        """Under `--exclude` or `--target`, the record of the end is saved although a last phase has not run."""
        history, took_part = self.plan.history, ended.get("generations", "").split()
        return any(
            history[f"{name}/encryption-drop"].variable("nonce") != ended["nonce"]
            for name in self.control_planes
            if history.incarnation(name) in took_part
        )

    @cached_property
    def control_planes(self) -> list[str]:
        return list(filter(self.plan.membership.is_control_plane, self.plan.membership.reachable))

    @property
    def before_the_roll(self) -> tuple[str, ...]:
        """A rolling update may give the API servers the flag, for which the file must exist; or take it away.

        The state cannot tell which of them have it: a run that was killed may have taken it away.
        """
        return PHASES[:1] if self.plan.config.encrypts else PHASES

    def summary(self) -> Iterator[str]:
        if self.is_due:
            goal = "encrypt every Secret with a new key" if self.plan.config.encrypts else "decrypt every Secret"
            yield f"To {goal}, restarting the API servers one at a time."

    def stdin(self, name: str, phase: str, secret: str) -> str:
        config = self.plan.config
        more: dict[str, dict[str, Value]] = {
            "add": {"secret": secret},
            "rewrite": {"control_planes": " ".join(self.control_planes)},
            "drop": {"generation": encryption_generation(config)},
        }
        return self.plan.installed(
            name,
            "encryption",
            phase=phase,
            key_name=f"key-{self.plan.nonce}" if config.encrypts else "",
            nonce=self.plan.nonce,
            kubeadm_seconds=config.timeouts.kubeadm,
            **more.get(phase, {}),
        )

    def record(self) -> str:
        plan = self.plan
        generations = " ".join(map(plan.history.incarnation, self.control_planes))
        key = encryption_generation(plan.config)
        return as_lines({"encryptionKey": key, "nonce": plan.nonce, "generations": generations})

    def refusals(self) -> Iterator[Problem]:
        """An API server that missed a phase would write Secrets that no other can read."""
        config, membership = self.plan.config, self.plan.membership
        if not self.control_planes:
            return
        applied = self.roll.applied(self.control_planes[0])
        had_own = ApiServer.model_validate(json.loads(applied.get("apiServer") or "{}")).encryption_file
        if (had_own and config.encrypts) or (applied.get(_SWITCH) and config.api_server.encryption_file):
            remedy = "Go by way of plain text: one `up` with this set to false and no encryption-provider-config."
            yield Problem(("security", "encryptSecrets"), f"cannot swap Slipway's keys and your own. {remedy}")
        elif self.is_due:
            offline = (name for name in membership.members if config.nodes[name].offline)
            if away := list(filter(membership.is_control_plane, (*offline, *membership.joiners, *membership.leaving))):
                remedy = "Change the encryption and the control planes in runs of their own."
                yield Problem(("security",), f"changes the key of the Secrets, which {away[0]} would miss. {remedy}")
