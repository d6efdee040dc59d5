"""The keys under `nodes`, and those of a kubelet."""

from typing import Annotated, Literal

from . import values as v
from .access import NodeSsh
from .raw_settings import KIND, RawSettings, without
from .section import Section
from .taints import Taints


class Kubelet(Section):
    config: Annotated[RawSettings, without(*KIND, ("cgroupDriver",), ("containerRuntimeEndpoint",))] = {}
    """Fields of KubeletConfiguration; an unknown one is refused. Swap is switched off unless `failSwapOn` is false."""


class NodeConfig(Section):
    role: Literal["control-plane", "worker"]
    """A control plane also runs an etcd member."""
    address: v.Address
    """Where SSH goes: a host name or an IP address."""
    port: v.Port | None = None
    """The SSH port. Default: `ssh.port`."""
    ssh: NodeSsh = NodeSsh()
    """How this node's login differs from `ssh`."""
    ip: v.NodeIps | None = None
    """The node's address in the cluster; for dual stack, a list of two. Default: `address`, if that is an IP."""
    labels: dict[v.LabelKey, v.LabelValue] = {}
    """Labels of the Node object. One that is removed here is removed there."""
    taints: Taints = []
    """Taints, as `key=value:Effect` or `key:Effect`. One that is removed here is removed there."""
    schedulable: bool | None = None
    """Whether a control plane runs ordinary pods. Default: only if the stack has no worker."""
    instance_id: v.Line | None = None
    """Any text. A new value says that the machine was rebuilt: it is forgotten, and joins afresh."""
    kubelet: Kubelet = Kubelet()
    """Merged over the cluster's `kubelet`, for this node."""
    offline: bool = False
    """Down for now: it is neither dialled nor evicted, and catches up once this is off. Upgrades are refused."""
    lost: bool = False
    """Dead for good: it is evicted, and never dialled. Run one `up` with this before you delete its entry."""

    @property
    def is_control_plane(self) -> bool:
        return self.role == "control-plane"

    @property
    def runs_etcd(self) -> bool:
        return self.role == "control-plane"

    @property
    def runs_api_server(self) -> bool:
        """A node that runs the API server also runs the controller manager and the scheduler."""
        return self.role == "control-plane"

    @property
    def runs_kubelet(self) -> bool:
        """Whether the node has a kubelet that registers a Node object."""
        return self.role in ("control-plane", "worker")

    @property
    def cluster_ip(self) -> str:
        return self.cluster_ips[0]

    @property
    def cluster_ips(self) -> list[str]:
        return (self.ip or self.address).split(",")
