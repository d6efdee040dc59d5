"""The variables of the cluster's networks, its API endpoint, and where it downloads from."""

import shlex
from typing import Any
from urllib.parse import unquote, urlsplit

from .draft import Draft, flag

_DEFAULT = "Kubespray's default"
#: By key, its variable and Kubespray's default, for IPv4 and for IPv6.
_SUBNETS = {
    "podSubnet": ("kube_pods_subnet", "10.233.64.0/18", "fd85:ee78:d8a6:8607::1:0/112"),
    "serviceSubnet": ("kube_service_addresses", "10.233.0.0/18", "fd85:ee78:d8a6:8607::1000/116"),
}
_PLUGINS = {name: name for name in ("calico", "cilium", "flannel", "kube-router")} | {
    "cni": "none",
    "custom_cni": "none",
}
_REGISTRIES = {
    "kube_image_repo": "registry.k8s.io",
    "docker_image_repo": "docker.io",
    "quay_image_repo": "quay.io",
    "github_image_repo": "ghcr.io",
    "gcr_image_repo": "gcr.io",
}


def families_of(draft: Draft) -> list[int]:
    has_ipv6 = draft.is_on("ipv6_stack", default=draft.is_on("enable_dual_stack_networks"))
    has_ipv4 = draft.is_on("ipv4_stack", default=True)
    if not has_ipv6:
        return [4]
    return [4, 6] if has_ipv4 else [6]


def map_network(draft: Draft, families: list[int]) -> None:
    for key, (name, *defaults) in _SUBNETS.items():
        names = [name if family == 4 else f"{name}_ipv6" for family in families]
        given = [draft.get(each, str) for each in names]
        subnets = [text or defaults[family == 6] for text, family in zip(given, families, strict=True)]
        origin = ", ".join(each if text else _DEFAULT for each, text in zip(names, given, strict=True))
        draft.put(("network", key), subnets[0] if len(subnets) == 1 else subnets, origin)
    draft.copy("kube_network_node_prefix", "network.nodePrefix", int)
    if 6 in families and not draft.copy("kube_network_node_prefix_ipv6", "network.nodePrefixV6", int):
        draft.put("network.nodePrefixV6", 120, _DEFAULT)
    if not draft.copy("dns_domain", "network.dnsDomain", str):
        draft.copy("cluster_name", "network.dnsDomain", str)
    draft.copy("upstream_dns_servers", "network.upstreamDns", list)
    if draft.is_on("enable_nodelocaldns", default=True):
        origin = "enable_nodelocaldns" if draft.has("enable_nodelocaldns") else _DEFAULT
        draft.put("addons.nodeLocalDns.enabled", True, origin)
    _map_kube_proxy(draft, _map_pod_network(draft))
    _map_endpoint(draft)
    _map_proxy(draft)
    _map_registries(draft)


def _map_pod_network(draft: Draft) -> str:
    plugin = draft.get("kube_network_plugin", str)
    if plugin and plugin not in _PLUGINS:
        draft.decide(f"kube_network_plugin: {plugin} is not built in, so Calico was taken. Or bring it with cni: none.")
    cni = _PLUGINS.get(plugin, "calico")
    draft.put("network.cni", cni, "kube_network_plugin" if plugin in _PLUGINS else _DEFAULT)
    if cni == "calico":
        names = ("calico_ipip_mode", "calico_vxlan_mode", "calico_network_backend")
        ipip, vxlan, backend = (draft.get(name, str) for name in names)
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
        draft.copy("calico_mtu", "addons.calico.mtu", int)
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
    if not draft.copy("kube_proxy_mode", "kubeProxy.mode", str):
        draft.put("kubeProxy.mode", "ipvs", _DEFAULT)
    if draft.values["kubeProxy"]["mode"] == "ipvs":
        draft.decide("kube_proxy_mode: ipvs was kept, and is deprecated from Kubernetes 1.35. Consider nftables.")
    draft.copy("kube_proxy_strict_arp", "kubeProxy.config.ipvs.strictARP", flag)
    draft.copy("kube_proxy_metrics_bind_address", "kubeProxy.config.metricsBindAddress", str)


def _map_endpoint(draft: Draft) -> None:
    names = draft.get("supplementary_addresses_in_ssl_keys", lambda given: list(map(str, given))) or []
    domain = draft.get("apiserver_loadbalancer_domain_name", str)
    balancer = draft.get("loadbalancer_apiserver", lambda given: (str(given["address"]), int(given.get("port", 6443))))
    is_local = draft.get("loadbalancer_apiserver_localhost", flag)
    if draft.is_on("kube_vip_enabled") and draft.is_on("kube_vip_controlplane_enabled"):
        draft.put("apiEndpoint.mode", "kube-vip", "kube_vip_enabled, kube_vip_controlplane_enabled")
        if not draft.copy("kube_vip_address", "apiEndpoint.address", str) and balancer:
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


def _map_proxy(draft: Draft) -> None:
    for key in ("http", "https"):
        url = draft.get(f"{key}_proxy", urlsplit)
        if url and url.netloc and "@" not in "".join(url[2:]):
            draft.put(("proxy", key), f"{url.scheme}://{url.netloc.rpartition('@')[2]}", f"{key}_proxy")
            if url.username:
                draft.put("proxy.username", unquote(url.username), f"{key}_proxy")
                draft.secrets.append("proxyPassword")
        elif url and url.geturl():
            draft.decide(f"{key}_proxy: is not a URL, so it was left out. Set proxy.{key}.")
    names = ("no_proxy", "additional_no_proxy")
    direct = [part.strip() for name in names for part in (draft.get(name, str) or "").split(",") if part.strip()]
    if direct and "proxy" in draft.values:
        draft.put("proxy.noProxy", direct, ", ".join(filter(draft.has, names)))


def _map_registries(draft: Draft) -> None:
    def first_mirrors(given: list[dict[str, Any]]) -> dict[str, str]:
        if any(each["mirrors"][1:] or each["mirrors"][0].keys() & {"ca", "client", "header"} for each in given):
            draft.decide("containerd_registries_mirrors: only the first URL of each was taken. See mirror.ca too.")
        if any(each["mirrors"][0].get("skip_verify") for each in given):
            draft.decide("containerd_registries_mirrors: TLS is always verified. Put the mirror's CA in mirror.ca.")
        return {each["prefix"]: each["mirrors"][0]["host"] for each in given}

    urls = draft.get("containerd_registries_mirrors", first_mirrors) or {}
    for registry, url in urls.items():
        draft.put(("mirror", "registries", registry, "url"), url, "containerd_registries_mirrors")
    for name, registry in _REGISTRIES.items():
        repository = draft.get(name, str)
        if repository not in (None, registry):
            host, _, path = repository.partition("/")
            urls[registry] = f"https://{host}/v2/{path}" if path else f"https://{host}"
            draft.put(("mirror", "registries", registry, "url"), urls[registry], name)
    logins = draft.get("containerd_registry_auth", lambda given: {each["registry"]: each["username"] for each in given})
    for host, username in (logins or {}).items():
        for registry in [name for name, url in urls.items() if urlsplit(url).netloc == host] or [host]:
            key = ("mirror", "registries", registry)
            if registry not in urls:
                url = "https://registry-1.docker.io" if host == "docker.io" else f"https://{host}"
                draft.put((*key, "url"), url, "containerd_registry_auth")
            draft.put((*key, "username"), str(username), "containerd_registry_auth")
            draft.secrets.append("--path " + shlex.quote(f'registryPasswords["{registry}"]'))
