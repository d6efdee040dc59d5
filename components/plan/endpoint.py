"""Where the API is: for the nodes, and for the operator."""

import zlib

from ..config import ClusterConfig
from ..config.network import API_PORT
from .documents import to_yaml

#: Each node's own load balancer, as components/host/units/haproxy.cfg binds it.
BALANCER_HOST, BALANCER_PORT = "127.0.0.1", 7443


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def for_nodes(config: ClusterConfig) -> tuple[str, int]:
    endpoint = config.api_endpoint
    return (endpoint.address, endpoint.port) if endpoint.address else (BALANCER_HOST, BALANCER_PORT)


def url(config: ClusterConfig) -> str:
    endpoint = config.api_endpoint
    return f"https://{joined(endpoint.address or config.nodes[config.first].address, endpoint.port)}"


def tunnel_port(config: ClusterConfig, cluster_id: str) -> int:
    """The same in every run, since it is in the provider's settings."""
    return config.api_endpoint.tunnel_port or 20000 + zlib.crc32(cluster_id.encode()) % 10000


def floating_address(config: ClusterConfig, name: str) -> str:
    """Empty unless the node runs kube-vip."""
    runs = config.api_endpoint.mode == "kube-vip" and config.nodes[name].is_control_plane
    return (config.api_endpoint.address or "") if runs else ""


def kube_vip_pod(config: ClusterConfig, name: str) -> str:
    """Empty unless the node runs one. The host fills in what stands between @s."""
    if not (address := floating_address(config, name)):
        return ""
    settings = {
        "address": address,
        "port": str(API_PORT),
        "vip_subnet": "128" if ":" in address else "32",
        "vip_interface": "@interface@",
        "vip_nodename": name,
        "cp_namespace": "kube-system",
        **dict.fromkeys(("cp_enable", "vip_arp", "vip_leaderelection"), "true"),
        "vip_leaseduration": "5",
        "vip_renewdeadline": "3",
        "vip_retryperiod": "1",
    }
    container = {
        "name": "kube-vip",
        "image": config.images.kube_vip,
        "args": ["manager"],
        "env": [{"name": key, "value": value} for key, value in settings.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": "/etc/kubernetes/admin.conf", "readOnly": True}],
    }
    pod = {
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        # It asks for its lease at this name, which must not lead through the address that it is to hold.
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": "/etc/kubernetes/@kubeconfig@", "type": "File"}}],
    }
    metadata = {"name": "kube-vip", "namespace": "kube-system"}
    return to_yaml({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})
