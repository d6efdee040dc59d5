"""The arguments of Cluster. Made from the models: UPDATE_GOLDEN=1 ./dev test --quick"""

# fmt: off
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

from pulumi import Input


class NodeSecretsArgs(TypedDict, total=False):
    ssh_private_key: Input[str]
    ssh_private_key_password: Input[str]
    ssh_password: Input[str]
    sudo_password: Input[str]


class NodeSshArgs(TypedDict, total=False):
    user: str | None
    """This node's login name. Default: `ssh.user`."""
    private_key_file: str | None
    """This node's private key, in place of the cluster's."""
    host_key: Input[str] | None
    """This node's public host key. It replaces the entry in known_hosts and the pinned key."""
    use_bastion: bool
    """If false, Slipway connects to this node directly."""


class KubeletArgs(TypedDict, total=False):
    config: Mapping[str, Any]
    """Fields of KubeletConfiguration; an unknown one is refused. Swap is turned off unless `failSwapOn` is false."""
    extra_args: Mapping[str, str | int | bool | Sequence[str | int | bool]]
    """Flags by name, without `--`, for what `config` has no field for."""


class ContainerdArgs(TypedDict, total=False):
    config: Mapping[str, Any]
    """Settings that are merged into containerd's config.toml, which has version 3."""


class RuntimeClassArgs(TypedDict, total=False):
    handler: Required[str]
    """`crun`, `runsc` for gVisor, or the name of a runtime in your `containerd.config`."""


class PackagesArgs(TypedDict, total=False):
    apt: Sequence[str] | None
    """The packages for Debian and Ubuntu."""
    dnf: Sequence[str] | None
    """The packages for the RHEL family."""
    zypper: Sequence[str] | None
    """The packages for openSUSE."""


class HostFileArgs(TypedDict, total=False):
    source: str | None
    """A file of at most 1 MiB, relative to the project."""
    content: Input[str] | None
    """The text itself, in place of `source`. It may be a Pulumi secret."""
    mode: str
    """The mode, in quotes. For a secret `content` the default is `0600`. The owner is root."""


class DataDirectoriesArgs(TypedDict, total=False):
    containerd: str | None
    """The directory for images and containers."""
    etcd: str | None
    """The directory for etcd's data. Only a node that runs etcd uses it."""
    kubelet: str | None
    """The directory for the kubelet's files and for `emptyDir` volumes."""


class NodeHostsArgs(TypedDict, total=False):
    sysctls: Mapping[str, str | int]
    """More kernel settings. Removing a setting here restores the value that it had before."""
    packages: Sequence[str] | PackagesArgs
    """Packages to install: a list, or a list for each package manager. They are never upgraded or removed."""
    files: Mapping[str, HostFileArgs]
    """Files to write, by their path on the host. Removing one here restores what the host had."""
    kernel_modules: Sequence[str]
    """Kernel modules to load, now and at each boot."""
    open_ports: Sequence[str]
    """More ports to open in firewalld, such as `9100/tcp`."""
    data_dirs: DataDirectoriesArgs
    """Directories on disks of their own. They cannot change once the node has joined."""


class NodeArgs(TypedDict, total=False):
    role: Literal["control-plane", "worker", "etcd"]
    """The node's role, unless its pool has one. A host of the role `etcd` runs only etcd, and is no Node."""
    etcd: bool | None
    """Whether it is a [member of etcd](etcd.md). Default: the etcd hosts are, or else the control planes."""
    port: Input[int] | None
    """The SSH port. Default: `ssh.port`."""
    ssh: NodeSshArgs
    """How the login differs from `ssh`."""
    labels: Mapping[str, str]
    """Labels of the Node object. Removing a label here removes it from the Node."""
    annotations: Mapping[str, str]
    """Annotations of the Node object. Removing one here removes it from the Node."""
    taints: Sequence[str]
    """Taints, as `key=value:Effect` or `key:Effect`. Removing a taint here removes it from the Node."""
    schedulable: bool | None
    """Whether a control plane runs ordinary pods. Default: only if the stack has no worker."""
    kubelet: KubeletArgs
    """Kubelet settings, merged over the cluster's `kubelet`."""
    containerd: ContainerdArgs
    """Settings of containerd, merged over the cluster's `containerd`."""
    runtime_classes: Mapping[str, RuntimeClassArgs]
    """[Runtimes](settings.md#add-a-runtime) for only this node or pool. Their pods are scheduled here."""
    hosts: NodeHostsArgs
    """Settings of the host, merged over the cluster's `hosts`. Packages, modules and ports add up."""
    reboot: int
    """Increment it to drain and reboot only this node or pool."""
    reconcile: int
    """Increment it to fix drift only on this node or pool."""
    address: Required[Input[str]]
    """The host name or IP address that SSH connects to."""
    ip: Input[str] | Sequence[Input[str]] | None
    """The node's address in the cluster; for dual stack, a list of two. Default: `address`, if that is an IP."""
    pool: str | None
    """The entry of `nodePools` whose settings the node has, beneath its own."""
    instance_id: Input[str] | None
    """Any string. A new value says that the machine was rebuilt: the node is force-removed and joins again."""
    offline: bool
    """The host is down for now. Slipway skips it and refuses upgrades. It catches up once this is false."""
    lost: bool
    """The host will not return, so it is force-removed. Run one `up` with this before you delete the entry."""


class NodePoolArgs(TypedDict, total=False):
    role: Literal["control-plane", "worker", "etcd"] | None
    """The role of the pool's nodes."""
    etcd: bool | None
    """Whether it is a [member of etcd](etcd.md). Default: the etcd hosts are, or else the control planes."""
    port: int | None
    """The SSH port. Default: `ssh.port`."""
    ssh: NodeSshArgs
    """How the login differs from `ssh`."""
    labels: Mapping[str, str]
    """Labels of the Node object. Removing a label here removes it from the Node."""
    annotations: Mapping[str, str]
    """Annotations of the Node object. Removing one here removes it from the Node."""
    taints: Sequence[str]
    """Taints, as `key=value:Effect` or `key:Effect`. Removing a taint here removes it from the Node."""
    schedulable: bool | None
    """Whether a control plane runs ordinary pods. Default: only if the stack has no worker."""
    kubelet: KubeletArgs
    """Kubelet settings, merged over the cluster's `kubelet`."""
    containerd: ContainerdArgs
    """Settings of containerd, merged over the cluster's `containerd`."""
    runtime_classes: Mapping[str, RuntimeClassArgs]
    """[Runtimes](settings.md#add-a-runtime) for only this node or pool. Their pods are scheduled here."""
    hosts: NodeHostsArgs
    """Settings of the host, merged over the cluster's `hosts`. Packages, modules and ports add up."""
    reboot: int
    """Increment it to drain and reboot only this node or pool."""
    reconcile: int
    """Increment it to fix drift only on this node or pool."""


class BastionArgs(TypedDict, total=False):
    address: Required[Input[str]]
    """The bastion's host name or IP address."""
    port: int
    """The bastion's SSH port."""
    user: str | None
    """The login on the bastion. It needs TCP forwarding, but no sudo and no shell. Default: `ssh.user`."""
    private_key_file: str | None
    """The key for the bastion. Default: the bastion's secrets, else the key of `ssh`, else the SSH agent."""
    host_key: Input[str] | None
    """The bastion's public host key. Default: the key is found as for any other host."""


class SshArgs(TypedDict, total=False):
    user: str
    """The login name. A user other than root needs sudo."""
    port: int
    """The SSH port of nodes that have no `port`."""
    private_key_file: str | None
    """A private key, relative to the project. Default: the SSH secrets below, or the SSH agent."""
    host_key_checking: Literal["accept-new", "strict"]
    """A host that known_hosts does not list is pinned on first contact (`accept-new`) or refused (`strict`)."""
    known_hosts_file: str
    """Slipway reads this file and `/etc/ssh/ssh_known_hosts` when it first connects. It writes to neither."""
    bastion: BastionArgs | None
    """A jump host through which the nodes are reached."""


class HostsArgs(TypedDict, total=False):
    sysctls: Mapping[str, str | int]
    """More kernel settings. Removing a setting here restores the value that it had before."""
    packages: Sequence[str] | PackagesArgs
    """Packages to install: a list, or a list for each package manager. They are never upgraded or removed."""
    files: Mapping[str, HostFileArgs]
    """Files to write, by their path on the host. Removing one here restores what the host had."""
    kernel_modules: Sequence[str]
    """Kernel modules to load, now and at each boot."""
    open_ports: Sequence[str]
    """More ports to open in firewalld, such as `9100/tcp`."""
    data_dirs: DataDirectoriesArgs
    """Directories on disks of their own. They cannot change once the node has joined."""
    firewalld: bool
    """Whether the cluster's ports are opened on a host that runs firewalld when it joins."""


class NetworkArgs(TypedDict, total=False):
    cni: Literal["calico", "cilium", "flannel", "kube-router", "none"]
    """The pod network; its settings are under `addons`. With `none`, `up` does not wait for Ready nodes."""
    pod_subnet: str | Sequence[str]
    """The addresses of pods: IPv4, IPv6, or for dual stack a list of one of each, the primary family first."""
    service_subnet: str | Sequence[str]
    """The addresses of Services, in the same families: a /12 to a /28, or in IPv6 a /108 to a /124."""
    node_prefix: int
    """The size of each node's part of `podSubnet`."""
    node_prefix_v6: int
    """The size of each node's part of an IPv6 `podSubnet`."""
    dns_domain: str
    """The domain of Services' names."""
    dns_address: str | None
    """The address of CoreDNS's Service, in a cluster that was [taken over](takeover.md). Default: the tenth."""
    core_dns: Literal["kept"] | None
    """With `kept`, CoreDNS stays as another tool made it. Remove the key to [hand it over](takeover.md#coredns)."""
    upstream_dns: Sequence[str]
    """The servers that CoreDNS asks for all other names. Default: each host's own, without any that would loop."""


class ApiEndpointArgs(TypedDict, total=False):
    mode: Literal["local", "external", "kube-vip"]
    """How nodes reach the API: through a load balancer on each node, through yours, or at a floating address."""
    address: Input[str] | None
    """Your load balancer's address; or, for `kube-vip`, a free IP address in the control planes' subnet."""
    port: int
    """Your load balancer's port."""
    local_port: int | None
    """A second port on 127.0.0.1 for each worker's load balancer. Kubespray's pod networks call 6443 there."""
    extra_sans: Sequence[Input[str]]
    """More names and addresses for the API server's certificate."""
    tunnel: bool | None
    """Whether Pulumi reaches the API through SSH to the first control plane. Default: if that needs the bastion."""
    tunnel_port: int | None
    """The tunnel's port on 127.0.0.1. Default: one from 20000 to 29999 that follows from the stack's name."""


class ResourcesArgs(TypedDict, total=False):
    requests: Mapping[str, str | int]
    """What each pod asks for. kubeadm's are 100m of a CPU and 70Mi of memory."""
    limits: Mapping[str, str | int]
    """What each pod may use. kubeadm's limit is 170Mi of memory."""


class CoreDnsArgs(TypedDict, total=False):
    replicas: int | None
    """The number of pods. Default: 2, or whatever an autoscaler sets."""
    resources: ResourcesArgs
    """The pods' CPU and memory."""
    zones: Mapping[str, Sequence[str]]
    """By DNS zone, the servers that are asked for its names."""


class ProxyArgs(TypedDict, total=False):
    http: str | None
    """The proxy for http:// URLs."""
    https: str | None
    """The proxy for https:// URLs. Default: `http`."""
    username: str | None
    """The login, with its password in the secret `proxyPassword`."""
    no_proxy: Sequence[str]
    """Names, `.domains`, addresses and subnets to reach directly, besides the cluster's own."""


class AuditLogArgs(TypedDict, total=False):
    rules: Sequence[Mapping[str, Any]]
    """The rules of an audit Policy, in place of Slipway's."""
    max_age: int
    """Days to keep old files."""
    max_backups: int
    """How many old files to keep."""
    max_size: int
    """The size of each file, in megabytes."""


class OidcArgs(TypedDict, total=False):
    issuer_url: Required[str]
    """The issuer, exactly as in the tokens' `iss`."""
    client_id: Required[str]
    """The audience that tokens must have."""
    username_claim: str | None
    """The claim that holds the user's name. Default: `sub`."""
    username_prefix: str | None
    """The prefix of user names; `-` for none. Default: the issuer and `#`, unless the claim is `email`."""
    groups_claim: str | None
    """The claim that holds the groups. Without it, users have no groups."""
    groups_prefix: str | None
    """The prefix of group names."""
    ca: str | None
    """The issuer's CA, as PEM text, if it is a private one."""


class PodSecurityArgs(TypedDict, total=False):
    enforce: Literal["privileged", "baseline", "restricted"]
    """Pods beyond this level are refused."""
    audit: Literal["privileged", "baseline", "restricted"] | None
    """Pods beyond this level are noted in the audit log. Default: `enforce`."""
    warn: Literal["privileged", "baseline", "restricted"] | None
    """Pods beyond this level get a warning. Default: `enforce`."""
    exempt_namespaces: Sequence[str]
    """Namespaces that are exempt, besides `kube-system` and `local-path-storage`."""


class SecurityArgs(TypedDict, total=False):
    encrypt_secrets: bool
    """Whether Secrets are encrypted in etcd. Your own `encryption-provider-config` takes its place."""
    encryption_key: int
    """Increment it to rotate the key."""
    audit: bool
    """Whether each API server writes an audit log. Your own `audit-policy-file` takes the place of its policy."""
    audit_log: AuditLogArgs
    """What is logged, and for how long."""
    disable_profiling: bool
    """Whether the profiling endpoints of the control plane and the kubelets are off."""
    kubelet_certificates: bool
    """Whether the cluster's CA signs the kubelets' serving certificates. Not with `cloudProvider`."""
    restrict_anonymous: bool
    """Refuses requests with no credentials, but for health checks and joins. Use it for `anonymous-auth=false`."""
    oidc: OidcArgs | None
    """Lets users log in with tokens of an OpenID Connect provider."""
    pod_security: PodSecurityArgs | None
    """Pod Security levels for namespaces that have no labels of their own."""


class PatchArgs(TypedDict, total=False):
    kind: Required[str]
    """The kind of the objects to change. A patch that matches nothing is refused."""
    name: str | None
    """If set, only the object of this name is changed."""
    merge: Mapping[str, Any] | None
    """Fields to merge in. `null` removes a field. Lists of named items merge by name; others are replaced."""
    json_patch: Sequence[Mapping[str, Any]] | None
    """RFC 6902 operations, in place of `merge`."""


class GatewayApiArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    channel: Literal["standard", "experimental"]
    """The release channel. A cluster can go from standard to experimental, but not back."""
    safe_upgrades: bool
    """Whether to install the admission policy of 1.5 and later that guards these CRDs."""


class CalicoArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    encapsulation: Literal["vxlan", "ipip", "bgp"]
    """`bgp` routes with no tunnel, so the nodes must share a subnet or peer with your routers."""
    mtu: int | None
    """The MTU of pods' interfaces. Default: Calico detects it from Ethernet and wireless links, not from tunnels."""
    typha: bool | None
    """Whether Typha watches the API server for all nodes. Default: as installed; for a new cluster, above 50 nodes."""


class CiliumArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    kube_proxy_replacement: bool
    """Cilium serves Services, and kube-proxy is not installed."""
    gateway_api: bool
    """Cilium serves Gateways. Needs `kubeProxyReplacement` and `addons.gatewayApi`."""
    values: Mapping[str, Any]
    """Values for Cilium's Helm chart."""


class FlannelArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class KubeRouterArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class NodeLocalDnsArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class PrometheusCrdsArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class CsiSnapshotsArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: Mapping[str, str]
    """The checksums by file name, because this addon has several files."""


class MetricsServerArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    verify_kubelets: bool | None
    """Whether to verify the kubelets' certificates. Default: true if the cluster's CA signs them."""


class LocalPathArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    path: str
    """The directory on each node that holds the volumes. `destroy` keeps it."""
    default_class: bool
    """Whether `local-path` is the default StorageClass."""


class CertManagerArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class PoolArgs(TypedDict, total=False):
    addresses: Required[Sequence[str]]
    """Subnets, or ranges as `FIRST-LAST`."""
    protocol: Literal["l2", "bgp"]
    """How the addresses are announced."""
    auto_assign: bool
    """If false, a Service gets one of these addresses only by asking for it."""


class PeerArgs(TypedDict, total=False):
    address: Required[str]
    """The router's IP address."""
    asn: Required[int]
    """The router's AS number."""
    local_asn: Required[int]
    """The cluster's AS number."""


class MetallbArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""
    pools: Mapping[str, PoolArgs]
    """Addresses for Services of type LoadBalancer."""
    peers: Mapping[str, PeerArgs]
    """BGP routers."""


class EnvoyGatewayArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class ArgoCdArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    version: str | None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: str | None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""


class AddonsArgs(TypedDict, total=False):
    gateway_api: GatewayApiArgs | None
    """The Gateway API's CRDs. They are installed before all other objects."""
    calico: CalicoArgs
    """Settings for `network.cni: calico`."""
    cilium: CiliumArgs
    """Settings for `network.cni: cilium`. Needs `helm` where Pulumi runs."""
    flannel: FlannelArgs
    """Settings for `network.cni: flannel`, which enforces no NetworkPolicy."""
    kube_router: KubeRouterArgs
    """Settings for `network.cni: kube-router`. It has no manifest, so no version needs a checksum."""
    node_local_dns: NodeLocalDnsArgs | None
    """A DNS cache on each node. It has no manifest, so no version needs a checksum."""
    prometheus_crds: PrometheusCrdsArgs | None
    """The Prometheus operator's CRDs, without the operator."""
    csi_snapshots: CsiSnapshotsArgs | None
    """Volume snapshots: the CRDs and their controller."""
    metrics_server: MetricsServerArgs | None
    """For `kubectl top` and autoscaling."""
    local_path: LocalPathArgs | None
    """Volumes in a directory of each node."""
    cert_manager: CertManagerArgs | None
    """Certificates for workloads."""
    metallb: MetallbArgs | None
    """Services of type LoadBalancer, on your own network."""
    envoy_gateway: EnvoyGatewayArgs | None
    """A Gateway controller. It needs `gatewayApi` for the Gateway API's CRDs."""
    argo_cd: ArgoCdArgs | None
    """GitOps, in the namespace `argocd`."""


class ManifestsArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    path: str | None
    """A file, or a directory of .yaml, .yml and .json files, relative to the project."""
    url: str | None
    """The URL of a file. It is fetched on the machine where Pulumi runs."""
    node_path: str | None
    """A file on the first control plane. Preview cannot see into it, and it takes no patches, registry or namespace."""
    sha256: str | None
    """The file's checksum. It is required with `url` and `nodePath`."""
    namespace: str | None
    """The namespace of objects that name none. It is created if no source defines it."""
    early: bool
    """Apply the objects with the pod network, before the nodes are Ready. A cloud controller needs this."""


class ChartArgs(TypedDict, total=False):
    enabled: bool
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool
    """Whether `up` waits for the workloads to be ready."""
    patches: Sequence[PatchArgs]
    """Changes to the objects, applied in order."""
    image_registry: str | None
    """A registry that replaces the registry of each image."""
    path: str | None
    """A chart's directory or .tgz, relative to the project."""
    repository: str | None
    """An https:// or oci:// repository."""
    chart: str | None
    """The chart's name in the repository."""
    version: str | None
    """The chart's exact version in the repository."""
    sha256: str | None
    """The checksum of the .tgz, if you want it checked."""
    release_name: str | None
    """What the templates see as the release's name. Default: the chart's name."""
    namespace: str
    """The chart's namespace. It is created if no source defines it."""
    values_files: Sequence[str]
    """Files of values, relative to the project. Later ones win."""
    values: Mapping[str, Any]
    """Values, which win over the files. Any of them may be a Pulumi secret."""
    api_versions: Sequence[str]
    """APIs that the chart may assume, as `group/version` or `group/version/Kind`. It already sees the CRDs of `addons`
and `manifests`, and Kubernetes' own kinds, except those that are newer than 1.34."""
    early: bool
    """Apply the chart with the pod network, before the nodes are Ready. A cloud controller needs this."""
    release: bool
    """Install with Helm, for a chart with hooks or generated passwords. A release takes no patches or registry."""


class KubernetesSecretArgs(TypedDict, total=False):
    data: Required[Mapping[str, Input[str]]]
    """The entries, not in base64. Set each with `pulumi config set --secret --path secrets.NAME.data.KEY`."""
    namespace: str
    """The Secret's namespace. It is created if no source defines it."""
    name: str | None
    """The Secret's name. Default: the name of this entry."""
    type: str
    """The Secret's type, such as `kubernetes.io/tls`."""
    labels: Mapping[str, str]
    """The Secret's labels."""


class VolumeArgs(TypedDict, total=False):
    host_path: Required[str]
    """A file or directory that you have put on every control plane."""
    mount_path: str | None
    """The path inside the container. Default: `hostPath`."""
    read_only: bool
    """Set it to false for a directory of logs."""
    path_type: Literal["File", "Directory", "DirectoryOrCreate", "FileOrCreate", "Socket"] | None
    """The type that the kubelet requires the path to have."""


class FileContentArgs(TypedDict, total=False):
    source: str | None
    """A file of at most 1 MiB, relative to the project."""
    content: Input[str] | None
    """The text itself, in place of `source`. It may be a Pulumi secret."""


class ApiServerArgs(TypedDict, total=False):
    extra_args: Mapping[str, str | int | bool | Sequence[str | int | bool]]
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: Mapping[str, str]
    """Environment variables. They are not secret."""
    extra_volumes: Mapping[str, VolumeArgs]
    """Paths of the host that the component's flags need."""
    files: Mapping[str, FileContentArgs]
    """By the flag that names it, a file to put on every control plane. A new content restarts the component."""


class ControllerManagerArgs(TypedDict, total=False):
    extra_args: Mapping[str, str | int | bool | Sequence[str | int | bool]]
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: Mapping[str, str]
    """Environment variables. They are not secret."""
    extra_volumes: Mapping[str, VolumeArgs]
    """Paths of the host that the component's flags need."""
    files: Mapping[str, FileContentArgs]
    """By the flag that names it, a file to put on every control plane. A new content restarts the component."""


class SchedulerArgs(TypedDict, total=False):
    extra_args: Mapping[str, str | int | bool | Sequence[str | int | bool]]
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: Mapping[str, str]
    """Environment variables. They are not secret."""
    extra_volumes: Mapping[str, VolumeArgs]
    """Paths of the host that the component's flags need."""
    files: Mapping[str, FileContentArgs]
    """By the flag that names it, a file to put on every control plane. A new content restarts the component."""


class EtcdArgs(TypedDict, total=False):
    extra_args: Mapping[str, str | int | bool | Sequence[str | int | bool]]
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: Mapping[str, str]
    """Environment variables. They are not secret."""
    files: Mapping[str, FileContentArgs]
    """By the flag that names it, a file to put on every etcd member. A new content restarts etcd."""


class KubeProxyArgs(TypedDict, total=False):
    mode: Literal["iptables", "nftables", "ipvs", "none"]
    """nftables needs Linux 5.13 or later. ipvs is deprecated from Kubernetes 1.35. `none` cannot change later."""
    config: Mapping[str, Any]
    """Fields of KubeProxyConfiguration; an unknown one is refused."""


class ChecksumsArgs(TypedDict, total=False):
    sha256: Mapping[str, str]
    """The checksums by architecture. They are required for a version outside the catalog."""


class ArtifactArgs(TypedDict, total=False):
    sha256: Mapping[str, str]
    """The checksums by architecture. They are required for a version outside the catalog."""
    version: str | None
    """The version. Default: the one that the catalog pairs with the Kubernetes minor."""


class RuntimeArtifactArgs(TypedDict, total=False):
    sha256: Mapping[str, str]
    """The checksums by architecture. They are required for a version outside the catalog."""
    version: str | None
    """The release. Default: the catalog's."""


class ArtifactsArgs(TypedDict, total=False):
    kubernetes: Mapping[str, Mapping[str, ChecksumsArgs]]
    """Checksums by version and binary, for your own builds or a patch release newer than the catalog."""
    containerd: ArtifactArgs
    """The container runtime, 2.0 or later."""
    runc: ArtifactArgs
    """The OCI runtime."""
    cni_plugins: ArtifactArgs
    """The reference CNI plugins."""
    crictl: ArtifactArgs
    """The CRI client."""
    crun: RuntimeArtifactArgs
    """The runtime of the handler `crun`."""
    runsc: RuntimeArtifactArgs
    """gVisor, the runtime of the handler `runsc`."""
    runsc_shim: RuntimeArtifactArgs
    """gVisor's shim for containerd."""


class ImagesArgs(TypedDict, total=False):
    haproxy: str
    """Each node's API load balancer."""
    kube_vip: str
    """The image for `apiEndpoint.mode: kube-vip`, 0.9 or later."""


class RegistryMirrorArgs(TypedDict, total=False):
    url: Required[str]
    """The mirror, which is tried before the registry. A URL whose path starts with `/v2/` is used as it is."""
    username: str | None
    """The login, with its password in `registryPasswords`. Both are sent as HTTP Basic."""


class MirrorArgs(TypedDict, total=False):
    files: str | None
    """Nodes fetch `https://HOST/PATH` from this URL's `/HOST/PATH`. Checksums still apply."""
    manifests: str | None
    """A directory or URL with the same layout. Manifests and charts are read from it where Pulumi runs."""
    registries: Mapping[str, RegistryMirrorArgs]
    """Mirrors of image registries, such as `registry.k8s.io` and `docker.io`."""
    ca: str | None
    """Private CAs to trust for all of these, as PEM text."""


class RegistryArgs(TypedDict, total=False):
    username: str | None
    """The login, with its password or token in `registryPasswords`."""
    ca: str | None
    """Private CAs to trust for it, as PEM text."""


class PreflightArgs(TypedDict, total=False):
    skip: Sequence[str]
    """[Checks](hosts.md#preflight) to skip, by the names in their messages. kubeadm's checks count too."""


class BackupArgs(TypedDict, total=False):
    enabled: bool
    """Whether each control plane takes backups from a timer."""
    schedule: Literal["hourly", "daily", "weekly"]
    """How often a backup is taken."""
    keep: int
    """How many scheduled backups stay on each control plane. As many pre-upgrade backups stay too."""
    folder: str
    """The directory that holds the backups. `destroy` keeps it."""
    copy_command: str | None
    """A bash command that copies each backup off the host. It runs as root, with the file in `$1`."""
    encrypt_to: str | None
    """A public RSA key, relative to the project. Each backup that leaves a host is encrypted to it, with `openssl`."""


class CertificatesArgs(TypedDict, total=False):
    auto_renew: bool
    """Whether each control plane renews kubeadm's certificates from a timer, about four months before they expire."""
    authority: int
    """Increment it to [replace the CAs](authorities.md) and the service-account key. The old ones stay trusted."""
    trust_from: int
    """The oldest authority that is still trusted. Increasing it restarts the pods that hold an older token or CA."""


class RolloutArgs(TypedDict, total=False):
    only: Sequence[str] | None
    """The nodes and pools to update. All others stay as they are, and pending."""


class HookArgs(TypedDict, total=False):
    command: Required[str]
    """Bash commands. If they begin with `./`, that file is in the project, and is sent along to a node."""
    run_on: Literal["local", "node"]
    """Where it runs: in the project's directory with `KUBECONFIG` set, or as root on the node."""
    timeout: int
    """The seconds after which it is killed, and counts as failed."""


class HooksArgs(TypedDict, total=False):
    before_drain: HookArgs | None
    """Runs before a node is drained for an upgrade or a reboot."""
    after_drain: HookArgs | None
    """Runs after that drain, before the node is changed or rebooted."""
    before_uncordon: HookArgs | None
    """Runs when the node is healthy again, before it takes pods."""
    after_join: HookArgs | None
    """Runs once for a new node, when it is Ready."""
    before_remove: HookArgs | None
    """Runs before a node whose entry was deleted is drained. It does not run for a `lost` node."""


class TimeoutsArgs(TypedDict, total=False):
    connect: int
    """The wait for a host's SSH server during the host key scan, and then for its first login."""
    download: int
    """The limit for each download of a file or an image."""
    packages: int
    """The wait for a busy package manager, and then the limit for installing `hosts.packages`."""
    kubeadm: int
    """The limit for each wait in an init, a join or a rolling update."""
    drain: int
    """The wait for the pods of one node to leave it."""
    reboot: int
    """The wait for a host to come back from a reboot."""
    ready: int
    """The wait for one more node or network pod to be Ready, for DNS to answer, and for each workload of an addon."""


class ClusterArgs(TypedDict, total=False):
    kubernetes_version: Required[str]
    """The version, as x.y.z; a leading `v` is accepted. It never changes by itself."""
    cluster_name: str | None
    """kubeadm's name for the cluster, which the controller manager is given. Default: `kubernetes`."""
    first_control_plane: str | None
    """The node that bootstraps the cluster and through which it is managed. Required with several."""
    nodes: Required[Mapping[str, NodeArgs]]
    """The hosts, by node name. Their order does not matter."""
    node_pools: Mapping[str, NodePoolArgs]
    """Settings that several nodes share. A node names its pool with `pool`."""
    ssh: SshArgs
    """How to log in."""
    hosts: HostsArgs
    """Settings of the [hosts](hosts.md) themselves."""
    network: NetworkArgs
    """The cluster's networks."""
    api_endpoint: ApiEndpointArgs
    """The API server's address."""
    coredns: CoreDnsArgs
    """Settings of CoreDNS."""
    proxy: ProxyArgs
    """An HTTP proxy for the hosts' downloads and image pulls."""
    cloud_provider: Literal["external"] | None
    """Nodes wait for a cloud controller, which you bring under `manifests` or `charts` with `early: true`."""
    security: SecurityArgs
    """The [security](security.md) settings."""
    addons: AddonsArgs
    """The built-in addons. An addon that is named here is installed."""
    manifests: Mapping[str, ManifestsArgs]
    """Your own objects, from exactly one of `path`, `url` and `nodePath`. A name is only a label."""
    charts: Mapping[str, ChartArgs]
    """Helm charts, from `path` or from `repository`. A name is only a label."""
    secrets: Mapping[str, KubernetesSecretArgs]
    """Kubernetes Secrets, from Pulumi secrets."""
    api_server: ApiServerArgs
    """Settings of the API server."""
    controller_manager: ControllerManagerArgs
    """Settings of the controller manager."""
    scheduler: SchedulerArgs
    """Settings of the scheduler."""
    etcd: EtcdArgs
    """Settings of etcd."""
    feature_gates: Mapping[str, bool]
    """Feature gates for every Kubernetes component. A component's own value for a gate wins."""
    kubelet: KubeletArgs
    """Settings of every kubelet."""
    kube_proxy: KubeProxyArgs
    """Settings of kube-proxy."""
    containerd: ContainerdArgs
    """Settings of containerd."""
    runtime_classes: Mapping[str, RuntimeClassArgs]
    """Further [runtimes](settings.md#add-a-runtime) for every node, by the name of their RuntimeClass."""
    artifacts: ArtifactsArgs
    """Downloads that differ from the catalog."""
    images: ImagesArgs
    """Images that differ from the catalog."""
    mirror: MirrorArgs
    """Where to fetch from, in place of the internet."""
    registries: Mapping[str, RegistryArgs]
    """Logins and CAs by host, such as `ghcr.io`, for every node's image pulls and for chart repositories."""
    preflight: PreflightArgs
    """The checks made before a host is changed."""
    backup: BackupArgs
    """[Backups](backup.md) of etcd, the PKI and the encryption key."""
    certificates: CertificatesArgs
    """The certificates of the control planes and of etcd."""
    rollout: RolloutArgs
    """Which nodes an update reaches: see [canaries](upgrades.md#update-a-canary-first)."""
    hooks: HooksArgs
    """Your own [commands](hooks.md) around drains, joins and removals."""
    timeouts: TimeoutsArgs
    """Limits on waiting, in seconds."""
    crd_descriptions: bool
    """If false, CRDs are applied without descriptions. Runs are faster, and `kubectl explain` has no text."""
    protect: bool
    """Makes `pulumi destroy` fail before anything is removed. The hosts refuse too, whichever state asks them."""
    adopt: bool
    """Lets this state take a running cluster, [of another tool](takeover.md) or state. Meanwhile no host is reset."""
    reconcile: int
    """Increment it to fix drift on every node. Only what differs is restarted."""
    reboot: int
    """Increment it to drain and reboot every node, in the order of an upgrade."""
    max_unavailable: int | str
    """How many workers are changed at once: a number, or a percentage, which is rounded down to no less than one."""
    force_drain: Sequence[str]
    """Nodes whose unmanaged pods a drain may delete, and that may be removed with local volumes or while down."""
    recover_from: str | None
    """The one member of etcd that is left when the others are `lost`. etcd starts again from its data."""
    restore_from: str | None
    """A backup, relative to the project, from which a new stack bootstraps its cluster."""
    ssh_private_key: Input[str]
    ssh_private_key_password: Input[str]
    ssh_password: Input[str]
    sudo_password: Input[str]
    node_secrets: Mapping[str, NodeSecretsArgs]
    bastion_private_key: Input[str]
    bastion_private_key_password: Input[str]
    bastion_password: Input[str]
    proxy_password: Input[str]
    registry_passwords: Mapping[str, Input[str]]
