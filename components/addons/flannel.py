"""Flannel, over VXLAN."""

import json

from ..config import ClusterConfig
from ..config.addons import Flannel
from ..objects import Manifest, upstream
from ..objects.edits import find, pod_of, restart_on_change


def objects(config: ClusterConfig, addon: Flannel) -> list[Manifest]:
    found = upstream.objects(config, addon)
    settings = find(found, "ConfigMap", "kube-flannel-cfg")
    daemon_set = find(found, "DaemonSet", "kube-flannel-ds")
    network = json.loads(settings["data"]["net-conf.json"])
    subnets = config.network.pod_subnets
    if 4 in subnets:
        network["Network"] = str(subnets[4])
    else:
        network.pop("Network", None)
        network["EnableIPv4"] = False
    if 6 in subnets:
        network |= {"EnableIPv6": True, "IPv6Network": str(subnets[6])}
    settings["data"]["net-conf.json"] = json.dumps(network, indent=2)
    pod = pod_of(daemon_set)
    # A node with a NoExecute taint needs a network too.
    pod["tolerations"] = [{"operator": "Exists"}]
    flanneld = pod["containers"][0]
    flanneld["env"].append({"name": "NODE_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}})
    flanneld["args"].append("--iface=$(NODE_IP)")
    if list(subnets) == [6, 4]:
        # In a dual stack, Flannel finds no interface by an IPv6 address unless this flag names it too.
        flanneld["args"].append("--public-ipv6=$(NODE_IP)")
    restart_on_change(daemon_set, settings)
    return found
