"""Every key of the stack file, with its default and its description. docs/configuration.md is made from these."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from .. import catalog
from . import values as v
from .addons import Addons, Chart, Manifests
from .control_plane import ApiServer, ControllerManager, Etcd, Scheduler
from .section import Section

CRI_IMAGES, CRI_RUNTIME = "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"
_KIND = (("apiVersion",), ("kind",))

#: Top-level keys that must be set with `pulumi config set --secret`. They never enter a model.
SECRETS = {
    "sshPrivateKey": "The text of the SSH private key, in place of `ssh.privateKeyFile`.",
    "sshPassword": "The SSH password.",
}


class Kubelet(Section):
    config: Annotated[v.RawSettings, v.without(*_KIND, ("cgroupDriver",), ("containerRuntimeEndpoint",))] = {}
    """Fields of KubeletConfiguration, passed as they are. Swap is switched off unless `failSwapOn` is false."""


class NodeConfig(Section):
    role: Literal["control-plane", "worker"]
    """A control plane also runs an etcd member."""
    address: v.Address
    """Where SSH goes: a host name or an IP address."""
    port: v.Port | None = None
    """The SSH port. Default: `ssh.port`."""
    ip: v.NodeIp | None = None
    """The node's IPv4 address in the cluster. Default: `address`, if that is one."""
    labels: dict[v.LabelKey, v.LabelValue] = {}
    """Labels of the Node object. One that is removed here is removed there."""
    taints: v.Taints = []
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
    def cluster_ip(self) -> str:
        return self.ip or self.address


class Ssh(Section):
    user: v.UserName = "root"
    """The login. Any other than root needs sudo without a password."""
    port: v.Port = 22
    """The port, for nodes that name none."""
    private_key_file: v.Line | None = None
    """An unencrypted key, relative to the project. Without it: the secrets below, or the SSH agent."""
    host_key_checking: Literal["accept-new", "strict"] = "accept-new"
    """A host that known_hosts does not list is pinned on first contact (`accept-new`) or refused (`strict`)."""
    known_hosts_file: v.Line = "~/.ssh/known_hosts"
    """Read at first contact, with `/etc/ssh/ssh_known_hosts`. Never written."""


class Network(Section):
    cni: Literal["calico", "cilium", "flannel", "kube-router", "none"] = "calico"
    """The pod network; its settings are under `addons`. With `none`, `up` does not wait for Ready nodes."""
    pod_subnet: v.Subnet = "10.244.0.0/16"
    """The addresses of pods."""
    service_subnet: v.Subnet = "10.96.0.0/12"
    """The addresses of Services, from a /12 to a /28."""
    node_prefix: Annotated[v.WholeNumber, Field(ge=16, le=28)] = 24
    """The size of each node's part of `podSubnet`."""
    dns_domain: v.DnsName = "cluster.local"
    """The domain of Services' names."""


class ApiEndpoint(Section):
    mode: Literal["local"] = "local"
    """How nodes reach the API. `local`: through a load balancer on each node."""
    extra_sans: list[v.CertificateName] = []
    """More names and addresses for the API server's certificate."""


class KubeProxy(Section):
    mode: Literal["iptables", "nftables"] = "iptables"
    """nftables needs Linux 5.13 or later."""
    config: Annotated[v.RawSettings, v.without(*_KIND, ("mode",), ("clusterCIDR",))] = {}
    """Fields of KubeProxyConfiguration, passed as they are."""


class Containerd(Section):
    config: Annotated[
        v.RawSettings,
        v.without(
            ("version",),
            ("root",),
            ("state",),
            ("grpc", "address"),
            ("plugins", CRI_IMAGES, "pinned_images"),
            ("plugins", CRI_IMAGES, "registry", "config_path"),
            ("plugins", CRI_RUNTIME, "containerd", "runtimes", "runc", "options", "SystemdCgroup"),
        ),
    ] = {}
    """Merged into containerd's config.toml, which is of version 3."""


class Checksums(Section):
    sha256: dict[Literal["amd64", "arm64"], v.Sha256] = {}
    """By architecture. Required for a version outside the catalog."""


class Artifact(Checksums):
    version: v.Version | None = None
    """Default: the one that the catalog pairs with the Kubernetes minor."""


class Artifacts(Section):
    kubernetes: dict[v.Version, dict[Literal["kubeadm", "kubelet", "kubectl"], Checksums]] = {}
    """By version and program: for your own builds, or a patch release newer than the catalog."""
    containerd: Artifact = Artifact()
    """2.0 or later."""
    runc: Artifact = Artifact()
    """The OCI runtime."""
    cni_plugins: Artifact = Artifact()
    """The reference CNI plugins."""
    crictl: Artifact = Artifact()
    """The CRI client."""


class Images(Section):
    haproxy: v.ImageName = catalog.image("haproxy")
    """Each node's API load balancer."""


class RegistryMirror(Section):
    url: v.BaseUrl
    """Tried before the registry itself."""


class Mirror(Section):
    files: v.BaseUrl | None = None
    """Nodes fetch `https://HOST/PATH` from this URL's `/HOST/PATH`. Checksums still apply."""
    manifests: v.FolderOrUrl | None = None
    """A folder or URL with the same layout, from which manifests and charts are read where Pulumi runs."""
    registries: dict[v.Registry, RegistryMirror] = {}
    """Mirrors of image registries, such as `registry.k8s.io` and `docker.io`."""


class Preflight(Section):
    skip: list[v.CheckName] = []
    """Checks to overrule, by kubeadm's names: `NumCPU`, `Mem`, `SystemVerification` and so on."""


class Backup(Section):
    enabled: bool = True
    """Whether each control plane takes backups from a timer."""
    schedule: Literal["hourly", "daily", "weekly"] = "daily"
    """How often."""
    keep: Annotated[v.WholeNumber, Field(ge=1)] = 7
    """How many stay on each control plane. As many of those taken before upgrades stay beside them."""
    folder: v.LastingPath = "/var/backups/slipway"
    """Where they stay. `destroy` keeps it."""
    copy_command: v.Line | None = None
    """A bash command that copies each scheduled one off the host. It runs there as root, with the file in `$1`."""


class Certificates(Section):
    auto_renew: bool = True
    """Whether each control plane renews kubeadm's certificates from a timer, about four months before they expire."""


class Timeouts(Section):
    connect: v.Seconds = 30
    """For a host's SSH server to answer at first contact."""
    download: v.Seconds = 900
    """For each file and each image."""
    kubeadm: v.Seconds = 240
    """For each thing that an init, a join or a roll waits on."""
    drain: v.Seconds = 300
    """For the pods of one node to leave it."""
    reboot: v.Seconds = 900
    """For a host to come back from a reboot."""
    ready: v.Seconds = 600
    """For the nodes to be Ready and DNS to answer, and for each workload of an addon."""


class ClusterConfig(Section):
    kubernetes_version: v.KubernetesVersion
    """As x.y.z; a leading `v` is accepted. It never moves by itself."""
    first_control_plane: str | None = None
    """The node that founds the cluster and through which it is managed. Required when there are several."""
    nodes: dict[v.NodeName, NodeConfig]
    """The hosts, by node name. Their order means nothing."""
    ssh: Ssh = Ssh()
    """How to log in."""
    network: Network = Network()
    """The cluster's networks."""
    api_endpoint: ApiEndpoint = ApiEndpoint()
    """The API server's address."""
    addons: Addons = Addons()
    """The built-in addons. One that is named is installed."""
    manifests: dict[v.SourceName, Manifests] = {}
    """Your own objects, from exactly one of `path`, `url` and `nodePath`. A name is only a label."""
    charts: dict[v.SourceName, Chart] = {}
    """Helm charts, from `path` or from `repository`. A name is only a label."""
    api_server: ApiServer = ApiServer()
    """Settings of the API server."""
    controller_manager: ControllerManager = ControllerManager()
    """Settings of the controller manager."""
    scheduler: Scheduler = Scheduler()
    """Settings of the scheduler."""
    etcd: Etcd = Etcd()
    """Settings of etcd."""
    feature_gates: dict[v.GateName, bool] = {}
    """For every component of Kubernetes, unless that has a value of its own."""
    kubelet: Kubelet = Kubelet()
    """Settings of every kubelet."""
    kube_proxy: KubeProxy = KubeProxy()
    """Settings of kube-proxy."""
    containerd: Containerd = Containerd()
    """Settings of containerd."""
    artifacts: Artifacts = Artifacts()
    """Downloads that depart from the catalog."""
    images: Images = Images()
    """Images that depart from the catalog."""
    mirror: Mirror = Mirror()
    """Where to fetch from, in place of the internet."""
    preflight: Preflight = Preflight()
    """The checks made before a host is changed."""
    backup: Backup = Backup()
    """[Backups](backup.md) of etcd, the PKI and the encryption key."""
    certificates: Certificates = Certificates()
    """The control planes' certificates."""
    timeouts: Timeouts = Timeouts()
    """Limits on waiting, in seconds."""
    crd_descriptions: bool = True
    """Off, CRDs are applied without their descriptions: runs are faster, and `kubectl explain` has no text for them."""
    protect: bool = False
    """Makes `pulumi destroy` fail before anything is removed."""
    reconcile: v.Counter = 0
    """Raise it to mend drift on every node. Only what differs is restarted."""
    reboot: v.Counter = 0
    """Raise it to drain and reboot every node, in the order of an upgrade."""
    max_unavailable: v.CountOrPercentage = "20%"
    """How many workers are changed at once: a number, or a percentage, which is rounded down to no less than one."""
    force_drain: list[v.NodeName] = []
    """Nodes whose unmanaged pods a drain may delete, and that may be removed with local volumes or while down."""
    recover_from: str | None = None
    """The one control plane that is left when the others are `lost`. etcd starts anew from its data."""
    restore_from: v.Line | None = None
    """A backup, relative to the project, that a new stack founds its cluster from."""

    @cached_property
    def lost(self) -> list[str]:
        """Those to evict. With no control plane left there is nowhere to do that, and the stack awaits `destroy`."""
        is_alive = any(node.is_control_plane and not node.lost for node in self.nodes.values())
        return sorted(name for name, node in self.nodes.items() if node.lost and is_alive)

    @cached_property
    def online(self) -> list[str]:
        """Those that may be dialled."""
        return sorted({name for name, node in self.nodes.items() if not node.offline} - set(self.lost))

    @cached_property
    def control_planes(self) -> list[str]:
        return sorted({name for name, node in self.nodes.items() if node.is_control_plane} - set(self.lost))

    @cached_property
    def workers(self) -> list[str]:
        return sorted(name for name, node in self.nodes.items() if not node.is_control_plane)

    @property
    def first(self) -> str:
        return self.first_control_plane or self.control_planes[0]

    @property
    def runs_kube_proxy(self) -> bool:
        return not (self.network.cni == "cilium" and self.addons.cilium.kube_proxy_replacement)

    @property
    def batch_size(self) -> int:
        count = int(self.max_unavailable.removesuffix("%"))
        return max(1, count * len(self.workers) // 100) if self.max_unavailable.endswith("%") else count

    def kubelet_setting(self, name: str, key: str) -> object:
        return self.nodes[name].kubelet.config.get(key, self.kubelet.config.get(key))

    def needs_cgroup_v2(self, name: str) -> bool:
        is_unchecked = "systemverification" in map(str.lower, self.preflight.skip)
        opts_out = is_unchecked and self.kubelet_setting(name, "failCgroupV1") is False
        return catalog.numbers(self.kubernetes_version) >= (1, 35) and not opts_out

    def port_of(self, name: str) -> int:
        return self.nodes[name].port or self.ssh.port

    def taints_of(self, name: str) -> list[v.Taint]:
        node = self.nodes[name]
        schedulable = not self.workers if node.schedulable is None else node.schedulable
        taints = {v.Taint.parse(text) for text in node.taints}
        if node.is_control_plane and not schedulable:
            taints.add(v.CONTROL_PLANE_TAINT)
        return sorted(taints)

    @cached_property
    def dns_nodes(self) -> list[str]:
        """Those whose taints CoreDNS tolerates."""
        return [name for name in sorted(self.nodes) if all(taint.admits_dns for taint in self.taints_of(name))]
