"""What a host's own system is told: its kernel, its firewall, its proxy and its resolver."""

import base64
from urllib.parse import quote

import tomli_w

from ..config import ClusterConfig
from ..config.secrets import Secrets
from .shell import Value

_IPVS_MODULES = ["ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack"]
#: Beside IP-in-IP, where that is used. With `none`, the network's ports are the operator's to open.
_NETWORK_PORTS = {
    "calico": ["4789/udp", "179/tcp"],
    "cilium": ["8472/udp", "4240/tcp", "4244/tcp"],
    "flannel": ["8472/udp"],
    "kube-router": ["179/tcp"],
    "none": [],
}


def forwarding(config: ClusterConfig) -> list[str]:
    """The kernel settings that must be 1."""
    of_ipv6 = ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    return ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables", *of_ipv6 * (6 in config.network.pod_subnets)]


def kernel(config: ClusterConfig) -> dict[str, Value]:
    sysctls = dict.fromkeys(forwarding(config), "1") | dict(sorted(config.hosts.sysctls.items()))
    modules = _IPVS_MODULES if uses_ipvs(config) else []
    return {"modules": modules, "sysctls": [f"{key} = {value}" for key, value in sysctls.items()]}


def uses_ipvs(config: ClusterConfig) -> bool:
    return config.runs_kube_proxy and config.kube_proxy.mode == "ipvs"


def firewalld_files(config: ClusterConfig, name: str) -> dict[str, str]:
    """By path under /etc/firewalld. Pods are a zone that is trusted, and NetworkPolicy is what guards them."""
    if not config.hosts.firewalld:
        return {}
    cni, metallb = config.network.cni, config.addons.metallb
    ports = ["10250/tcp", "10256/tcp", "30000-32767/tcp", *_NETWORK_PORTS[cni]]
    ports += ["6443/tcp", "2379-2380/tcp"] * config.nodes[name].is_control_plane
    ports += ["7946/tcp", "7946/udp"] * bool(metallb and metallb.enabled)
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
    if not (https := proxy.https or proxy.http):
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
        files["proxy"] = f"{quote(config.proxy.username, safe='')}:{quote(secrets.proxy_password, safe='')}"
    for registry, password in secrets.registry_passwords.items():
        mirror = config.mirror.registries[registry]
        header = {"authorization": f"Basic {base64.b64encode(f'{mirror.username}:{password}'.encode()).decode()}"}
        files[f"registry-{registry}"] = tomli_w.dumps({"host": {mirror.url: {"header": header}}})
    return files


def cluster_dns(config: ClusterConfig) -> list[str]:
    """The addresses that CoreDNS must never take for an upstream server."""
    return [config.network.dns_ip, "169.254.20.10"]
