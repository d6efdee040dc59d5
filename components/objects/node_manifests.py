"""The manifests that are files on the first control plane (`nodePath`). Only that host can read them."""

import json
from dataclasses import dataclass
from functools import cached_property

from ..digest import digest
from ..plan import Plan
from ..state.objects import NodeManifestsReport
from .ownership import Ownership


@dataclass(frozen=True)
class NodeManifests:
    plan: Plan
    ownership: Ownership

    @property
    def is_used(self) -> bool:
        """Whether the stack has a `nodePath`, or has ever had one."""
        if self._report and (self._report.attempt or self._report.files_by_object):
            return True
        return any(entry.node_path for entry in self.plan.config.manifests.values())

    @cached_property
    def files(self) -> list[str]:
        """`SHA256 WAIT PATH` for each file to apply. An entry's name is left out, so renaming it changes nothing."""
        files = []
        for entry in self.plan.config.manifests.values():
            if entry.node_path and entry.enabled and entry.managed:
                files.append(f"{entry.sha256} {json.dumps(entry.wait)} {entry.node_path}")
        return sorted(files)

    @property
    def applied_before(self) -> list[str]:
        """The objects that the step deletes unless a file still holds them."""
        if self._report is None:
            return []
        unmanaged = {entry.node_path for entry in self.plan.config.manifests.values() if not entry.managed}
        return sorted(text for text, path in self._report.files_by_object.items() if path not in unmanaged)

    @cached_property
    def of_other_sources(self) -> list[str]:
        return sorted(each.text for each in (*self.ownership.claims, *self.ownership.in_releases))

    @property
    def has_work(self) -> bool:
        """After a failure the saved attempt differs from the reported one, even if the files are put back."""
        last = self.ownership.state.node_manifests_attempt
        return not last.startswith(self._inputs) or self._report is None or self._report.attempt != last

    @property
    def attempt(self) -> str:
        """An id that is saved before the step runs, and that the step reports."""
        if self.has_work:
            return f"{self._inputs}-{self.plan.run_id}"
        return self.ownership.state.node_manifests_attempt

    @cached_property
    def _inputs(self) -> str:
        others = self.of_other_sources if self.files else []
        return digest([*self.files, *others, str(self.plan.config.reconcile)])

    @cached_property
    def _report(self) -> NodeManifestsReport | None:
        return self.plan.state.report(NodeManifestsReport)
