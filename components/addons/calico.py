"""Calico, from its manifest without the operator."""

from ..config import ClusterConfig
from ..config.addons import Calico
from ..objects import Manifest, typha, upstream
from ..objects.edits import change, environment, find, pod_of, restart_on_change


def objects(config: ClusterConfig, addon: Calico) -> list[Manifest]:
    found = upstream.objects(config, addon)
    settings = find(found, "ConfigMap", "calico-config")
    daemon_set = find(found, "DaemonSet", "calico-node")
    uses_bgp = addon.encapsulation != "vxlan"
    change(settings, {"data": {"calico_backend": "bird" if uses_bgp else "vxlan", "veth_mtu": str(addon.mtu or 0)}})
    subnets = config.network.pod_subnets
    vxlan = "Always" if addon.encapsulation == "vxlan" else "Never"
    variables = {
        "CLUSTER_TYPE": "k8s,bgp" if uses_bgp else "k8s",
        "CALICO_IPV4POOL_CIDR": str(subnets.get(4, "")),
        "CALICO_IPV4POOL_BLOCK_SIZE": str(max(26, config.network.node_prefix)),
        "CALICO_IPV4POOL_IPIP": "Always" if addon.encapsulation == "ipip" else "Never",
        "CALICO_IPV4POOL_VXLAN": vxlan,
        # Calico uses the node's `ip`, and not that of whichever interface comes first.
        "IP_AUTODETECTION_METHOD": "kubernetes-internal-ip",
    }
    if 6 in subnets:
        variables |= {
            "IP6": "autodetect",
            "IP6_AUTODETECTION_METHOD": "kubernetes-internal-ip",
            "FELIX_IPV6SUPPORT": "true",
            "CALICO_IPV6POOL_CIDR": str(subnets[6]),
            "CALICO_IPV6POOL_BLOCK_SIZE": str(max(122, config.network.node_prefix_v6)),
            "CALICO_IPV6POOL_VXLAN": vxlan,
            "CALICO_IPV6POOL_NAT_OUTGOING": str(subnets[6].is_private).lower(),
        }
        if 4 not in subnets:
            # Calico makes an IPv4 pool anyway, which must not ask for a tunnel. The CIDR `none` would leave that pool
            # out, but also turn off VXLAN for IPv6.
            variables |= {"IP": "none", "CALICO_ROUTER_ID": "hash", "CALICO_IPV4POOL_VXLAN": "Never"}
        ipam = f'"type": "calico-ipam", "assign_ipv4": "{str(4 in subnets).lower()}", "assign_ipv6": "true"'
        data = settings["data"]
        data["cni_network_config"] = data["cni_network_config"].replace('"type": "calico-ipam"', ipam)
    has_typha = len(config.kubernetes_nodes) > typha.ADVISED_ABOVE if addon.typha is None else addon.typha
    if has_typha:
        found += typha.objects(found, len(config.kubernetes_nodes))
        change(settings, {"data": {"typha_service_name": typha.NAME}})
        variables["FELIX_TYPHAK8SSERVICENAME"] = typha.NAME
    node = pod_of(daemon_set)["containers"][0]
    change(node, {"env": environment(variables)})
    if not uses_bgp:
        for probe in (node["livenessProbe"]["exec"], node["readinessProbe"]["exec"]):
            probe["command"] = [word for word in probe["command"] if not word.startswith("-bird")]
    restart_on_change(daemon_set, settings)
    return found
