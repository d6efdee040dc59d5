"""The variables of the addons, and of CoreDNS."""

from typing import Any

from .draft import Draft
from .forms import flag, items, number, text
from .nodes import node_name

_ADDONS = {
    "metrics_server_enabled": "metricsServer",
    "metallb_enabled": "metallb",
    "local_path_provisioner_enabled": "localPath",
    "argocd_enabled": "argoCd",
    "gateway_api_enabled": "gatewayApi",
    "cert_manager_enabled": "certManager",
    "csi_snapshot_controller_enabled": "csiSnapshots",
    "prometheus_operator_crds_enabled": "prometheusCrds",
}
_COREDNS = {
    "dns_cpu_requests": "coredns.resources.requests.cpu",
    "dns_memory_requests": "coredns.resources.requests.memory",
    "dns_cpu_limit": "coredns.resources.limits.cpu",
    "dns_memory_limit": "coredns.resources.limits.memory",
}


def map_addons(draft: Draft) -> None:
    _map_coredns(draft)
    enabled = {key for name, key in _ADDONS.items() if draft.is_on(name)}
    for name, key in _ADDONS.items():
        if key in enabled:
            draft.put(("addons", key, "enabled"), True, name)
    if "gatewayApi" in enabled:
        draft.copy("gateway_api_channel", "addons.gatewayApi.channel", text)
    if "localPath" in enabled:
        draft.copy("local_path_provisioner_claim_root", "addons.localPath.path", text)
        if not draft.copy("local_path_provisioner_is_default_storageclass", "addons.localPath.defaultClass", flag):
            draft.put("addons.localPath.defaultClass", True, "Kubespray's default")
    if "metallb" in enabled:
        _map_metallb(draft)


def _map_coredns(draft: Draft) -> None:
    for name, key in _COREDNS.items():
        draft.copy(name, key, text)
    for name in ("coredns_external_zones", "nodelocaldns_external_zones"):
        draft.copy_entries(name, "coredns.zones", _zones)
        if draft.get(name, lambda given: any(block.get("rewrite") for block in given)):
            draft.decide(f"{name}: has rewrite rules, which have no key. The zones were taken without them.")


def _zones(given: list[dict[str, Any]]) -> dict[str, list[str]]:
    return {zone.removesuffix(":53"): items(block["nameservers"]) for block in given for zone in items(block["zones"])}


def _map_metallb(draft: Draft) -> None:
    draft.copy("metallb_ip_range", "addons.metallb.pools.default.addresses", _ranges)
    if draft.get("metallb_protocol", text) == "bgp":
        draft.decide("metallb_protocol: is bgp. Set the pool's protocol, and addons.metallb.peers.")
    pools, peers, rest = draft.get("metallb_config", _metallb) or _metallb({})
    for section, entries in (("peers", peers), ("pools", pools)):
        for name, entry in entries.items():
            draft.put(("addons", "metallb", section, node_name(name)), entry, "metallb_config")
    if rest:
        draft.decide(f"metallb_config: has {', '.join(rest)}, for which there are only addons.metallb.patches.")


def _ranges(given: Any) -> list[str]:
    return [each.replace(" ", "") for each in items(given)]


def _metallb(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """Returns the pools, the peers, and the names of the settings that have no key."""
    routers = (given.get("layer3") or {}).get("metallb_peers", {})
    routed = {pool for peer in routers.values() for pool in items(peer.get("address_pool"))}
    pools = {
        name: {"addresses": _ranges(pool["ip_range"]), "autoAssign": flag(pool.get("auto_assign", True))}
        | ({"protocol": "bgp"} if name in routed else {})
        for name, pool in given.get("address_pools", {}).items()
    }
    peers = {
        name: {"address": peer["peer_address"], "asn": number(peer["peer_asn"]), "localAsn": number(peer["my_asn"])}
        for name, peer in routers.items()
    }
    rest = {*given, *(given.get("layer3") or {}), *(key for peer in routers.values() for key in peer)}
    taken = {"address_pools", "layer2", "layer3", "metallb_peers", "address_pool", "peer_address", "peer_asn", "my_asn"}
    return pools, peers, sorted(rest - taken)
