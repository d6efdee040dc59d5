"""The keys under `nodes` and `nodePools`, and those of a kubelet."""

from typing import Annotated, Literal

from . import values as v
from .access import NodeSsh
from .containerd import Containerd
from .control_plane import except_for
from .hosts import NodeHosts
from .raw_settings import KIND, RawSettings, without
from .roles import Capabilities, Duties
from .runtime_classes import RuntimeClass
from .section import Section
from .taints import Taints

_OWN_KUBELET_FLAGS = (
    *("bootstrap-kubeconfig", "cert-dir", "cgroup-driver", "cloud-provider", "config", "container-runtime-endpoint"),
    *("hostname-override", "kubeconfig", "node-ip", "pod-manifest-path", "register-node", "root-dir"),
)
Role = Literal["control-plane", "worker", "etcd"]


class Kubelet(Section):
    config: Annotated[RawSettings, without(*KIND, ("cgroupDriver",), ("containerRuntimeEndpoint",))] = {}
    """Fields of KubeletConfiguration; an unknown one is refused. Swap is turned off unless `failSwapOn` is false."""
    extra_args: Annotated[v.Flags, except_for(*_OWN_KUBELET_FLAGS)] = {}
    """Flags by name, without `--`, for what `config` has no field for."""


class NodePool(Section):
    role: Role | None = None
    """The role of the pool's nodes."""
    etcd: bool | None = None
    """Whether it is a [member of etcd](etcd.md). Default: the etcd hosts are, or else the control planes."""
    port: v.Port | None = None
    """The SSH port. Default: `ssh.port`."""
    ssh: NodeSsh = NodeSsh()
    """How the login differs from `ssh`."""
    labels: dict[v.LabelKey, v.LabelValue] = {}
    """Labels of the Node object. Removing a label here removes it from the Node."""
    annotations: v.Annotations = {}
    """Annotations of the Node object. Removing one here removes it from the Node."""
    taints: Taints = []
    """Taints, as `key=value:Effect` or `key:Effect`. Removing a taint here removes it from the Node."""
    schedulable: bool | None = None
    """Whether a control plane runs ordinary pods. Default: only if the stack has no worker."""
    kubelet: Kubelet = Kubelet()
    """Kubelet settings, merged over the cluster's `kubelet`."""
    containerd: Containerd = Containerd()
    """Settings of containerd, merged over the cluster's `containerd`."""
    runtime_classes: dict[v.DnsLabel, RuntimeClass] = {}
    """[Runtimes](settings.md#add-a-runtime) for only this node or pool. Their pods are scheduled here."""
    hosts: NodeHosts = NodeHosts()
    """Settings of the host, merged over the cluster's `hosts`. Packages, modules and ports add up."""
    reboot: v.Counter = 0
    """Increment it to drain and reboot only this node or pool."""
    reconcile: v.Counter = 0
    """Increment it to fix drift only on this node or pool."""


class NodeConfig(NodePool, Capabilities):
    role: Role
    """The node's role, unless its pool has one. A host of the role `etcd` runs only etcd, and is no Node."""
    address: v.Address
    """The host name or IP address that SSH connects to."""
    ip: v.NodeIps | None = None
    """The node's address in the cluster; for dual stack, a list of two. Default: `address`, if that is an IP."""
    pool: v.PoolName | None = None
    """The entry of `nodePools` whose settings the node has, beneath its own."""
    instance_id: v.Line | None = None
    """Any string. A new value says that the machine was rebuilt: the node is force-removed and joins again."""
    offline: bool = False
    """The host is down for now. Slipway skips it and refuses upgrades. It catches up once this is false."""
    lost: bool = False
    """The host will not return, so it is force-removed. Run one `up` with this before you delete the entry."""

    @property
    def duties(self) -> Duties:
        """etcd_members.py has set `etcd`."""
        if self.role == "control-plane" and self.etcd is not None:
            return "api-server+etcd" if self.etcd else "api-server"
        if self.role == "worker" and self.etcd:
            return "worker+etcd"
        return self.role

    @property
    def cluster_ip(self) -> str:
        return self.cluster_ips[0]

    @property
    def cluster_ips(self) -> list[str]:
        return (self.ip or self.address).split(",")
