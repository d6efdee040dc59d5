"""Calico, from its manifest without the operator."""

from ..config import ClusterConfig
from ..config.addons import Calico
from . import Manifest, upstream
from .edits import change, environment, find, pod_of, restart_on_change


def objects(config: ClusterConfig, addon: Calico) -> list[Manifest]:
    found = upstream.objects(config, addon)
    settings, daemon_set = find(found, "ConfigMap", "calico-config"), find(found, "DaemonSet", "calico-node")
    uses_bgp = addon.encapsulation != "vxlan"
    change(settings, {"data": {"calico_backend": "bird" if uses_bgp else "vxlan", "veth_mtu": str(addon.mtu or 0)}})
    variables = {
        "CLUSTER_TYPE": "k8s,bgp" if uses_bgp else "k8s",
        "CALICO_IPV4POOL_CIDR": config.network.pod_subnet,
        "CALICO_IPV4POOL_BLOCK_SIZE": str(max(26, config.network.node_prefix)),
        "CALICO_IPV4POOL_IPIP": "Always" if addon.encapsulation == "ipip" else "Never",
        "CALICO_IPV4POOL_VXLAN": "Always" if addon.encapsulation == "vxlan" else "Never",
        # The node's `ip`, and not that of whichever interface comes first.
        "IP_AUTODETECTION_METHOD": "kubernetes-internal-ip",
    }
    node = pod_of(daemon_set)["containers"][0]
    change(node, {"env": environment(variables)})
    if not uses_bgp:
        for probe in (node["livenessProbe"]["exec"], node["readinessProbe"]["exec"]):
            probe["command"] = [word for word in probe["command"] if not word.startswith("-bird")]
    restart_on_change(daemon_set, settings)
    return found
