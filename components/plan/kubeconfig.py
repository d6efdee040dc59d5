"""The kubeconfig that the operator and the Kubernetes provider get."""

import yaml

from ..config import ClusterConfig
from .documents import to_yaml
from .history import History
from .kubeadm import API_PORT


def api_endpoint(config: ClusterConfig) -> str:
    address = config.nodes[config.first].address
    return f"https://{f'[{address}]' if ':' in address else address}:{API_PORT}"


def for_operator(admin_conf: str, config: ClusterConfig, history: History, name: str) -> str:
    """kubeadm's admin.conf, pointed at the first control plane and named so that it can be merged with others."""
    original = yaml.safe_load(admin_conf)
    cluster = original["clusters"][0]["cluster"] | {"server": api_endpoint(config)}
    first, joined = config.nodes[config.first], history.members.get(config.first)
    if joined and first.address not in (first.cluster_ip, *joined.get("names", "").split()):
        # The address may be newer than the certificate, which always holds this name.
        cluster["tls-server-name"] = "kubernetes"
    return to_yaml(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": f"{name}-admin", "user": original["users"][0]["user"]}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": f"{name}-admin"}}],
            "current-context": name,
        }
    )
