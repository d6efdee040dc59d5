"""What the state knows of one node."""

from dataclasses import dataclass

from .report import Settings
from .reports import DrainReport, EtcdMinimumReport, HostFacts, NodeRecord, PrepareReport, UncordonReport, UpdateReport

VERSION = "kubernetesVersion"


@dataclass(frozen=True)
class NodeState:
    """Each report is None until its step has succeeded."""

    facts: HostFacts | None
    prepared: PrepareReport | None
    joined: NodeRecord | None
    #: It tells this node from an earlier one of the same name.
    generation: str
    #: Whether deleting the node's entry resets its host.
    would_be_reset: bool
    #: Whether a release of format 1 made the node's files, and no rolling update has made them again.
    has_files_of_format_1: bool
    # These four are also None if they were for an earlier generation.
    etcd_minimum: EtcdMinimumReport | None
    drained: DrainReport | None
    updated: UpdateReport | None
    uncordoned: UncordonReport | None

    @property
    def applied(self) -> Settings:
        """The settings that the node last reported to be in use."""
        joined_with = self.joined.settings if self.joined else {}
        return joined_with | (self.updated.settings if self.updated else {})

    @property
    def version(self) -> str:
        return self.applied[VERSION]

    @property
    def reboot(self) -> int:
        """The value of `reboot` that the node has caught up with."""
        return int(self.applied.get("reboot", 0))

    @property
    def unfinished_drain(self) -> DrainReport | None:
        """The drain of an earlier run that did not get as far as uncordoning the node."""
        if self.drained and self.uncordoned and self.drained.run_id == self.uncordoned.run_id:
            return None
        return self.drained

    @property
    def was_reset(self) -> bool:
        """Whether the node's teardown has run since it joined, as --replace does once its Node is gone."""
        if self.joined is None:
            return False
        return self.prepared is None or self.prepared.teardown_id != self.joined.teardown_id
