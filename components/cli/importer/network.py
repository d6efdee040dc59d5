"""The variables of the cluster's networks, its API endpoint, and its proxy."""

from urllib.parse import unquote, urlsplit

from .draft import Draft
from .forms import flag, items, number, text

_DEFAULT = "Kubespray's default"
#: By key, its variable and Kubespray's default, for IPv4 and for IPv6.
_SUBNETS = {
    "podSubnet": ("kube_pods_subnet", "10.233.64.0/18", "fd85:ee78:d8a6:8607::1:0/112"),
    "serviceSubnet": ("kube_service_addresses", "10.233.0.0/18", "fd85:ee78:d8a6:8607::1000/116"),
}
_PLUGINS = {name: name for name in ("calico", "cilium", "flannel", "kube-router")}
_PLUGINS |= dict.fromkeys(("none", "cni", "custom_cni"), "none")


def families_of(draft: Draft) -> list[int]:
    has_ipv6 = draft.is_on("ipv6_stack", default=draft.is_on("enable_dual_stack_networks"))
    has_ipv4 = draft.is_on("ipv4_stack", default=True)
    if not has_ipv6:
        return [4]
    return [4, 6] if has_ipv4 else [6]


def map_network(draft: Draft, families: list[int]) -> None:
    for key, (name, *defaults) in _SUBNETS.items():
        names = [name if family == 4 else f"{name}_ipv6" for family in families]
        given = [draft.get(each, text) for each in names]
        subnets = [subnet or defaults[family == 6] for subnet, family in zip(given, families, strict=True)]
        origin = ", ".join(each if subnet else _DEFAULT for each, subnet in zip(names, given, strict=True))
        draft.put(("network", key), subnets[0] if len(subnets) == 1 else subnets, origin)
    draft.copy("kube_network_node_prefix", "network.nodePrefix", number)
    if 6 in families and not draft.copy("kube_network_node_prefix_ipv6", "network.nodePrefixV6", number):
        draft.put("network.nodePrefixV6", 120, _DEFAULT)
    if not draft.copy("dns_domain", "network.dnsDomain", text) and "dns_domain" not in draft.unreadable:
        draft.copy("cluster_name", "network.dnsDomain", text)
    draft.copy("upstream_dns_servers", "network.upstreamDns", items)
    if draft.is_on("enable_nodelocaldns", default=True):
        origin = "enable_nodelocaldns" if draft.has("enable_nodelocaldns") else _DEFAULT
        draft.put("addons.nodeLocalDns.enabled", True, origin)
    _map_kube_proxy(draft, _map_pod_network(draft))
    _map_endpoint(draft)
    map_proxy(draft)


def _map_pod_network(draft: Draft) -> str:
    plugin: str | None = draft.get("kube_network_plugin", text)
    if plugin and plugin not in _PLUGINS:
        question = f"{plugin} is not built in. Write another pod network, or write none and bring it under charts."
        draft.leave_open(("network", "cni"), "kube_network_plugin", question)
        return plugin
    cni = _PLUGINS[plugin or "calico"]
    draft.put("network.cni", cni, "kube_network_plugin" if plugin else _DEFAULT)
    if cni == "calico":
        names = ("calico_ipip_mode", "calico_vxlan_mode", "calico_network_backend")
        ipip, vxlan, backend = (draft.get(name, text) for name in names)
        if "CrossSubnet" in (ipip, vxlan):
            draft.decide("calico_*_mode: CrossSubnet has no key, so all traffic between nodes is encapsulated.")
        if ipip or vxlan or backend:
            if ipip not in (None, "Never"):
                encapsulation = "ipip"
            elif vxlan == "Never":
                encapsulation = "bgp"
            else:
                encapsulation = "vxlan"
            draft.put("addons.calico.encapsulation", encapsulation, ", ".join(filter(draft.has, names)))
        draft.copy("calico_mtu", "addons.calico.mtu", number)
    elif cni == "cilium":
        replaces = "addons.cilium.kubeProxyReplacement"
        draft.copy("cilium_kube_proxy_replacement", replaces, lambda value: value == "strict" or flag(value))
        draft.copy("cilium_gateway_api_enabled", "addons.cilium.gatewayApi", flag)
        draft.copy("cilium_l2announcements", "addons.cilium.values.l2announcements.enabled", flag)
        draft.copy("cilium_enable_hubble", "addons.cilium.values.hubble.enabled", flag)
    return cni


def _map_kube_proxy(draft: Draft, cni: str) -> None:
    if draft.is_on("kube_proxy_remove"):
        if cni == "none" or draft.values.get("addons", {}).get("cilium", {}).get("kubeProxyReplacement"):
            draft.put("kubeProxy.mode", "none", "kube_proxy_remove")
            return
        draft.decide(f"kube_proxy_remove: nothing would serve Services with {cni}, so kube-proxy stays.")
    if not draft.copy("kube_proxy_mode", "kubeProxy.mode", text):
        draft.put("kubeProxy.mode", "ipvs", _DEFAULT)
    if draft.values["kubeProxy"]["mode"] == "ipvs":
        draft.decide("kube_proxy_mode: ipvs was kept, and is deprecated from Kubernetes 1.35. Consider nftables.")
    draft.copy("kube_proxy_strict_arp", "kubeProxy.config.ipvs.strictARP", flag)
    draft.copy("kube_proxy_metrics_bind_address", "kubeProxy.config.metricsBindAddress", text)


def _map_endpoint(draft: Draft) -> None:
    names = draft.get("supplementary_addresses_in_ssl_keys", items) or []
    domain = draft.get("apiserver_loadbalancer_domain_name", text)
    balancer = draft.get(
        "loadbalancer_apiserver", lambda given: (text(given["address"]), number(given.get("port", 6443)))
    )
    is_local = draft.get("loadbalancer_apiserver_localhost", flag)
    if draft.is_on("kube_vip_enabled") and draft.is_on("kube_vip_controlplane_enabled"):
        draft.put("apiEndpoint.mode", "kube-vip", "kube_vip_enabled, kube_vip_controlplane_enabled")
        if not draft.copy("kube_vip_address", "apiEndpoint.address", text) and balancer:
            draft.put("apiEndpoint.address", balancer[0], "loadbalancer_apiserver")
        if not draft.is_on("kube_vip_arp_enabled"):
            draft.decide("kube_vip_arp_enabled: is off, and Slipway's kube-vip only announces its address by ARP.")
    elif balancer and not is_local:
        # The address is used, because Kubespray puts the name in /etc/hosts and DNS may not have it.
        for key, value in zip(("mode", "address", "port"), ("external", *balancer), strict=True):
            draft.put(("apiEndpoint", key), value, "loadbalancer_apiserver")
    else:
        draft.put("apiEndpoint.mode", "local", _DEFAULT if is_local is None else "loadbalancer_apiserver_localhost")
    taken = (None, "localhost", draft.values["apiEndpoint"].get("address"))
    more = [name for name in dict.fromkeys([*names, domain, balancer and balancer[0]]) if name not in taken]
    if more:
        origins = (
            "supplementary_addresses_in_ssl_keys",
            "apiserver_loadbalancer_domain_name",
            "loadbalancer_apiserver",
        )
        draft.put("apiEndpoint.extraSans", more, ", ".join(filter(draft.has, origins)))


def map_proxy(draft: Draft) -> None:
    for key in ("http", "https"):
        url = draft.get(f"{key}_proxy", lambda given: urlsplit(text(given)))
        if url and url.netloc and "@" not in "".join(url[2:]):
            draft.put(("proxy", key), f"{url.scheme}://{url.netloc.rpartition('@')[2]}", f"{key}_proxy")
            if url.username:
                draft.put("proxy.username", unquote(url.username), f"{key}_proxy")
                draft.secrets.append("proxyPassword")
        elif url and url.geturl():
            draft.decide(f"{key}_proxy: is not a URL, so it was left out. Set proxy.{key}.")
    names = ("no_proxy", "additional_no_proxy")
    direct = [part for name in names for part in draft.get(name, items) or []]
    if direct and "proxy" in draft.values:
        draft.put("proxy.noProxy", direct, ", ".join(filter(draft.has, names)))
