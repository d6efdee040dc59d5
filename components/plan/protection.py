"""`protect`, as the hosts see it.

Each time that it is switched on, it gets a new id, which the hosts store. A host with an id is reset only by a state
that has lifted that id. A stale state has never heard of it, and lifting it needs no host to answer.
"""

from dataclasses import dataclass

from .history import History, parse_report
from .settings import as_lines


@dataclass(frozen=True)
class Protection:
    is_on: bool
    was_on: bool
    #: Of the last time that it was on; empty if it never was.
    id: str

    @classmethod
    def of(cls, is_on: bool, history: History, run_id: str) -> "Protection":
        saved = parse_report(history["protection-id"].stdin)
        was_on = saved.get("protect") == "true"
        return cls(is_on, was_on, run_id if is_on and not was_on else saved.get("id", ""))

    @property
    def id_for_hosts(self) -> str:
        return self.id if self.is_on else ""

    @property
    def lifted_id(self) -> str:
        return "" if self.is_on else self.id

    @property
    def is_being_lifted(self) -> bool:
        return self.was_on and not self.is_on

    def record(self) -> str:
        return as_lines({"protect": str(self.is_on).lower(), "id": self.id})
