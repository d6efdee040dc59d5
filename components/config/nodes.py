"""The keys under `nodes`, and those of a kubelet."""

from typing import Annotated, Literal

from . import values as v
from .access import NodeSsh
from .raw_settings import KIND, RawSettings, without
from .roles import Capabilities
from .section import Section
from .taints import Taints


class Kubelet(Section):
    config: Annotated[RawSettings, without(*KIND, ("cgroupDriver",), ("containerRuntimeEndpoint",))] = {}
    """Fields of KubeletConfiguration; an unknown one is refused. Swap is turned off unless `failSwapOn` is false."""


class NodeConfig(Section, Capabilities):
    role: Literal["control-plane", "worker"]
    """The node's role. A control plane also runs an etcd member."""
    address: v.Address
    """The host name or IP address that SSH connects to."""
    port: v.Port | None = None
    """The SSH port. Default: `ssh.port`."""
    ssh: NodeSsh = NodeSsh()
    """How this node's login differs from `ssh`."""
    ip: v.NodeIps | None = None
    """The node's address in the cluster; for dual stack, a list of two. Default: `address`, if that is an IP."""
    labels: dict[v.LabelKey, v.LabelValue] = {}
    """Labels of the Node object. Removing a label here removes it from the Node."""
    taints: Taints = []
    """Taints, as `key=value:Effect` or `key:Effect`. Removing a taint here removes it from the Node."""
    schedulable: bool | None = None
    """Whether a control plane runs ordinary pods. Default: only if the stack has no worker."""
    instance_id: v.Line | None = None
    """Any string. A new value says that the machine was rebuilt: the node is force-removed and joins again."""
    kubelet: Kubelet = Kubelet()
    """This node's kubelet settings, merged over the cluster's `kubelet`."""
    offline: bool = False
    """The host is down for now. Slipway skips it and refuses upgrades. It catches up once this is false."""
    lost: bool = False
    """The host will not return, so it is force-removed. Run one `up` with this before you delete the entry."""

    @property
    def cluster_ip(self) -> str:
        return self.cluster_ips[0]

    @property
    def cluster_ips(self) -> list[str]:
        return (self.ip or self.address).split(",")
