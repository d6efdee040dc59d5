"""What a host's own system is told: its kernel, its firewall, its proxy and its resolver."""

import base64

import tomli_w

from ...config import ClusterConfig
from ...config.secrets import Secrets
from ...plan.proxy_password import proxy_login

_IPVS_MODULES = ["ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack"]
#: Beside IP-in-IP, where that is used. With `none`, the network's ports are the operator's to open.
_NETWORK_PORTS = {
    "calico": ["4789/udp", "179/tcp", "5473/tcp"],
    "cilium": ["8472/udp", "4240/tcp", "4244/tcp"],
    "flannel": ["8472/udp"],
    "kube-router": ["179/tcp"],
    "none": [],
}


def forwarding(config: ClusterConfig) -> list[str]:
    """The kernel settings that must be 1."""
    keys = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"]
    if 6 in config.network.pod_subnets:
        keys += ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    return keys


def sysctls(config: ClusterConfig) -> list[str]:
    values = dict.fromkeys(forwarding(config), "1") | dict(sorted(config.hosts.sysctls.items()))
    return [f"{key} = {value}" for key, value in values.items()]


def kernel_modules(config: ClusterConfig) -> list[str]:
    return _IPVS_MODULES if uses_ipvs(config) else []


def uses_ipvs(config: ClusterConfig) -> bool:
    return config.runs_kube_proxy and config.kube_proxy.mode == "ipvs"


def firewalld_files(config: ClusterConfig, name: str) -> dict[str, str]:
    """By path under /etc/firewalld. Pods are a zone that is trusted, and NetworkPolicy is what guards them."""
    if not config.hosts.firewalld:
        return {}
    cni, metallb = config.network.cni, config.addons.metallb
    ports = ["10250/tcp", "10256/tcp", "30000-32767/tcp", "30000-32767/udp", *_NETWORK_PORTS[cni]]
    if config.nodes[name].runs_api_server:
        ports.append("6443/tcp")
    if config.nodes[name].runs_etcd:
        ports.append("2379-2380/tcp")
    if metallb and metallb.enabled:
        ports += ["7946/tcp", "7946/udp"]
    opened = "".join('<port port="{}" protocol="{}"/>'.format(*port.split("/")) for port in ports)
    if cni == "kube-router" or (cni == "calico" and config.addons.calico.encapsulation == "ipip"):
        opened += '<protocol value="4"/>'
    sources = "".join(f'<source address="{subnet}"/>' for subnet in config.network.pod_subnets.values())
    policy = '<policy target="{}"><ingress-zone name="ANY"/><egress-zone name="{}"/>{}</policy>\n'
    return {
        "zones/slipway.xml": f'<zone target="ACCEPT">{sources}</zone>\n',
        "policies/slipway-host.xml": policy.format("CONTINUE", "HOST", opened),
        "policies/slipway-pods.xml": policy.format("ACCEPT", "slipway", ""),
    }


def proxy_variables(config: ClusterConfig, name: str) -> list[str]:
    """No other node is listed: nothing that gets these talks to one, and adding a node must change no other."""
    proxy, network = config.proxy, config.network
    https = proxy.https or proxy.http
    if not https:
        return []
    direct = [
        *("localhost", "127.0.0.1", "::1", ".svc", f".{network.dns_domain}"),
        *(network.pod_subnet, network.service_subnet, *config.nodes[name].cluster_ips),
        *filter(None, [config.api_endpoint.address]),
        *proxy.no_proxy,
    ]
    variables = {"http_proxy": proxy.http, "https_proxy": https, "no_proxy": ",".join(direct)}
    return [f"{case(key)}={value}" for key, value in variables.items() if value for case in (str.lower, str.upper)]


def secret_files(config: ClusterConfig, secrets: Secrets) -> dict[str, str]:
    """By name under /etc/slipway/secrets. A registry's is appended to its hosts.toml."""
    files = {}
    if config.proxy.username:
        files["proxy"] = proxy_login(config, secrets)
    for registry, password in secrets.registry_passwords.items():
        mirror = config.mirror.registries[registry]
        header = {"authorization": f"Basic {base64.b64encode(f'{mirror.username}:{password}'.encode()).decode()}"}
        files[f"registry-{registry}"] = tomli_w.dumps({"host": {mirror.url: {"header": header}}})
    return files


def cluster_dns(config: ClusterConfig) -> list[str]:
    """The addresses that CoreDNS must never take for an upstream server."""
    return [config.network.dns_ip, "169.254.20.10"]
