"""Rules between the keys that hold addresses. See rules.py for `intact`."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from .addresses import as_ip, is_node_ip
from .models import MAX_NODES, ClusterConfig
from .network import API_PORT
from .problems import Intact, Problem

_SERVICE_PREFIXES = {4: (12, 28), 6: (108, 124)}


def _families(versions: Sequence[int]) -> str:
    return ", then ".join(f"IPv{version}" for version in versions)


def _addresses(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    logins: dict[tuple[str, int, bool], str] = {}
    owners: dict[str, str] = {}
    wanted = list(config.network.pod_subnets)
    for name, node in sorted(config.nodes.items()):
        login = (node.address, config.port_of(name), config.uses_bastion(name))
        other = logins.setdefault(login, name)
        if other != name and intact("nodes", name, "port"):
            text = f"{node.address} port {login[1]} is also the address of {other}. Give each node its own host."
            yield Problem(("nodes", name, "address"), text)
            continue
        path = ("nodes", name, "ip")
        if not is_node_ip(node.cluster_ip):
            yield Problem(path, f"is required, as other nodes cannot use {node.address} for it. Give its IP address.")
            continue
        shared = [ip for ip in node.cluster_ips if owners.setdefault(ip, name) != name]
        has = [ip_address(ip).version for ip in node.cluster_ips]
        if shared:
            yield Problem(path, f"{shared[0]} is also the ip of {owners[shared[0]]}. Give each node its own.")
        elif has != wanted and _families_agree(config, intact):
            text = f"is {_families(has)}, and network.podSubnet is {_families(wanted)}."
            yield Problem(path, f"{text} Give the node an address of each family of the subnets, in that order.")


def _kept_addresses(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    network, endpoint = config.network, config.api_endpoint
    is_a_service = any(ip_address(network.dns_ip) in subnet for subnet in network.service_subnets.values())
    if network.dns_address and not is_a_service and intact("network", "serviceSubnet"):
        yield Problem(("network", "dnsAddress"), "is not in network.serviceSubnet. Give that of CoreDNS's Service.")
    if endpoint.local_port and endpoint.mode != "local":
        yield Problem(
            ("apiEndpoint", "localPort"), "is for each node's load balancer. Remove it, or use `mode: local`."
        )
    elif endpoint.local_port == 7443:
        yield Problem(("apiEndpoint", "localPort"), "is the load balancer's first port. Remove it.")


def _families_agree(config: ClusterConfig, intact: Intact) -> bool:
    network = config.network
    return intact("network", "podSubnet") and list(network.pod_subnets) == list(network.service_subnets)


def _subnets(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    network, path = config.network, ("network", "serviceSubnet")
    if not _families_agree(config, intact) and intact("network", "podSubnet"):
        has, wanted = _families(list(network.service_subnets)), _families(list(network.pod_subnets))
        yield Problem(path, f"is {has}, and network.podSubnet is {wanted}. Give both the same families, in one order.")
    for version, services in network.service_subnets.items():
        pods, (largest, smallest) = network.pod_subnets.get(version), _SERVICE_PREFIXES[version]
        if pods and (pods[0] in services or services[0] in pods) and intact("network", "podSubnet"):
            yield Problem(path, f"{services} overlaps network.podSubnet {pods}. Move one of them.")
        if not largest <= services.prefixlen <= smallest:
            yield Problem(path, f"{services} is of a size that kubeadm refuses. Use a /{largest} to a /{smallest}.")
    taken = [(ip_address(ip), what) for what, ip in config.addresses_in_use()]
    taken += [(ip_address(ip), "a server of network.upstreamDns") for ip in network.upstream_dns]
    for key, subnets in (("podSubnet", network.pod_subnets), ("serviceSubnet", network.service_subnets)):
        for subnet in subnets.values():
            inside = [f"{ip}, {what}" for ip, what in taken if ip in subnet]
            if inside:
                remedy = "Choose a subnet that the hosts do not use."
                yield Problem(("network", key), f"{subnet} holds {inside[0]}. {remedy}")


def _pod_capacity(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    count, path = len(config.kubernetes_nodes), ("network", "podSubnet")
    for version, pods in config.network.pod_subnets.items():
        prefix, key = config.network.node_prefixes[version], "nodePrefix" if version == 4 else "nodePrefixV6"
        if not intact("network", key) or count > MAX_NODES:
            return
        room = 2 ** (prefix - pods.prefixlen) if prefix >= pods.prefixlen else 0
        if room < count:
            text = f"{pods} has room for {room} nodes of a /{prefix} each, and there are {count}."
            yield Problem(
                path, f"{text} Use a /{prefix - (count - 1).bit_length()} or larger, or increase network.{key}."
            )
        elif prefix - pods.prefixlen > 16:
            text = f"{pods} has more than 65,536 parts of a /{prefix}, which Kubernetes refuses."
            yield Problem(path, f"{text} Use a /{prefix - 16} or smaller.")


def _endpoint(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    endpoint, path = config.api_endpoint, ("apiEndpoint", "address")
    if not intact("apiEndpoint", "mode"):
        return
    if endpoint.mode == "local" and endpoint.address:
        yield Problem(path, "would do nothing in the mode local. Set mode to external or kube-vip, or use extraSans.")
    elif endpoint.mode != "local" and not endpoint.address:
        yield Problem(path, f"is required in the mode {endpoint.mode}. Give the address that all nodes reach.")
    elif endpoint.mode == "kube-vip" and endpoint.address:
        owners = [name for name, node in config.nodes.items() if endpoint.address in node.cluster_ips]
        if not is_node_ip(endpoint.address):
            yield Problem(path, f"{endpoint.address} cannot float. Give a free IP address; a name goes in extraSans.")
        elif owners:
            yield Problem(path, f"{endpoint.address} is the ip of {owners[0]}. Give an address that nothing has.")
        elif ip_address(endpoint.address).version not in config.network.pod_subnets:
            yield Problem(path, "is of an IP family that the cluster does not have. Give one in the nodes' subnet.")
    elif endpoint.address:
        ip = as_ip(endpoint.address)
        if ip and (ip.is_unspecified or ip.is_multicast):
            yield Problem(path, f"nothing can connect to {ip}. Give the address that all nodes reach.")
    if endpoint.port != API_PORT and endpoint.mode != "external":
        yield Problem(("apiEndpoint", "port"), "is only for the mode external. Remove it.")


def _services(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    network = config.network
    is_served = network.cni == "none" or (network.cni == "cilium" and config.addons.cilium.kube_proxy_replacement)
    if config.kube_proxy.mode == "none" and not is_served and intact("network", "cni"):
        remedy = "Use Cilium with kubeProxyReplacement, or network.cni: none and a network of your own."
        yield Problem(("kubeProxy", "mode"), f"is none, and nothing else would serve Services. {remedy}")
    if network.upstream_dns and any(config.kubelet_setting(name, "resolvConf") is not None for name in config.nodes):
        yield Problem(("network", "upstreamDns"), "cannot be used with the kubelet's resolvConf. Remove one of them.")
    if network.cni == "calico" and config.addons.calico.encapsulation == "ipip" and 6 in network.pod_subnets:
        yield Problem(("addons", "calico", "encapsulation"), "is ipip, which cannot carry IPv6. Use vxlan or bgp.")


def _proxy(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    proxy = config.proxy
    if (proxy.username or proxy.no_proxy) and not (proxy.http or proxy.https) and intact("proxy", whole=True):
        yield Problem(("proxy",), "names no proxy. Add http or https.")


NETWORK_RULES = (_kept_addresses, _addresses, _subnets, _pod_capacity, _endpoint, _services, _proxy)
