"""The keys under `network`, `apiEndpoint`, `kubeProxy` and `proxy`."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal

from pydantic import Field

from . import values as v
from .raw_settings import KIND, RawSettings, without
from .section import Section

API_PORT = 6443
Subnet = IPv4Network | IPv6Network


class Network(Section):
    cni: Literal["calico", "cilium", "flannel", "kube-router", "none"] = "calico"
    """The pod network; its settings are under `addons`. With `none`, `up` does not wait for Ready nodes."""
    pod_subnet: v.Subnets = "10.244.0.0/16"
    """The addresses of pods: IPv4, IPv6, or for dual stack a list of one of each, the primary family first."""
    service_subnet: v.Subnets = "10.96.0.0/12"
    """The addresses of Services, in the same families: a /12 to a /28, or in IPv6 a /108 to a /124."""
    node_prefix: Annotated[v.WholeNumber, Field(ge=16, le=28)] = 24
    """The size of each node's part of `podSubnet`."""
    node_prefix_v6: Annotated[v.WholeNumber, Field(ge=48, le=124)] = 64
    """The size of each node's part of an IPv6 `podSubnet`."""
    dns_domain: v.DnsName = "cluster.local"
    """The domain of Services' names."""
    dns_address: v.NodeIp | None = None
    """The address of CoreDNS's Service, in a cluster that was [taken over](takeover.md). Default: the tenth."""
    core_dns: Literal["kept"] | None = None
    """With `kept`, CoreDNS stays as another tool made it. Remove the key to [hand it over](takeover.md#coredns)."""
    upstream_dns: Annotated[list[v.NodeIpOrLinkLocal], Field(max_length=3)] = []
    """The servers that CoreDNS asks for all other names. Default: each host's own, without any that would loop."""

    @property
    def pod_subnets(self) -> dict[int, Subnet]:
        """The subnets by IP version, the primary one first."""
        return _by_version(self.pod_subnet)

    @property
    def service_subnets(self) -> dict[int, Subnet]:
        return _by_version(self.service_subnet)

    @property
    def node_prefixes(self) -> dict[int, int]:
        return {version: self.node_prefix if version == 4 else self.node_prefix_v6 for version in self.pod_subnets}

    @property
    def dns_ip(self) -> str:
        return self.dns_address or self.kubeadms_dns_ip

    @property
    def kubeadms_dns_ip(self) -> str:
        return str(next(iter(self.service_subnets.values()))[10])


def _by_version(text: str) -> dict[int, Subnet]:
    return {subnet.version: subnet for subnet in map(ip_network, text.split(","))}


class ApiEndpoint(Section):
    mode: Literal["local", "external", "kube-vip"] = "local"
    """How nodes reach the API: through a load balancer on each node, through yours, or at a floating address."""
    address: v.Address | None = None
    """Your load balancer's address; or, for `kube-vip`, a free IP address in the control planes' subnet."""
    port: v.Port = API_PORT
    """Your load balancer's port."""
    local_port: v.Port | None = None
    """A second port on 127.0.0.1 for each worker's load balancer. Kubespray's pod networks call 6443 there."""
    extra_sans: list[v.CertificateName] = []
    """More names and addresses for the API server's certificate."""
    tunnel: bool | None = None
    """Whether Pulumi reaches the API through SSH to the first control plane. Default: if that needs the bastion."""
    tunnel_port: v.Port | None = None
    """The tunnel's port on 127.0.0.1. Default: one from 20000 to 29999 that follows from the stack's name."""


class KubeProxy(Section):
    mode: Literal["iptables", "nftables", "ipvs", "none"] = "iptables"
    """nftables needs Linux 5.13 or later. ipvs is deprecated from Kubernetes 1.35. `none` cannot change later."""
    config: Annotated[RawSettings, without(*KIND, ("mode",), ("clusterCIDR",))] = {}
    """Fields of KubeProxyConfiguration; an unknown one is refused."""


class Proxy(Section):
    http: v.ProxyUrl | None = None
    """The proxy for http:// URLs."""
    https: v.ProxyUrl | None = None
    """The proxy for https:// URLs. Default: `http`."""
    username: v.Line | None = None
    """The login, with its password in the secret `proxyPassword`."""
    no_proxy: list[v.NoProxy] = []
    """Names, `.domains`, addresses and subnets to reach directly, besides the cluster's own."""
