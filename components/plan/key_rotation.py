"""Changing the key of encryption at rest, switching it on, and switching it off: all three are one rotation."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..config import Problem
from ..config.control_plane import ApiServer
from ..state import Operation, records
from ..state.records import EncryptionRecord
from .membership import Membership
from .settings import encryption_generation

#: Each phase but `rewrite` runs on every control plane.
PHASES = ("add", "promote", "rewrite", "drop")


def key_of(name: str, phase: str) -> str:
    """Returns the key of that phase's step in the state."""
    return f"{name}/encryption-{phase}"


@dataclass(frozen=True)
class KeyRotation:
    membership: Membership

    @cached_property
    def is_pending(self) -> bool:
        """A rotation that has begun is pending until it has ended, even if its edit is reverted."""
        state = self.membership.state
        if state.control_plane is None:
            return False
        last, ended = state.operation(records.KEY_ROTATION), state.record(EncryptionRecord)
        if last.id and (ended is None or ended.run_id != last.id):
            return True
        # Under --exclude or --target, the record of the end is saved although a last phase has not run.
        if any(state.is_pending(last, key_of(name, "drop")) for name in self.control_planes):
            return True
        return (ended or state.control_plane).encryption_key != encryption_generation(self.membership.config)

    @cached_property
    def control_planes(self) -> list[str]:
        return self.membership.api_servers(self.membership.reachable)

    @cached_property
    def resumed_key(self) -> str:
        """The key of an unfinished rotation, if every API server writes with it. What it has rewritten stays so.

        An earlier stop needs a new key: the state cannot tell which hosts got the last one.
        """
        state, wanted = self.membership.state, encryption_generation(self.membership.config)
        last, ended = state.operation(records.KEY_ROTATION), state.record(EncryptionRecord)
        if last.encryption_key != wanted or (ended and ended.run_id == last.id):
            return ""
        same_nodes = last.steps == self._last_steps()
        promoted = all(state.notes(key_of(name, "promote")).operation == last.id for name in self.control_planes)
        return last.key_name if same_nodes and promoted else ""

    def key_name(self, run_id: str) -> str:
        """Returns an empty string if the Secrets are to be decrypted."""
        return self.resumed_key or (f"key-{run_id}" if self.membership.config.encrypts else "")

    @property
    def phases_before_the_update(self) -> tuple[str, ...]:
        """A rolling update may give the API servers the flag, for which the file must exist; or it may take it away.

        The state cannot tell which of them have the flag, since a run that was killed may have taken it away.
        """
        if self.resumed_key:
            return ()
        return PHASES[:1] if self.membership.config.encrypts else PHASES

    @property
    def phases_after_the_update(self) -> tuple[str, ...]:
        return PHASES[1:] if self.membership.config.encrypts else ()

    def nodes_for(self, phase: str) -> list[str]:
        return self.control_planes[:1] if phase == "rewrite" else self.control_planes

    def operation(self, run_id: str) -> Operation:
        wanted = encryption_generation(self.membership.config)
        return Operation(id=run_id, steps=self._last_steps(), encryption_key=wanted, key_name=self.key_name(run_id))

    def _last_steps(self) -> dict[str, str]:
        return {key_of(name, "drop"): self.membership.state.node(name).generation for name in self.control_planes}

    def record_of_the_end(self, run_id: str) -> EncryptionRecord:
        return EncryptionRecord(encryption_key=encryption_generation(self.membership.config), run_id=run_id)

    def summary(self) -> Iterator[str]:
        if self.resumed_key:
            yield "To finish encrypting every Secret with the new key, restarting the API servers one at a time."
        elif self.is_pending:
            goal = "encrypt every Secret with a new key" if self.membership.config.encrypts else "decrypt every Secret"
            yield f"To {goal}, restarting the API servers one at a time."

    def refusals(self) -> Iterator[Problem]:
        """An API server that missed a phase would write Secrets that no other can read."""
        membership, config = self.membership, self.membership.config
        if not self.control_planes:
            return
        applied = membership.state.node(self.control_planes[0]).applied
        had_own_keys = ApiServer.model_validate(json.loads(applied.get("apiServer") or "{}")).encryption_file
        had_slipways_keys = applied.get("security.encryptSecrets")
        if (had_own_keys and config.encrypts) or (had_slipways_keys and config.api_server.encryption_file):
            remedy = "Go by way of plain text: one `up` with this set to false and no encryption-provider-config."
            yield Problem(("security", "encryptSecrets"), f"cannot swap Slipway's keys and your own. {remedy}")
        elif self.is_pending:
            offline = [name for name in membership.joined if config.nodes[name].offline]
            absent = membership.api_servers([*offline, *membership.joining, *membership.leaving])
            if absent:
                remedy = "Change the encryption and the control planes in runs of their own."
                yield Problem(("security",), f"changes the key of the Secrets, which {absent[0]} would miss. {remedy}")
