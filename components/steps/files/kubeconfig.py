"""The kubeconfig that the operator, a person or the Kubernetes provider gets."""

import base64

import yaml

from ...documents import to_yaml
from ...plan import Plan, endpoint
from .authorities import newest_authorities


def for_operator(admin_conf: str, plan: Plan) -> str:
    original = yaml.safe_load(admin_conf)
    cluster, certificates = original["clusters"][0]["cluster"], plan.config.certificates
    key = "certificate-authority-data"
    if certificates.trust_from > 1:
        # It is fetched before the old authorities are dropped, so that the state always has one that works.
        bundle = newest_authorities(base64.b64decode(cluster[key]).decode(), certificates.trusted_count)
        cluster[key] = base64.b64encode(bundle.encode()).decode()
    return for_user(plan, cluster, "admin", original["users"][0]["user"])


def for_user(plan: Plan, cluster: dict[str, str], user: str, login: dict[str, str]) -> str:
    """It points at what the operator can reach, and has names that let it be merged with others."""
    config = plan.config
    name = plan.stack if plan.cluster == "cluster" else f"{plan.stack}-{plan.cluster}"
    cluster = cluster | {"server": endpoint.url(config)}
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
            "users": [{"name": f"{name}-{user}", "user": login}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": f"{name}-{user}"}}],
            "current-context": name,
        }
    )
