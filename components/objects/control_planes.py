"""The list of control planes that each node's load balancer follows.

The Endpoints of the `kubernetes` Service would not do: they drop a control plane that is only down for now.
"""

from ..config import ClusterConfig
from . import Manifest, rbac

_NAME = "slipway-control-planes"


def objects(config: ClusterConfig) -> list[Manifest]:
    ips = " ".join(config.nodes[name].cluster_ip for name in config.control_planes)
    metadata = {"name": _NAME, "namespace": "kube-system"}
    read = rbac.rule("", ["configmaps"], ["get"], resourceNames=[_NAME])
    return [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ips": ips}},
        *rbac.grant(_NAME, rbac.group("system:nodes"), [read], "kube-system"),
    ]
