"""Cilium, from its Helm chart."""

from typing import Any

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import Cilium
from ..documents import merged, to_yaml
from ..objects import Manifest, charts, upstream
from ..objects.reading import ReadError, helm
from ..objects.reading.null_defaults import without_null_defaults
from ..plan import endpoint


def objects(config: ClusterConfig, addon: Cilium) -> list[Manifest]:
    _require_a_fitting_gateway_api(config, addon)
    host, port = endpoint.for_nodes(config)
    subnets = config.network.pod_subnets
    values: dict[str, Any] = {
        # Cilium uses the part of podSubnet that Kubernetes gives each node.
        "ipam": {"mode": "kubernetes"},
        **{f"ipv{version}": {"enabled": version in subnets} for version in (4, 6)},
        **{f"ipv{version}NativeRoutingCIDR": str(subnet) for version, subnet in subnets.items()},
        "k8sServiceHost": host,
        "k8sServicePort": port,
        "kubeProxyReplacement": addon.kube_proxy_replacement,
        "gatewayAPI": {"enabled": addon.gateway_api, "gatewayClass": {"create": str(addon.gateway_api).lower()}},
        # By default the chart makes a new CA each time that it is rendered.
        "hubble": {"tls": {"auto": {"method": "cronJob"}}, "peerService": {"clusterDomain": config.network.dns_domain}},
        "rollOutCiliumPods": True,
        "envoy": {"rollOutPods": True},
        "operator": {"rollOutPods": True, "replicas": min(2, len(config.kubernetes_nodes))},
    }
    if 4 not in subnets:
        values["underlayProtocol"] = "ipv6"
    if _chains_portmap(addon):
        values["cni"] = {"chainingMode": "portmap"}
        # The chart turns this off in every chaining mode, although portmap leaves the pods' links to Cilium.
        values["dnsProxy"] = {"enableTransparentMode": True}
    [content] = upstream.files(config, addon).values()
    chart = helm.as_file(without_null_defaults(content, "cilium"), "cilium.tgz")
    text = to_yaml(merged(values, addon.values))
    has_prometheus = config.addons.prometheus_crds and config.addons.prometheus_crds.enabled
    api_versions = ["monitoring.coreos.com/v1"] if has_prometheus else []
    template = helm.Template(chart, "cilium", "kube-system", text, config.kubernetes_version, api_versions)
    return charts.as_objects(template, "Change the values that ask for it.")


def _chains_portmap(addon: Cilium) -> bool:
    """Cilium serves hostPort only as a part of its kube-proxy replacement."""
    cni = addon.values.get("cni")
    has_its_own_chain = isinstance(cni, dict) and ("chainingMode" in cni or "chainingTarget" in cni)
    return not addon.kube_proxy_replacement and not has_its_own_chain


def _require_a_fitting_gateway_api(config: ClusterConfig, addon: Cilium) -> None:
    """Cilium reads TLSRoutes as v1alpha2 before 1.20, and as v1 from then on."""
    gateway_api = config.addons.gateway_api
    if not (addon.gateway_api and gateway_api and gateway_api.managed):
        return
    cilium, bundle = addon.resolved_version, gateway_api.resolved_version
    if catalog.numbers(cilium) >= (1, 20):
        if catalog.numbers(bundle) < (1, 6, 1):
            remedy = "Set addons.gatewayApi.version to 1.6.1 or later."
            raise ReadError(f"{cilium} serves no Gateway with Gateway API {bundle}. {remedy}")
    elif catalog.numbers(bundle) >= (1, 5) and gateway_api.channel == "standard":
        remedy = "Use Cilium 1.20 or later, or the experimental channel."
        raise ReadError(f"{cilium} crashes with the standard channel of Gateway API {bundle}. {remedy}")
