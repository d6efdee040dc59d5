"""The names that each kubelet may ask for in its serving certificate. A control plane signs no other request."""

import itertools
from collections.abc import Iterable
from ipaddress import ip_address

from ...config import ClusterConfig
from ...config.addresses import as_ip
from ...documents import to_yaml


def config_map(config: ClusterConfig, names: Iterable[str]) -> str:
    metadata = {"name": "slipway-kubelets", "namespace": "kube-system"}
    data = {name: allowed_extensions(config, name) for name in names}
    return to_yaml({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def allowed_extensions(config: ClusterConfig, name: str) -> str:
    """The subjectAltName that its kubelet asks for, as DER in hex, with its addresses in each order."""
    ips = {*config.nodes[name].cluster_ips, *([name] if as_ip(name) else [])}
    dns = b"" if as_ip(name) else _der(0x82, name.encode())
    orders = itertools.permutations(_der(0x87, ip_address(ip).packed) for ip in sorted(ips))
    return ",".join(_der(0x04, _der(0x30, dns + b"".join(order))).hex() for order in orders)


def _der(tag: int, content: bytes) -> bytes:
    """A name has at most 63 characters, so each length fits one byte."""
    return bytes([tag, len(content)]) + content
