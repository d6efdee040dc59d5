"""What the cluster is now, read from Pulumi's state. No other package reads a saved command."""

from .cluster import ClusterState, SavedObject, name_in_cluster
from .command import Notes, SavedCommand
from .node import NodeState
from .operation import Operation
from .owner import Owner
from .report import NewerFormatError, Report, Settings

__all__ = [
    "ClusterState",
    "NewerFormatError",
    "NodeState",
    "Notes",
    "Operation",
    "Owner",
    "Report",
    "SavedCommand",
    "SavedObject",
    "Settings",
    "name_in_cluster",
]
