"""A DNS cache on each node.

Where kube-proxy's rules can be bypassed it also takes the address of CoreDNS, so pods need not know of it and it can
be switched on and off under them. Elsewhere the kubelets name its own address.
"""

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import NodeLocalDns
from ..objects import Manifest
from ..objects.edits import restart_on_change
from ..plan.endpoint import joined

_NAME, _UPSTREAM, _HEALTH_PORT = "node-local-dns", "kube-dns-upstream", 9254


def objects(config: ClusterConfig, addon: NodeLocalDns) -> list[Manifest]:
    own = addon.address_for(config.network.dns_ip)
    addresses = [own] if config.dns_cache_ip else [own, config.network.dns_ip]
    metadata, labels = {"name": _NAME, "namespace": "kube-system"}, {"k8s-app": _NAME}
    data = {"Corefile.base": _corefile(addresses)}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    ports = [{"name": f"dns-{protocol.lower()}", "port": 53, "protocol": protocol} for protocol in ("UDP", "TCP")]
    upstream = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata | {"name": _UPSTREAM},
        "spec": {"selector": {"k8s-app": "kube-dns"}, "ports": ports},
    }
    template = {"metadata": {"labels": labels}, "spec": _pod(addon, addresses)}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    daemon_set = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata | {"labels": labels}, "spec": spec}
    restart_on_change(daemon_set, settings)
    return [settings, upstream, daemon_set]


def _corefile(addresses: list[str]) -> str:
    """All names go to CoreDNS, so that its own settings hold. The cache fills in that Service's address."""
    lines = [
        *("errors", "cache 30", "loop", f"bind {' '.join(addresses)}"),
        "forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }",
        f"health {joined(addresses[0], _HEALTH_PORT)}",
        "prometheus :9253",
    ]
    return ".:53 {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def _pod(addon: NodeLocalDns, addresses: list[str]) -> Manifest:
    health = {"httpGet": {"host": addresses[0], "path": "/health", "port": _HEALTH_PORT}}
    cache = {
        "name": "node-cache",
        "image": f"{catalog.image(_NAME)}:{addon.resolved_version}",
        "args": ["-localip", ",".join(addresses), "-conf", "/etc/Corefile", "-upstreamsvc", _UPSTREAM],
        "resources": {"requests": {"cpu": "25m", "memory": "30Mi"}},
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "readinessProbe": {**health, "periodSeconds": 2},
        "livenessProbe": {**health, "initialDelaySeconds": 60, "timeoutSeconds": 5},
        "volumeMounts": [
            {"name": "settings", "mountPath": "/etc/coredns"},
            {"name": "xtables-lock", "mountPath": "/run/xtables.lock"},
        ],
    }
    return {
        "priorityClassName": "system-node-critical",
        "automountServiceAccountToken": False,
        "hostNetwork": True,
        "dnsPolicy": "Default",
        "tolerations": [{"operator": "Exists"}],
        "containers": [cache],
        "volumes": [
            {"name": "settings", "configMap": {"name": _NAME}},
            {"name": "xtables-lock", "hostPath": {"path": "/run/xtables.lock", "type": "FileOrCreate"}},
        ],
    }
