"""What earlier runs saved about Kubernetes objects. An object is named here as `KIND/NAMESPACE/NAME`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import Field

from ..digest import digest
from .cluster import ClusterState
from .command import SavedCommand
from .report import Report
from .reports import NodeObjectsReport

#: The names of the records, which are commands that run nothing and only keep their stdin in the state.
INVENTORY = "inventory"
INVENTORY_ATTEMPT = "inventory-attempt"
EDITS_ATTEMPT = "edit-objects-attempt"
NODE_MANIFESTS_ATTEMPT = "node-manifests-attempt"
#: An inventory of format 1 has no versions. These were the defaults when it was written.
#: A new addon needs no entry here.
_UNRECORDED_VERSIONS = {
    "argoCd": "3.5.1",
    "calico": "3.32.1",
    "certManager": "1.21.1",
    "cilium": "1.20.0",
    "csiSnapshots": "8.6.0",
    "envoyGateway": "1.9.0",
    "flannel": "0.28.9",
    "gatewayApi": "1.6.2",
    "kubeRouter": "2.11.1",
    "localPath": "0.0.37",
    "metallb": "0.16.1",
    "metricsServer": "0.8.1",
    "nodeLocalDns": "1.25.0",
    "prometheusCrds": "0.88.1",
}


class CheckObjectsReport(Report):
    step = "check-objects"
    #: It is empty if the step failed or was skipped.
    run_id: str = Field("", alias="nonce")
    #: The keys are the adoptable releases that the cluster has.
    installed: dict[str, str] = Field(alias="installed:")
    #: The keys are the reconciled objects that the cluster lacks.
    missing: dict[str, str] = Field(alias="missing:")


class NodeManifestsReport(Report):
    step = "node-manifests"
    #: A report of format 1 lacks it.
    attempt: str = ""
    files_by_object: dict[str, str] = Field(alias="object:")


class RestoreReleasesReport(Report):
    step = "restore-releases"
    reconcile: str


@dataclass
class SourceRecord:
    """What the inventory holds for one addon, manifest or chart."""

    #: The objects that Slipway applies. A Helm release counts as one.
    objects: list[str] = field(default_factory=list)
    #: The objects that Helm applies, by what it does with them when it uninstalls the release.
    helm_deletes: list[str] = field(default_factory=list)
    helm_keeps: list[str] = field(default_factory=list)
    #: The release's StatefulSets whose claims are deleted with them.
    deletes_claims: list[str] = field(default_factory=list)
    #: The objects that stay in the state with `managed: false`. It is None for a source that is managed.
    unmanaged: list[str] | None = None
    #: An addon's version, and its checksums by file name. Format 1 has neither.
    version: str | None = None
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def all_objects(self) -> set[str]:
        return {*self.objects, *self.helm_deletes, *self.helm_keeps, *(self.unmanaged or ())}

    @classmethod
    def from_json(cls, saved: Mapping[str, list[str]]) -> "SourceRecord":
        record = cls(
            objects=saved.get("objects", []),
            helm_deletes=saved.get("helmDeletes", []),
            helm_keeps=saved.get("helmKeeps", []),
            deletes_claims=saved.get("deletesClaims", []),
            unmanaged=saved.get("handedOver"),
        )
        if "version" in saved:
            [record.version] = saved["version"]
            for line in saved["sha256"]:
                sha256, file = line.split(" ", 1)
                record.checksums[file] = sha256
        return record

    def to_json(self) -> dict[str, list[str]]:
        groups = {
            "objects": self.objects,
            "helmDeletes": self.helm_deletes,
            "helmKeeps": self.helm_keeps,
            "deletesClaims": self.deletes_claims,
        }
        saved = {name: objects for name, objects in groups.items() if objects}
        if self.unmanaged is not None:
            saved["handedOver"] = self.unmanaged
        if self.version:
            saved["version"] = [self.version]
            saved["sha256"] = [f"{sha256} {file}" for file, sha256 in self.checksums.items()]
        return saved


#: By each source's key in the stack file, such as `addons.calico`.
SourceRecords = dict[str, SourceRecord]


def inventory_text(records: SourceRecords) -> str:
    return json.dumps(_records_to_json(records), indent=0, sort_keys=True)


@dataclass(frozen=True)
class InventoryAttempt:
    """Saved before any object changes, whereas the inventory is saved after all have."""

    #: A digest of the inventory that the run will save if it finishes.
    target: str
    #: All that the cluster may hold while the run is in progress.
    records: SourceRecords
    #: The value of `reconcile` that asks for nothing, or None once `reconcile` has been changed.
    first_seen_reconcile: int | None
    #: By release, the checksum of a chart that was installed with no description.
    first_seen_charts: dict[str, str]

    def text(self) -> str:
        saved = {
            "target": self.target,
            "entries": _records_to_json(self.records),
            "firstSeenReconcile": self.first_seen_reconcile,
            "firstSeenCharts": self.first_seen_charts,
        }
        return json.dumps(saved, indent=0, sort_keys=True)


@dataclass(frozen=True)
class EditsAttempt:
    """Saved before the step `edit-objects` runs. It holds checksums of Secrets, so it is a secret itself."""

    #: A name for each piece of work on nodes that waits for pods.
    waits: list[str] = field(default_factory=list)
    #: By object, a checksum of its manifest.
    checksums: dict[str, str] = field(default_factory=dict)
    #: The objects that the step applies.
    sent: list[str] = field(default_factory=list)
    #: By object or release, a number that is incremented when the step changes it.
    marks: dict[str, str] = field(default_factory=dict)
    #: `SHA256 PATH` for each manifest that is a file on the first control plane.
    files: list[str] = field(default_factory=list)

    def text(self) -> str:
        return json.dumps(vars(self), sort_keys=True)


@dataclass(frozen=True)
class ObjectState:
    """The part of the saved state that concerns objects."""

    cluster: ClusterState

    @cached_property
    def inventory(self) -> SourceRecords:
        """The records of the last run that finished."""
        return _records_from_json(json.loads(self.cluster.record_text(INVENTORY) or "{}"))

    @cached_property
    def inventory_attempt(self) -> InventoryAttempt | None:
        """There is none in a new stack, or in a state of format 1."""
        if not self.cluster.record_text(INVENTORY_ATTEMPT):
            return None
        saved = json.loads(self.cluster.record_text(INVENTORY_ATTEMPT))
        records = _records_from_json(saved["entries"])
        return InventoryAttempt(saved["target"], records, saved["firstSeenReconcile"], saved["firstSeenCharts"])

    @cached_property
    def records(self) -> SourceRecords:
        """The records of the last run that finished, joined with those of every run that has failed since."""
        attempt = self.inventory_attempt
        if attempt and attempt.target != digest([self.cluster.record_text(INVENTORY)]):
            return attempt.records
        return self.inventory

    def installed(self, addon: str) -> SourceRecord | None:
        """Returns a record that has a version, or None if the addon is not installed."""
        # A finished run comes first, so that reverting a failed update goes back.
        record = self.inventory.get(f"addons.{addon}") or self.records.get(f"addons.{addon}")
        if record and record.version:
            return record
        if record and record.all_objects and addon in _UNRECORDED_VERSIONS:
            return replace(record, version=_UNRECORDED_VERSIONS[addon])
        return None

    @property
    def first_seen_charts(self) -> dict[str, str]:
        return self.inventory_attempt.first_seen_charts if self.inventory_attempt else {}

    def is_first_seen_reconcile(self, reconcile: int) -> bool:
        """Whether `reconcile` has had this value in every run so far, and so asks for nothing."""
        if self.inventory_attempt:
            return self.inventory_attempt.first_seen_reconcile == reconcile
        return self.cluster.notes(NodeObjectsReport.key()).reconcile in (None, reconcile)

    @cached_property
    def edits_attempt(self) -> EditsAttempt:
        return EditsAttempt(**json.loads(self.cluster.record_text(EDITS_ATTEMPT) or "{}"))

    @property
    def node_manifests_attempt(self) -> str:
        return self.cluster.record_text(NODE_MANIFESTS_ATTEMPT)

    def last_output_of(self, key: str) -> str:
        """Returns a digest that changes each time that the step succeeds, if its report holds the run id."""
        return digest([self.cluster.commands.get(key, SavedCommand()).stdout])


def _records_from_json(saved: Mapping[str, Any]) -> SourceRecords:
    return {key: SourceRecord.from_json(each) for key, each in saved.items()}


def _records_to_json(records: SourceRecords) -> dict[str, Any]:
    return {key: record.to_json() for key, record in records.items()}
