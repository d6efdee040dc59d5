"""Rules between the keys of addons, manifests and charts. See rules.py for `intact`."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from .. import catalog
from .addons import CNI_KEYS
from .addresses import address_range
from .applied import Applied
from .models import ClusterConfig
from .problems import Intact, KeyPath, Problem

#: Values of Cilium's chart that other keys decide.
_CILIUM_OWNED = {"kubeProxyReplacement": "addons.cilium.kubeProxyReplacement", "k8sServiceHost": "apiEndpoint"}


def _checksums(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for key, addon in config.addons.by_key().items():
        missing = [url.rsplit("/", 1)[1] for url, sha256 in addon.files().items() if not sha256]
        if missing and addon.enabled and addon.managed and intact("addons", key, "sha256", whole=True):
            known = ", ".join(catalog.addon_versions(addon.catalog_name))
            text = f"is required, as {addon.version} is not in the catalog. Give it for {missing[0]}, or use {known}."
            yield Problem(("addons", key, "sha256"), text)


def _pod_network(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    named = set(map(to_camel, config.addons.model_fields_set))
    for cni, key in CNI_KEYS.items():
        if key not in named or not intact("network", "cni"):
            continue
        if cni != config.network.cni:
            text = f"would do nothing, as network.cni is {config.network.cni}. Remove it, or set network.cni to {cni}."
            yield Problem(("addons", key), text)
        elif not config.addons.by_key()[key].enabled:
            text = "cannot switch the pod network off. Remove it; `managed: false` stops managing the network."
            yield Problem(("addons", key, "enabled"), text)


def _gateway_users(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    addons = config.addons
    if not (addons.gateway_api and addons.gateway_api.enabled) and intact("addons", "gatewayApi"):
        text = (
            "needs the Gateway API's CRDs. Enable addons.gatewayApi, with `managed: false` if they come from elsewhere."
        )
        if addons.envoy_gateway and addons.envoy_gateway.enabled and addons.envoy_gateway.managed:
            yield Problem(("addons", "envoyGateway"), text)
        if addons.cilium.gateway_api:
            yield Problem(("addons", "cilium", "gatewayApi"), text)
    if addons.cilium.gateway_api and not addons.cilium.kube_proxy_replacement:
        yield Problem(
            ("addons", "cilium", "kubeProxyReplacement"), "is required by Cilium's gatewayApi. Set it to true."
        )
    for value in sorted(_CILIUM_OWNED.keys() & addons.cilium.values):
        yield Problem(("addons", "cilium", "values", value), f"follows from {_CILIUM_OWNED[value]}. Remove it.")


def _metallb(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    metallb = config.addons.metallb
    if not metallb:
        return
    taken = [(what, address_range(f"{ip}-{ip}")) for what, ip in config.addresses_in_use()]
    for key, subnets in (("podSubnet", config.network.pod_subnet), ("serviceSubnet", config.network.service_subnet)):
        taken += [(f"network.{key}", address_range(subnet)) for subnet in subnets.split(",")]
    for name, pool in sorted(metallb.pools.items()):
        path = ("addons", "metallb", "pools", name)
        for text in pool.addresses:
            first, last = address_range(text)
            clashes = [what for what, (low, high) in taken if first <= high and low <= last]
            if clashes:
                remedy = "Use addresses that nothing else has."
                yield Problem((*path, "addresses"), f"{text} overlaps {clashes[0]}. {remedy}")
            taken.append((f"the pool {name}", (first, last)))
            if pool.protocol == "bgp" and ":" in text:
                yield Problem((*path, "addresses"), f"{text} is IPv6, which MetalLB cannot announce by BGP. Use l2.")
        if pool.protocol == "bgp" and not metallb.peers and intact("addons", "metallb", "peers", whole=True):
            yield Problem((*path, "protocol"), "is bgp, and there is no router to tell. Add addons.metallb.peers.")


def _manifests(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, entry in sorted(config.manifests.items()):
        path = ("manifests", name)
        if sum(place is not None for place in (entry.path, entry.url, entry.node_path)) != 1:
            if intact(*path, whole=True):
                text = "needs exactly one of path (in the project), url, and nodePath (on the first control plane)."
                yield Problem(path, text)
        elif entry.path:
            yield from _unused(path, entry, ["sha256"], "path")
        elif not entry.sha256:
            yield Problem(
                (*path, "sha256"), "is required with url and nodePath. Give what sha256sum prints for the file."
            )
        if entry.node_path:
            yield from _unused(path, entry, ["patches", "image_registry", "namespace", "early"], "nodePath")


def _charts(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, entry in sorted(config.charts.items()):
        path = ("charts", name)
        if entry.path:
            yield from _unused(path, entry, ["repository", "chart", "version", "sha256"], "path")
        elif not (entry.repository and entry.chart and entry.version) and intact(*path, whole=True):
            yield Problem(path, "does not say where the chart is. Give path, or all of repository, chart and version.")
        if entry.release:
            yield from _unused(path, entry, ["patches", "image_registry"], "release")


def _unused(path: KeyPath, entry: Applied, fields: list[str], reason: str) -> Iterator[Problem]:
    for field in fields:
        if getattr(entry, field):
            yield Problem((*path, to_camel(field)), f"cannot be used with {reason}. Remove one of them.")


ADDON_RULES = (_checksums, _pod_network, _gateway_users, _metallb, _manifests, _charts)
