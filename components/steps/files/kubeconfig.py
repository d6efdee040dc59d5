"""The kubeconfig that the operator and the Kubernetes provider get."""

import yaml

from ...documents import to_yaml
from ...plan import Plan, endpoint


def for_operator(admin_conf: str, plan: Plan) -> str:
    """kubeadm's admin.conf, pointed at what the operator can reach, and named so that it can be merged with others."""
    config, original = plan.config, yaml.safe_load(admin_conf)
    name = plan.stack if plan.cluster == "cluster" else f"{plan.stack}-{plan.cluster}"
    cluster = original["clusters"][0]["cluster"] | {"server": endpoint.url(config)}
    first, joined = config.nodes[config.first], plan.state.joined.get(config.first)
    is_direct = config.api_endpoint.mode == "local"
    if config.tunnels:
        cluster["server"] = f"https://127.0.0.1:{endpoint.tunnel_port(config, plan.cluster_id)}"
    elif is_direct and joined and first.address not in (first.cluster_ip, *joined.certificate_names):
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
