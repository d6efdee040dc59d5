"""What earlier runs left in the state. Only a step that succeeded is there, so this is what happened on the hosts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from ..digest import digest
from . import format1, records
from .command import AnyReport, Notes, SavedCommand
from .node import NodeState
from .operation import Operation
from .owner import Owner
from .report import Report, require_known_format
from .reports import (
    DrainReport,
    EtcdMinimumReport,
    HostFacts,
    NodeRecord,
    PrepareReport,
    TeardownReport,
    UncordonReport,
    UpdateReport,
    UpdateStepReport,
)

_UpdateStep = TypeVar("_UpdateStep", bound=UpdateStepReport)


def name_in_cluster(urn: str, cluster: str) -> str | None:
    """Returns the resource's name without the cluster's, or None if the resource is not of that cluster."""
    _, _, types, name = urn.split("::", 3)
    if "slipway:index:Cluster$" in types and name.startswith(f"{cluster}/"):
        return name.removeprefix(f"{cluster}/")
    return None


@dataclass(frozen=True)
class SavedObject:
    """A Kubernetes object or a Helm release."""

    #: Pulumi's type and name for it.
    type: str
    name: str
    #: The object as the API server last returned it, cut down to what guards read.
    live: Mapping[str, Any]


@dataclass(frozen=True)
class ClusterState:
    #: By key: `NODE/STEP`, or `STEP` for a step of the whole cluster.
    commands: Mapping[str, SavedCommand] = field(default_factory=dict)
    objects: Sequence[SavedObject] = ()
    #: The name of the Cluster resource.
    name: str = "cluster"
    #: The URN of the Cluster resource, if the state has it.
    urn: str | None = None
    _nodes: dict[str, NodeState] = field(default_factory=dict, init=False, repr=False, compare=False)

    # The cluster and its nodes.

    @cached_property
    def joined(self) -> dict[str, NodeRecord]:
        """The nodes on which kubeadm has finished, with what each joined with."""
        found = {name: self.commands[NodeRecord.key(name)].report(NodeRecord) for name in self.nodes_with(NodeRecord)}
        # A new cluster's etcd hosts come before its first control plane. Until then they are looked at in every run.
        return found if any(record.has_node_object for record in found.values()) else {}

    @cached_property
    def control_plane(self) -> NodeRecord | None:
        """The record of any control plane, for what they all share: the CA and the immutable settings."""
        return next((record for record in self.joined.values() if record.runs_api_server), None)

    @property
    def has_cluster(self) -> bool:
        return self.control_plane is not None

    def node(self, name: str) -> NodeState:
        if name not in self._nodes:
            self._nodes[name] = self._read_node(name)
        return self._nodes[name]

    def nodes_with(self, kind: type[Report]) -> list[str]:
        suffix = f"/{kind.step}"
        return sorted(key.removesuffix(suffix) for key in self.commands if key.endswith(suffix))

    @cached_property
    def owner(self) -> Owner | None:
        """The names that the cluster was made with. They outlast a rename of the stack or the project."""
        # `prepare` comes first, since it is saved only once a host has accepted its owner.
        for kind in (PrepareReport, TeardownReport):
            for name in self.nodes_with(kind):
                line = self.notes(kind.key(name)).owner
                if line:
                    return Owner.parse(line)
        return None

    # Steps.

    @property
    def keys(self) -> list[str]:
        return list(self.commands)

    def has(self, key: str) -> bool:
        return key in self.commands

    def is_remote(self, key: str) -> bool:
        return self.commands[key].is_remote

    def report(self, kind: type[AnyReport], node: str = "") -> AnyReport | None:
        command = self.commands.get(kind.key(node))
        return command.report(kind) if command else None

    def notes(self, key: str) -> Notes:
        command = self.commands.get(key)
        if command is None:
            return Notes()
        return command.notes() or format1.notes_of(command)

    def body_of(self, key: str, inputs: str) -> str | None:
        """Returns the step's saved variables and code, if it last ran with the inputs that have this digest."""
        notes = self.notes(key)
        return self.commands[key].body(notes) if notes.inputs == inputs else None

    # Records and operations.

    def record_text(self, key: str) -> str:
        return self.commands[key].stdin if key in self.commands else ""

    def record(self, kind: type[AnyReport]) -> AnyReport | None:
        text = self.record_text(kind.key())
        return kind.from_text(text) if text else None

    @property
    def state_id(self) -> str:
        return self.record_text(records.IDENTITY)

    def operation(self, record: str) -> Operation:
        """Returns an operation with no steps if the record has never been saved."""
        text = self.record_text(record)
        if not text:
            return Operation()
        if not text.startswith('{"format":'):
            return format1.operation_of(record, text)
        require_known_format(json.loads(text)["format"])
        return Operation.model_validate_json(text)

    def is_pending(self, operation: Operation, key: str) -> bool:
        if key not in operation.steps:
            return False
        generation = operation.steps[key]
        if generation and generation != self.node(key.rpartition("/")[0]).generation:
            return False
        return self.notes(key).operation != operation.id

    def _read_node(self, name: str) -> NodeState:
        # Rolling updates have saved this hash on hosts and in the state, so it stays one of the raw output.
        generation = digest([name, self.commands.get(NodeRecord.key(name), SavedCommand()).stdout])

        def of_this_generation(kind: type[_UpdateStep]) -> _UpdateStep | None:
            report = self.report(kind, name)
            return report if report and report.generation == generation else None

        updated = of_this_generation(UpdateReport)
        made_the_files = self.commands.get(UpdateReport.key(name) if updated else NodeRecord.key(name))
        return NodeState(
            facts=self.report(HostFacts, name),
            prepared=self.report(PrepareReport, name),
            joined=self.joined.get(name),
            generation=generation,
            would_be_reset=bool(self.commands.get(TeardownReport.key(name), SavedCommand()).delete),
            has_files_of_format_1=made_the_files is not None and made_the_files.notes() is None,
            etcd_minimum=of_this_generation(EtcdMinimumReport),
            drained=of_this_generation(DrainReport),
            updated=updated,
            uncordoned=of_this_generation(UncordonReport),
        )
