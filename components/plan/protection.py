"""`protect`, as the hosts see it.

Each time that it is switched on, it gets a new id, which the hosts store. A host with an id is reset only by a state
that has lifted that id. A stale state has never heard of it, and lifting it needs no host to answer.
"""

from dataclasses import dataclass

from ..state import ClusterState
from ..state.records import ProtectionRecord


@dataclass(frozen=True)
class Protection:
    is_on: bool
    was_on: bool
    #: The id from the last time that it was on. It is empty if it never was.
    id: str

    @classmethod
    def of(cls, is_on: bool, state: ClusterState, run_id: str) -> "Protection":
        saved = state.record(ProtectionRecord) or ProtectionRecord()
        return cls(is_on, saved.is_on, run_id if is_on and not saved.is_on else saved.id)

    @property
    def id_for_hosts(self) -> str:
        return self.id if self.is_on else ""

    @property
    def lifted_id(self) -> str:
        return "" if self.is_on else self.id

    @property
    def is_being_lifted(self) -> bool:
        return self.was_on and not self.is_on

    def record(self) -> ProtectionRecord:
        return ProtectionRecord(is_on=self.is_on, id=self.id)
