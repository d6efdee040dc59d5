"""Every key of the stack file, with its default and its description. docs/configuration.md is made from these."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from .. import catalog
from . import values as v
from .access import NodeSsh, Ssh
from .addons import Addons, Chart, Manifests
from .addresses import is_node_ip
from .control_plane import ApiServer, Component, ControllerManager, Etcd, Scheduler
from .network import ApiEndpoint, KubeProxy, Network, Proxy
from .section import Section
from .security import Security

CRI_IMAGES, CRI_RUNTIME = "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"
MAX_NODES = 5000
#: Where a control plane has the files that Slipway's own flags name.
API_FILES = "/etc/kubernetes/slipway"
ENCRYPTION_FILE = f"{API_FILES}/encryption.yaml"

#: Top-level keys that must be set with `pulumi config set --secret`. They never enter a model.
SECRETS = {
    "sshPrivateKey": "The text of the SSH private key, in place of `ssh.privateKeyFile`.",
    "sshPrivateKeyPassword": "The passphrase of an encrypted key.",
    "sshPassword": "The SSH password.",
    "sudoPassword": "The password that sudo asks for.",
    "nodeSecrets": "By node, any of the four above. Set one with `--path nodeSecrets.w1.sudoPassword`.",
    "bastionPrivateKey": "The text of the bastion's key, in place of `ssh.bastion.privateKeyFile`.",
    "bastionPrivateKeyPassword": "Its passphrase.",
    "bastionPassword": "The bastion's SSH password.",
    "proxyPassword": "For `proxy.username`.",
    "registryPasswords": """By key of `mirror.registries`. Set one with `--path 'registryPasswords["docker.io"]'`.""",
}


class Kubelet(Section):
    config: Annotated[v.RawSettings, v.without(*v.KIND, ("cgroupDriver",), ("containerRuntimeEndpoint",))] = {}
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
    kube_vip: v.ImageName = catalog.image("kube-vip")
    """For `apiEndpoint.mode: kube-vip`; 0.9 or later."""


class RegistryMirror(Section):
    url: v.BaseUrl
    """Tried before the registry itself. One whose path starts with `/v2/` is used as it is."""
    username: v.Line | None = None
    """With its secret in `registryPasswords`. They are sent as HTTP Basic."""


class Mirror(Section):
    files: v.BaseUrl | None = None
    """Nodes fetch `https://HOST/PATH` from this URL's `/HOST/PATH`. Checksums still apply."""
    manifests: v.FolderOrUrl | None = None
    """A folder or URL with the same layout, from which manifests and charts are read where Pulumi runs."""
    registries: dict[v.Registry, RegistryMirror] = {}
    """Mirrors of image registries, such as `registry.k8s.io` and `docker.io`."""
    ca: v.Certificates | None = None
    """Private CAs to trust for all of these, as PEM text."""


class Hosts(Section):
    firewalld: bool = True
    """Whether the cluster's ports are opened on a host that runs firewalld when it joins."""
    sysctls: dict[v.SysctlName, v.SysctlValue] = {}
    """More kernel settings. One that is removed here gets back the value that it had before."""


class Preflight(Section):
    skip: list[v.CheckName] = []
    """[Checks](hosts.md#preflight) to overrule, by the names that their messages give, and kubeadm's own."""

    def skips(self, check: str) -> bool:
        return check.lower() in map(str.lower, self.skip)


class Backup(Section):
    enabled: bool = True
    """Whether each control plane takes backups from a timer."""
    schedule: Literal["hourly", "daily", "weekly"] = "daily"
    """How often."""
    keep: Annotated[v.WholeNumber, Field(ge=1)] = 7
    """How many stay on each control plane. As many of those taken before upgrades stay beside them."""
    folder: v.BackupPath = "/var/backups/slipway"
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
    hosts: Hosts = Hosts()
    """Settings of the [hosts](hosts.md) themselves."""
    network: Network = Network()
    """The cluster's networks."""
    api_endpoint: ApiEndpoint = ApiEndpoint()
    """The API server's address."""
    proxy: Proxy = Proxy()
    """An HTTP proxy for the hosts' downloads and image pulls."""
    cloud_provider: Literal["external"] | None = None
    """Nodes wait for a cloud controller, which you bring under `manifests` or `charts` with `early: true`."""
    security: Security = Security()
    """[Security](security.md). A cluster founded before these were on by default gets each only by naming it."""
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
    """For every component of Kubernetes, unless that has its own value for the gate."""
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
    """Makes `pulumi destroy` fail before anything is removed. The hosts refuse too, whichever state asks them."""
    adopt: bool = False
    """Lets this state take a running cluster that another state made. While it is set, no host is ever reset."""
    reconcile: v.Counter = 0
    """Increment it to fix drift on every node. Only what differs is restarted."""
    reboot: v.Counter = 0
    """Increment it to drain and reboot every node, in the order of an upgrade."""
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
    def components(self) -> dict[str, Component | Etcd]:
        """Those of the control plane, by their keys."""
        return {
            "apiServer": self.api_server,
            "controllerManager": self.controller_manager,
            "scheduler": self.scheduler,
            "etcd": self.etcd,
        }

    @property
    def runs_kube_proxy(self) -> bool:
        is_replaced = self.network.cni == "cilium" and self.addons.cilium.kube_proxy_replacement
        return not is_replaced and self.kube_proxy.mode != "none"

    @property
    def encrypts(self) -> bool:
        """With Slipway's key, and not one of the user's."""
        return self.security.encrypt_secrets and not self.api_server.encryption_file

    @property
    def encryption_file(self) -> str | None:
        return ENCRYPTION_FILE if self.encrypts else self.api_server.encryption_file

    @property
    def audits(self) -> bool:
        return self.security.audit and "audit-policy-file" not in self.api_server.extra_args

    @property
    def signs_kubelets(self) -> bool:
        """Not with a cloud controller, which gives nodes addresses that the stack file cannot vouch for."""
        is_refused = self.kubelet.config.get("serverTLSBootstrap") is False
        return self.security.kubelet_certificates and not self.cloud_provider and not is_refused

    @property
    def brings_cloud_controller(self) -> bool:
        sources: list[Manifests | Chart] = [*self.manifests.values(), *self.charts.values()]
        return any(source.early and source.enabled for source in sources)

    @property
    def dns_cache_ip(self) -> str | None:
        """Where kubelets must send pods' queries, if the node-local cache cannot take the address of CoreDNS."""
        addon = self.addons.node_local_dns
        can_share = self.runs_kube_proxy and self.kube_proxy.mode != "ipvs"
        return addon.address_for(self.network.dns_ip) if addon and addon.enabled and not can_share else None

    def addresses_in_use(self) -> list[tuple[str, str]]:
        """What each is, and the IP address."""
        found = [(f"the ip of {name}", ip) for name, node in sorted(self.nodes.items()) for ip in node.cluster_ips]
        found.append(("apiEndpoint.address", self.api_endpoint.address or ""))
        return [(what, ip) for what, ip in found if is_node_ip(ip)]

    @property
    def batch_size(self) -> int:
        count = int(self.max_unavailable.removesuffix("%"))
        return max(1, count * len(self.workers) // 100) if self.max_unavailable.endswith("%") else count

    def kubelet_setting(self, name: str, key: str) -> object:
        return self.nodes[name].kubelet.config.get(key, self.kubelet.config.get(key))

    def needs_cgroup_v2(self, name: str) -> bool:
        opts_out = self.preflight.skips("SystemVerification") and self.kubelet_setting(name, "failCgroupV1") is False
        return catalog.numbers(self.kubernetes_version) >= (1, 35) and not opts_out

    def port_of(self, name: str) -> int:
        return self.nodes[name].port or self.ssh.port

    def user_of(self, name: str) -> str:
        return self.nodes[name].ssh.user or self.ssh.user

    def uses_bastion(self, name: str) -> bool:
        return self.ssh.bastion is not None and self.nodes[name].ssh.use_bastion

    @property
    def tunnels(self) -> bool:
        asked = self.api_endpoint.tunnel
        return self.uses_bastion(self.first) if asked is None else asked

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
