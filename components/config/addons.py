"""The keys under `addons`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator
from pydantic.alias_generators import to_camel

from .. import catalog
from . import values as v
from .applied import Applied
from .raw_settings import RawSettings
from .section import Section

_Asn = Annotated[v.WholeNumber, Field(ge=1, le=2**32 - 1)]


class Addon(Applied):
    #: The addon's name in the catalog.
    upstream: ClassVar[str]
    #: The namespace of its objects that name none.
    default_namespace: ClassVar[str | None] = None

    version: v.Version | None = None
    """The version. Default: the installed one; for a new addon, the one that `slipway versions` shows."""
    sha256: v.Sha256 | None = None
    """The checksum of the manifest or chart. It is required for a version outside the catalog."""

    @property
    def catalog_name(self) -> str:
        return self.upstream

    @property
    def resolved_version(self) -> str:
        return self.version or catalog.default_addon_version(self.catalog_name)

    def files(self) -> dict[str, str | None]:
        """Returns the checksum of each URL, or None where no checksum is known."""
        known = catalog.addon_files(self.catalog_name, self.resolved_version)
        return {url: self._given_checksum(url) or sha256 for url, sha256 in known.items()}

    def with_checksums(self, by_file: dict[str, str]) -> Self:
        return self.model_copy(update={"sha256": next(iter(by_file.values()))})

    @property
    def secret_values(self) -> dict[str, Any]:
        """The settings that may hold a password. Each is made secret wherever it appears in the addon's objects."""
        return {}

    def _given_checksum(self, url: str) -> str | None:
        return self.sha256


class GatewayApi(Addon):
    channel: Literal["standard", "experimental"] = "standard"
    """The release channel. A cluster can go from standard to experimental, but not back."""
    safe_upgrades: bool = True
    """Whether to install the admission policy of 1.5 and later that guards these CRDs."""

    @property
    def catalog_name(self) -> str:
        return f"gateway-api-{self.channel}"


class Calico(Addon):
    upstream = "calico"
    encapsulation: Literal["vxlan", "ipip", "bgp"] = "vxlan"
    """`bgp` routes with no tunnel, so the nodes must share a subnet or peer with your routers."""
    mtu: Annotated[v.WholeNumber, Field(ge=576, le=65535)] | None = None
    """The MTU of pods' interfaces. Default: Calico detects it from Ethernet and wireless links, not from tunnels."""
    typha: bool | None = None
    """Whether Typha watches the API server for all nodes. Default: as installed; for a new cluster, above 50 nodes."""


class Cilium(Addon):
    upstream = "cilium"
    default_namespace = "kube-system"
    kube_proxy_replacement: bool = False
    """Cilium serves Services, and kube-proxy is not installed."""
    gateway_api: bool = False
    """Cilium serves Gateways. Needs `kubeProxyReplacement` and `addons.gatewayApi`."""
    values: RawSettings = {}
    """Values for Cilium's Helm chart."""

    @property
    def secret_values(self) -> dict[str, Any]:
        return self.values


class Flannel(Addon):
    upstream = "flannel"


class KubeRouter(Addon):
    upstream = "kube-router"


class MetricsServer(Addon):
    upstream = "metrics-server"
    verify_kubelets: bool | None = None
    """Whether to verify the kubelets' certificates. Default: true if the cluster's CA signs them."""


class NodeLocalDns(Addon):
    upstream = "node-local-dns"

    def address_for(self, dns_ip: str) -> str:
        """The cache's own address on each node, in the family of CoreDNS's."""
        return "fd00:169:254:20::10" if ":" in dns_ip else "169.254.20.10"


class Pool(Section):
    addresses: Annotated[list[v.AddressRange], Field(min_length=1)]
    """Subnets, or ranges as `FIRST-LAST`."""
    protocol: Literal["l2", "bgp"] = "l2"
    """How the addresses are announced."""
    auto_assign: bool = True
    """If false, a Service gets one of these addresses only by asking for it."""


class Peer(Section):
    address: v.NodeIp
    """The router's IP address."""
    asn: _Asn
    """The router's AS number."""
    local_asn: _Asn
    """The cluster's AS number."""


class Metallb(Addon):
    upstream = "metallb"
    pools: dict[v.DnsLabel, Pool] = {}
    """Addresses for Services of type LoadBalancer."""
    peers: dict[v.DnsLabel, Peer] = {}
    """BGP routers."""


class LocalPath(Addon):
    upstream = "local-path"
    path: v.VolumePath = "/opt/local-path-provisioner"
    """The directory on each node that holds the volumes. `destroy` keeps it."""
    default_class: bool = False
    """Whether `local-path` is the default StorageClass."""


class CertManager(Addon):
    upstream = "cert-manager"


class EnvoyGateway(Addon):
    upstream = "envoy-gateway"


class ArgoCd(Addon):
    upstream = "argo-cd"
    default_namespace = "argocd"


class PrometheusCrds(Addon):
    upstream = "prometheus-crds"


class CsiSnapshots(Addon):
    upstream = "csi-snapshots"
    sha256: dict[v.Line, v.Sha256] = {}  # type: ignore[assignment]
    """The checksums by file name, because this addon has several files."""

    def with_checksums(self, by_file: dict[str, str]) -> Self:
        return self.model_copy(update={"sha256": by_file})

    def _given_checksum(self, url: str) -> str | None:
        return self.sha256.get(url.rsplit("/", 1)[1])


class Addons(Section):
    # Each field has a module of the same name in addons/. An addon may use the webhooks of those above it.
    gateway_api: GatewayApi | None = None
    """The Gateway API's CRDs. They are installed before all other objects."""
    calico: Calico = Calico()
    """Settings for `network.cni: calico`."""
    cilium: Cilium = Cilium()
    """Settings for `network.cni: cilium`. Needs `helm` where Pulumi runs."""
    flannel: Flannel = Flannel()
    """Settings for `network.cni: flannel`, which enforces no NetworkPolicy."""
    kube_router: KubeRouter = KubeRouter()
    """Settings for `network.cni: kube-router`. It has no manifest, so no version needs a checksum."""
    node_local_dns: NodeLocalDns | None = None
    """A DNS cache on each node. It has no manifest, so no version needs a checksum."""
    prometheus_crds: PrometheusCrds | None = None
    """The Prometheus operator's CRDs, without the operator."""
    csi_snapshots: CsiSnapshots | None = None
    """Volume snapshots: the CRDs and their controller."""
    metrics_server: MetricsServer | None = None
    """For `kubectl top` and autoscaling."""
    local_path: LocalPath | None = None
    """Volumes in a directory of each node."""
    cert_manager: CertManager | None = None
    """Certificates for workloads."""
    metallb: Metallb | None = None
    """Services of type LoadBalancer, on your own network."""
    envoy_gateway: EnvoyGateway | None = None
    """A Gateway controller. It needs `gatewayApi` for the Gateway API's CRDs."""
    argo_cd: ArgoCd | None = None
    """GitOps, in the namespace `argocd`."""

    @field_validator("*", mode="before")
    @classmethod
    def _is_not_empty(cls, value: object) -> object:
        if value is None or isinstance(value, bool):
            raise ValueError("does not say what is wanted. Write {enabled: true} or {enabled: false}.")
        return value

    def by_key(self) -> dict[str, Addon]:
        """Returns the addons that the stack file names, enabled or not, and every pod network."""
        return {to_camel(name): addon for name, addon in self if addon}


#: The key under `addons` of each value of `network.cni`.
CNI_KEYS = {"calico": "calico", "cilium": "cilium", "flannel": "flannel", "kube-router": "kubeRouter"}


def unused_networks(cni: str) -> set[str]:
    """Returns the keys under `addons` of every other pod network."""
    return {key for name, key in CNI_KEYS.items() if name != cni}
