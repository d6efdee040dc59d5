"""The static pod of kube-vip."""

from ...config import ClusterConfig
from ...config.network import API_PORT
from ...documents import to_yaml
from ...plan.endpoint import floating_address


def pod(config: ClusterConfig, name: str) -> str:
    """Returns an empty string unless the node runs one. The host fills in what stands between @s."""
    address = floating_address(config, name)
    if not address:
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
