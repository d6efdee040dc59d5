"""Where the API is: for the nodes, and for the operator."""

import zlib

from ..config import ClusterConfig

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
    """The port is the same in every run, since it is in the provider's settings."""
    return config.api_endpoint.tunnel_port or 20000 + zlib.crc32(cluster_id.encode()) % 10000


def floating_address(config: ClusterConfig, name: str) -> str:
    """Returns an empty string unless the node runs kube-vip."""
    runs = config.api_endpoint.mode == "kube-vip" and config.nodes[name].runs_api_server
    return (config.api_endpoint.address or "") if runs else ""
