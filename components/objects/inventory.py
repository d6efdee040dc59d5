"""What the state says of each source: its objects and its version.

There are two records. `inventory-attempt` is saved before any object changes, and `inventory` after all have. While
they differ, a run is in progress, and the cluster may hold what either of them lists.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..digest import digest
from ..state import ClusterState, loose

#: By the key of each source, and then by group, such as `objects` or `helmDeletes`.
Entries = dict[str, dict[str, list[str]]]
ATTEMPT = "inventory-attempt"
#: The groups that list objects.
OBJECT_GROUPS = ("objects", "handedOver", "helmDeletes", "helmKeeps")


@dataclass(frozen=True)
class Inventory:
    state: ClusterState

    @cached_property
    def entries(self) -> Entries:
        """Of the last run that finished, with those of every run that has failed since."""
        if self._attempt and self._attempt["target"] != digest([loose.saved(self.state, "inventory").stdin]):
            return dict(self._attempt["entries"])
        return self.finished

    @cached_property
    def finished(self) -> Entries:
        """By the key of each source, its objects at the end of the last run that finished."""
        return dict(json.loads(self.state.record_text("inventory") or "{}"))

    @property
    def first_seen_charts(self) -> dict[str, str]:
        """By release: the checksum of its chart's files, if it was installed without one."""
        return dict(self._attempt.get("firstSeenCharts", {}))

    def first_seen_reconcile(self, reconcile: int) -> int | None:
        """The value of `reconcile` that asks for nothing. None once it has been changed."""
        first_seen = self._attempt.get("firstSeenReconcile", self._members_reconcile(reconcile))
        return reconcile if str(first_seen) == str(reconcile) else None

    def _members_reconcile(self, default: int) -> int:
        saved = self.state.notes("members").reconcile
        return default if saved is None else saved

    def attempt(self, record: str, reconcile: int, first_seen_charts: dict[str, str]) -> str:
        """`record` is what `inventory` will hold if this run finishes."""
        target = digest([record])
        entries = (
            self._attempt["entries"] if self._attempt.get("target") == target else self._joined(json.loads(record))
        )
        attempt = {
            "target": target,
            "entries": entries,
            "firstSeenReconcile": self.first_seen_reconcile(reconcile),
            "firstSeenCharts": first_seen_charts,
        }
        return json.dumps(attempt, indent=0, sort_keys=True)

    def _joined(self, wanted: Entries) -> Entries:
        managed = {text for entry in wanted.values() for text in entry.get("objects", ())}
        joined: Entries = {}
        for key in {*self.entries, *wanted}:
            old, new = self.entries.get(key, {}), wanted.get(key, {})
            joined[key] = old | new
            for group in old.keys() - {"version", "sha256"}:
                joined[key][group] = sorted({*old[group], *new.get(group, ())})
            if "handedOver" in old:
                joined[key]["handedOver"] = sorted(set(joined[key]["handedOver"]) - managed)
        return joined

    @cached_property
    def _attempt(self) -> dict[str, Any]:
        return dict(json.loads(loose.saved(self.state, ATTEMPT).stdin or "{}"))
