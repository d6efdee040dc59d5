"""What a host's own system is told: its kernel, its firewall, its proxy and its resolver."""

import json
import re

import tomli_w

from ...config import ClusterConfig
from ...config.models import REGISTRY_LOGINS
from ...config.secrets import Secrets, basic_login
from ...plan.proxy_password import proxy_login
from .containerd import ca_file_of, private_cas

_IPVS_MODULES = ["ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack"]
#: Beside IP-in-IP, where that is used. With `none`, the network's ports are the operator's to open.
_NETWORK_PORTS = {
    "calico": ["4789/udp", "179/tcp", "5473/tcp"],
    "cilium": ["8472/udp", "4240/tcp", "4244/tcp"],
    "flannel": ["8472/udp"],
    "kube-router": ["179/tcp"],
    "none": [],
}


def forwarding(config: ClusterConfig, name: str) -> list[str]:
    """The kernel settings that must be 1."""
    if not config.nodes[name].has_node_object:
        return []
    keys = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"]
    if 6 in config.network.pod_subnets:
        keys += ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    return keys


def sysctls(config: ClusterConfig, name: str) -> list[str]:
    values = dict.fromkeys(forwarding(config, name), "1") | dict(sorted(config.hosts_of(name).sysctls.items()))
    return [f"{key} = {value}" for key, value in values.items()]


def kernel_modules(config: ClusterConfig, name: str) -> list[str]:
    return _IPVS_MODULES if uses_ipvs(config, name) else []


def uses_ipvs(config: ClusterConfig, name: str) -> bool:
    return config.nodes[name].has_node_object and config.runs_kube_proxy and config.kube_proxy.mode == "ipvs"


def firewalld_files(config: ClusterConfig, name: str) -> dict[str, str]:
    """By path under /etc/firewalld. Pods are a zone that is trusted, and NetworkPolicy is what guards them."""
    if not config.hosts.firewalld:
        return {}
    node, metallb, ports, cni = config.nodes[name], config.addons.metallb, [], "none"
    if node.has_node_object:
        cni, node_ports = config.network.cni, _node_ports(config)
        ports += ["10250/tcp", "10256/tcp", f"{node_ports}/tcp", f"{node_ports}/udp", *_NETWORK_PORTS[cni]]
    if node.runs_api_server:
        ports.append("6443/tcp")
    if node.runs_etcd:
        ports.append("2379-2380/tcp")
    if node.has_node_object and metallb and metallb.enabled:
        ports += ["7946/tcp", "7946/udp"]
    ports += sorted(set(config.hosts_of(name).open_ports).difference(ports))
    opened = "".join('<port port="{}" protocol="{}"/>'.format(*port.split("/")) for port in ports)
    if cni == "kube-router" or (cni == "calico" and config.addons.calico.encapsulation == "ipip"):
        opened += '<protocol value="4"/>'
    pod_subnets = config.network.pod_subnets if node.has_node_object else {}
    sources = "".join(f'<source address="{subnet}"/>' for subnet in pod_subnets.values())
    policy = '<policy target="{}"><ingress-zone name="ANY"/><egress-zone name="{}"/>{}</policy>\n'
    return {
        "zones/slipway.xml": f'<zone target="ACCEPT">{sources}</zone>\n',
        "policies/slipway-host.xml": policy.format("CONTINUE", "HOST", opened),
        "policies/slipway-pods.xml": policy.format("ACCEPT", "slipway", ""),
    }


def _node_ports(config: ClusterConfig) -> str:
    """The API server takes the range as FIRST-LAST, or as FIRST+COUNT."""
    given = config.api_server.extra_args.get("service-node-port-range") or [""]
    found = re.fullmatch(r"\s*([0-9]+)([-+])([0-9]+)\s*", given[-1])
    if not found:
        return "30000-32767"
    return f"{found[1]}-{found[3] if found[2] == '-' else int(found[1]) + int(found[3])}"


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
    for registry, mirror in config.mirror.registries.items():
        if mirror.username:
            header = {"authorization": f"Basic {basic_login(mirror.username, secrets.registry_passwords[registry])}"}
            files[f"registry-{registry}"] = tomli_w.dumps({"host": {mirror.url: {"header": header}}})
    return files | {f"login-{registry}": login for registry, login in _logins(config, secrets).items()}


def own_files(config: ClusterConfig, name: str, secrets: Secrets) -> dict[str, tuple[str, bytes]]:
    """Returns the mode and the content of each file that the stack asks for, by path."""
    files = {path: (file.mode, file.data) for path, file in config.hosts_of(name).files.items()}
    files |= {ca_file_of(registry): ("0644", ca.encode()) for registry, ca in private_cas(config).items()}
    logins = _logins(config, secrets)
    if logins:
        # The kubelet knows Docker Hub by this name.
        keys = {registry: "https://index.docker.io/v1/" if registry == "docker.io" else registry for registry in logins}
        auths = {keys[registry]: {"auth": login} for registry, login in logins.items()}
        files[REGISTRY_LOGINS] = ("0600", json.dumps({"auths": auths}).encode())
    return files


def _logins(config: ClusterConfig, secrets: Secrets) -> dict[str, str]:
    usernames = {name: registry.username for name, registry in sorted(config.registries.items()) if registry.username}
    return {name: basic_login(username, secrets.registry_passwords[name]) for name, username in usernames.items()}


def cluster_dns(config: ClusterConfig) -> list[str]:
    """The addresses that CoreDNS must never take for an upstream server."""
    asked_by_pods = config.kubelet.config.get("clusterDNS") if config.network.dns_address else None
    others = map(str, asked_by_pods) if isinstance(asked_by_pods, list) else ()
    return list(dict.fromkeys([config.network.dns_ip, "169.254.20.10", *others]))
