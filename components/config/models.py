"""The top-level keys of the stack file. docs/configuration.md is generated from the docstrings of all models."""

from functools import cached_property
from typing import Any, Literal

from pydantic.alias_generators import to_snake

from .. import catalog
from ..documents import merged
from . import values as v
from .access import Ssh
from .addons import Addons
from .addresses import is_node_ip
from .artifacts import Artifacts, Images, Mirror, Registry, RuntimeArtifact
from .containerd import CRI_RUNTIME, Containerd
from .control_plane import ApiServer, Component, ControllerManager, Etcd, Scheduler
from .coredns import CoreDns
from .hosts import Hosts, NodeHosts
from .layers import layered_hosts
from .network import ApiEndpoint, KubeProxy, Network, Proxy
from .nodes import Kubelet, NodeConfig, NodePool
from .operations import Backup, Certificates, Preflight, Timeouts
from .own_sources import Chart, KubernetesSecret, Manifests
from .rollout import Hooks, Rollout
from .runtime_classes import HANDLERS, RuntimeClass, label_of
from .section import Section
from .security import Security
from .taints import CONTROL_PLANE_TAINT, Taint

MAX_NODES = 5000
#: The directory in which a control plane has the files that Slipway's own flags name.
API_FILES = "/etc/kubernetes/slipway"
ENCRYPTION_FILE = f"{API_FILES}/encryption.yaml"
#: The file in which the kubelet looks for logins to registries.
REGISTRY_LOGINS = "/var/lib/kubelet/config.json"

#: Top-level keys that must be set with `pulumi config set --secret`. They never enter a model.
SECRETS = {
    "sshPrivateKey": "The text of the SSH private key, in place of `ssh.privateKeyFile`.",
    "sshPrivateKeyPassword": "The passphrase of an encrypted key.",
    "sshPassword": "The SSH password.",
    "sudoPassword": "The password that sudo asks for.",
    "nodeSecrets": "By node, any of the four above. Set one with `--path nodeSecrets.w1.sudoPassword`.",
    "bastionPrivateKey": "The text of the bastion's key, in place of `ssh.bastion.privateKeyFile`.",
    "bastionPrivateKeyPassword": "The passphrase of the bastion's key.",
    "bastionPassword": "The bastion's SSH password.",
    "proxyPassword": "The password of `proxy.username`.",
    "registryPasswords": (
        """By key of `registries` or `mirror.registries`. Set one with `--path 'registryPasswords["docker.io"]'`."""
    ),
}
#: The meaning of the top-level key `include`, which is resolved before the model is made.
INCLUDE = "[Files](fleets.md#share-settings-between-environments) of the same keys, merged in order beneath this one."


class ClusterConfig(Section):
    kubernetes_version: v.KubernetesVersion
    """The version, as x.y.z; a leading `v` is accepted. It never changes by itself."""
    cluster_name: v.DnsName | None = None
    """kubeadm's name for the cluster, which the controller manager is given. Default: `kubernetes`."""
    first_control_plane: str | None = None
    """The node that bootstraps the cluster and through which it is managed. Required with several."""
    nodes: dict[v.NodeName, NodeConfig]
    """The hosts, by node name. Their order does not matter."""
    node_pools: dict[v.PoolName, NodePool] = {}
    """Settings that several nodes share. A node names its pool with `pool`."""
    ssh: Ssh = Ssh()
    """How to log in."""
    hosts: Hosts = Hosts()
    """Settings of the [hosts](hosts.md) themselves."""
    network: Network = Network()
    """The cluster's networks."""
    api_endpoint: ApiEndpoint = ApiEndpoint()
    """The API server's address."""
    coredns: CoreDns = CoreDns()
    """Settings of CoreDNS."""
    proxy: Proxy = Proxy()
    """An HTTP proxy for the hosts' downloads and image pulls."""
    cloud_provider: Literal["external"] | None = None
    """Nodes wait for a cloud controller, which you bring under `manifests` or `charts` with `early: true`."""
    security: Security = Security()
    """The [security](security.md) settings."""
    addons: Addons = Addons()
    """The built-in addons. An addon that is named here is installed."""
    manifests: dict[v.SourceName, Manifests] = {}
    """Your own objects, from exactly one of `path`, `url` and `nodePath`. A name is only a label."""
    charts: dict[v.SourceName, Chart] = {}
    """Helm charts, from `path` or from `repository`. A name is only a label."""
    secrets: dict[v.ObjectName, KubernetesSecret] = {}
    """Kubernetes Secrets, from Pulumi secrets."""
    api_server: ApiServer = ApiServer()
    """Settings of the API server."""
    controller_manager: ControllerManager = ControllerManager()
    """Settings of the controller manager."""
    scheduler: Scheduler = Scheduler()
    """Settings of the scheduler."""
    etcd: Etcd = Etcd()
    """Settings of etcd."""
    feature_gates: dict[v.GateName, bool] = {}
    """Feature gates for every Kubernetes component. A component's own value for a gate wins."""
    kubelet: Kubelet = Kubelet()
    """Settings of every kubelet."""
    kube_proxy: KubeProxy = KubeProxy()
    """Settings of kube-proxy."""
    containerd: Containerd = Containerd()
    """Settings of containerd."""
    runtime_classes: dict[v.DnsLabel, RuntimeClass] = {}
    """Further [runtimes](settings.md#add-a-runtime) for every node, by the name of their RuntimeClass."""
    artifacts: Artifacts = Artifacts()
    """Downloads that differ from the catalog."""
    images: Images = Images()
    """Images that differ from the catalog."""
    mirror: Mirror = Mirror()
    """Where to fetch from, in place of the internet."""
    registries: dict[v.Registry, Registry] = {}
    """Logins and CAs by host, such as `ghcr.io`, for every node's image pulls and for chart repositories."""
    preflight: Preflight = Preflight()
    """The checks made before a host is changed."""
    backup: Backup = Backup()
    """[Backups](backup.md) of etcd, the PKI and the encryption key."""
    certificates: Certificates = Certificates()
    """The certificates of the control planes and of etcd."""
    rollout: Rollout = Rollout()
    """Which nodes an update reaches: see [canaries](upgrades.md#update-a-canary-first)."""
    hooks: Hooks = Hooks()
    """Your own [commands](hooks.md) around drains, joins and removals."""
    timeouts: Timeouts = Timeouts()
    """Limits on waiting, in seconds."""
    crd_descriptions: bool = True
    """If false, CRDs are applied without descriptions. Runs are faster, and `kubectl explain` has no text."""
    protect: bool = False
    """Makes `pulumi destroy` fail before anything is removed. The hosts refuse too, whichever state asks them."""
    adopt: bool = False
    """Lets this state take a running cluster, [of another tool](takeover.md) or state. Meanwhile no host is reset."""
    reconcile: v.Counter = 0
    """Increment it to fix drift on every node. Only what differs is restarted."""
    reboot: v.Counter = 0
    """Increment it to drain and reboot every node, in the order of an upgrade."""
    max_unavailable: v.CountOrPercentage = "20%"
    """How many workers are changed at once: a number, or a percentage, which is rounded down to no less than one."""
    force_drain: list[v.NodeName] = []
    """Nodes whose unmanaged pods a drain may delete, and that may be removed with local volumes or while down."""
    recover_from: str | None = None
    """The one member of etcd that is left when the others are `lost`. etcd starts again from its data."""
    restore_from: v.Line | None = None
    """A backup, relative to the project, from which a new stack bootstraps its cluster."""

    @cached_property
    def lost(self) -> list[str]:
        """The nodes to force-remove. With no API server left there are none, and the stack can only be destroyed."""
        if all(node.lost for node in self.nodes.values() if node.runs_api_server):
            return []
        return sorted(name for name, node in self.nodes.items() if node.lost)

    @cached_property
    def online(self) -> list[str]:
        """The nodes that Slipway may connect to."""
        return sorted({name for name, node in self.nodes.items() if not node.offline} - set(self.lost))

    @cached_property
    def control_planes(self) -> list[str]:
        return sorted({name for name, node in self.nodes.items() if node.runs_api_server} - set(self.lost))

    @cached_property
    def workers(self) -> list[str]:
        return [name for name in self.kubernetes_nodes if not self.nodes[name].runs_api_server]

    @cached_property
    def kubernetes_nodes(self) -> list[str]:
        """All but the etcd hosts."""
        return sorted(name for name, node in self.nodes.items() if node.has_node_object)

    @cached_property
    def online_kubernetes_nodes(self) -> list[str]:
        return [name for name in self.online if self.nodes[name].has_node_object]

    @cached_property
    def etcd_members(self) -> list[str]:
        return sorted({name for name, node in self.nodes.items() if node.runs_etcd} - set(self.lost))

    @cached_property
    def has_separate_etcd(self) -> bool:
        """Whether etcd's members are other nodes than exactly the control planes."""
        return any(node.holds_separate_etcd_ca for node in self.nodes.values())

    @property
    def first(self) -> str:
        return self.first_control_plane or self.control_planes[0]

    @property
    def components(self) -> dict[str, Component | Etcd]:
        """The components of the control plane, by their keys in the stack file."""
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
        """Whether Secrets are encrypted with Slipway's key, and not with the user's own."""
        return self.security.encrypt_secrets and not self.api_server.encryption_file

    @property
    def encryption_file(self) -> str | None:
        return ENCRYPTION_FILE if self.encrypts else self.api_server.encryption_file

    @property
    def audits(self) -> bool:
        return self.security.audit and "audit-policy-file" not in self.api_server.extra_args

    @property
    def signs_kubelets(self) -> bool:
        """False with a cloud controller, which gives nodes addresses that the stack file cannot confirm."""
        is_refused = self.kubelet.config.get("serverTLSBootstrap") is False
        return self.security.kubelet_certificates and not self.cloud_provider and not is_refused

    @property
    def brings_cloud_controller(self) -> bool:
        sources: list[Manifests | Chart] = [*self.manifests.values(), *self.charts.values()]
        return any(source.early and source.enabled for source in sources)

    @property
    def dns_cache_ip(self) -> str | None:
        """The address for pods' DNS queries, if the node-local cache cannot take the address of CoreDNS."""
        addon = self.addons.node_local_dns
        # Even beside kube-proxy, Cilium translates a Service's address before the packet reaches the host.
        can_share = self.runs_kube_proxy and self.kube_proxy.mode != "ipvs" and self.network.cni != "cilium"
        if addon and addon.enabled and not can_share:
            return addon.address_for(self.network.dns_ip)
        return None

    def addresses_in_use(self) -> list[tuple[str, str]]:
        """Returns pairs of a description and an IP address."""
        found = [(f"the ip of {name}", ip) for name, node in sorted(self.nodes.items()) for ip in node.cluster_ips]
        found.append(("apiEndpoint.address", self.api_endpoint.address or ""))
        return [(what, ip) for what, ip in found if is_node_ip(ip)]

    @property
    def batch_size(self) -> int:
        count = int(self.max_unavailable.removesuffix("%"))
        if self.max_unavailable.endswith("%"):
            return max(1, count * len(self.workers) // 100)
        return count

    def local_port_of(self, name: str) -> int | None:
        """On a control plane, the API server itself has that port."""
        is_needed = self.has_load_balancer(name) and not self.nodes[name].runs_api_server
        return self.api_endpoint.local_port if is_needed else None

    def is_in_rollout(self, name: str) -> bool:
        only = self.rollout.only
        return only is None or name in only or self.nodes[name].pool in only

    def hosts_of(self, name: str) -> NodeHosts:
        return self._own_hosts.get(name, self.hosts)

    @cached_property
    def _own_hosts(self) -> dict[str, NodeHosts]:
        common = self.hosts.model_dump(by_alias=True, exclude_unset=True, exclude_none=True, exclude={"firewalld"})
        found = {}
        for name, node in self.nodes.items():
            if node.hosts.model_fields_set:
                own = node.hosts.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
                found[name] = NodeHosts.model_validate(layered_hosts(common, own))
        return found

    def data_directories_of(self, name: str) -> dict[str, str]:
        """Returns them by the program whose data they hold."""
        directories = self.hosts_of(name).data_dirs.model_dump(exclude_none=True)
        return {key: path for key, path in directories.items() if key != "etcd" or self.nodes[name].runs_etcd}

    def containerd_of(self, name: str) -> dict[str, Any]:
        runtimes = {handler: HANDLERS[handler].settings for handler in self.catalog_handlers_of(name)}
        ours = {"plugins": {CRI_RUNTIME: {"containerd": {"runtimes": runtimes}}}} if runtimes else {}
        return merged(ours, merged(self.containerd.config, self.nodes[name].containerd.config))

    def uses_apparmor(self, name: str) -> bool:
        match self.containerd_of(name):
            case {"plugins": {"io.containerd.cri.v1.runtime": {"disable_apparmor": True}}}:
                return False
        return True

    def own_runtimes_of(self, name: str) -> dict[str, Any]:
        """Returns the runtimes that the user's settings of containerd give a type."""
        found: Any = merged(self.containerd.config, self.nodes[name].containerd.config)
        for key in ("plugins", CRI_RUNTIME, "containerd", "runtimes"):
            found = found[key] if isinstance(found.get(key), dict) else {}
        return {handler: each for handler, each in found.items() if isinstance(each, dict) and "runtime_type" in each}

    def runtime_classes_of(self, name: str) -> dict[str, RuntimeClass]:
        node = self.nodes[name]
        return self.runtime_classes | node.runtime_classes if node.has_node_object else {}

    def catalog_handlers_of(self, name: str) -> list[str]:
        """Returns the handlers that Slipway installs on the node."""
        wanted = {each.handler for each in self.runtime_classes_of(name).values()} & HANDLERS.keys()
        return sorted(wanted - self.own_runtimes_of(name).keys()) if wanted else []

    @cached_property
    def runtime_artifacts(self) -> dict[str, RuntimeArtifact]:
        """By key under `artifacts`, those of the handlers that some node has."""
        handlers = sorted({handler for name in self.nodes for handler in self.catalog_handlers_of(name)})
        keys = [key for handler in handlers for key in HANDLERS[handler].binaries.values()]
        return {key: getattr(self.artifacts, to_snake(key)) for key in keys}

    def labels_of(self, name: str) -> dict[str, str]:
        node = self.nodes[name]
        return node.labels | {
            label_of(each): "true" for each in node.runtime_classes if each not in self.runtime_classes
        }

    def kubelet_flags_of(self, name: str) -> dict[str, list[str]]:
        """An empty list takes a flag of the cluster's away. An etcd host gets none, since they may need an API."""
        node = self.nodes[name]
        flags = (self.kubelet.extra_args if node.has_node_object else {}) | node.kubelet.extra_args
        return {flag: values for flag, values in sorted(flags.items()) if values}

    def kubelet_setting(self, name: str, key: str) -> object:
        return self.nodes[name].kubelet.config.get(key, self.kubelet.config.get(key))

    def needs_cgroup_v2(self, name: str) -> bool:
        opts_out = self.preflight.skips("SystemVerification") and self.kubelet_setting(name, "failCgroupV1") is False
        return catalog.numbers(self.kubernetes_version) >= (1, 35) and not opts_out

    def has_load_balancer(self, name: str) -> bool:
        return self.api_endpoint.mode == "local" and self.nodes[name].has_node_object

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

    def taints_of(self, name: str) -> list[Taint]:
        node = self.nodes[name]
        schedulable = not self.workers if node.schedulable is None else node.schedulable
        taints = {Taint.parse(text) for text in node.taints}
        if node.runs_api_server and not schedulable:
            taints.add(CONTROL_PLANE_TAINT)
        return sorted(taints)

    @cached_property
    def dns_nodes(self) -> list[str]:
        """The nodes whose taints CoreDNS tolerates."""
        return [name for name in self.kubernetes_nodes if all(taint.admits_dns for taint in self.taints_of(name))]
