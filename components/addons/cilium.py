"""Cilium, from its Helm chart."""

from typing import Any

from ..config import ClusterConfig
from ..config.addons import Cilium
from ..documents import merged, to_yaml
from ..objects import Manifest, charts, upstream
from ..objects.reading import helm
from ..plan import endpoint


def objects(config: ClusterConfig, addon: Cilium) -> list[Manifest]:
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
        "hubble": {"tls": {"auto": {"method": "cronJob"}}},
        "rollOutCiliumPods": True,
        "envoy": {"rollOutPods": True},
        "operator": {"rollOutPods": True, "replicas": min(2, len(config.nodes))},
    }
    if 4 not in subnets:
        values["underlayProtocol"] = "ipv6"
    [content] = upstream.files(config, addon).values()
    chart = helm.as_file(content, "cilium.tgz")
    text = to_yaml(merged(values, addon.values))
    has_prometheus = config.addons.prometheus_crds and config.addons.prometheus_crds.enabled
    api_versions = ["monitoring.coreos.com/v1"] if has_prometheus else []
    template = helm.Template(chart, "cilium", "kube-system", text, config.kubernetes_version, api_versions)
    return charts.as_objects(template, "Change the values that ask for it.")
