"""kube-router as the pod network: routes by BGP, and NetworkPolicy. Services stay with kube-proxy."""

import json

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import KubeRouter
from ..objects import Manifest, rbac
from ..objects.edits import environment
from ..plan import endpoint

_NAME, _NAMESPACE = "kube-router", "kube-system"
_CNI_FILE = "/etc/cni/net.d/10-kuberouter.conflist"
_CNI_CONFIG = {
    "cniVersion": "1.0.0",
    "name": "kube-router",
    "plugins": [
        {
            "type": "bridge",
            "bridge": "kube-bridge",
            "isDefaultGateway": True,
            # This lets a pod reach itself through its Service.
            "hairpinMode": True,
            "ipam": {"type": "host-local"},
        },
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ],
}
# An existing file is kept, because kube-router writes the node's subnet into it.
_WRITE_CNI_FILE = '[ -e "$1" ] || { printf %s "$2" >"$1.new" && mv "$1.new" "$1"; }'
_HOST_PATHS = {
    "cni": ("/etc/cni/net.d", "DirectoryOrCreate"),
    "modules": ("/lib/modules", ""),
    "xtables-lock": ("/run/xtables.lock", "FileOrCreate"),
}


def objects(config: ClusterConfig, addon: KubeRouter) -> list[Manifest]:
    metadata = {"name": _NAME, "namespace": _NAMESPACE}
    read = ["get", "list", "watch"]
    rules = [
        rbac.rule("", ["endpoints", "namespaces", "nodes", "pods", "services"], read),
        rbac.rule("discovery.k8s.io", ["endpointslices"], read),
        rbac.rule("networking.k8s.io", ["networkpolicies"], read),
    ]
    image = f"{catalog.image(_NAME)}:v{addon.resolved_version}"
    labels = {"k8s-app": _NAME}
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        *rbac.grant(_NAME, {"kind": "ServiceAccount", **metadata}, rules),
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {**metadata, "labels": labels},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": _pod(config, image)},
            },
        },
    ]


def _arguments(config: ClusterConfig) -> list[str]:
    arguments = ["--run-router=true", "--run-firewall=true", "--run-service-proxy=false", "--bgp-graceful-restart=true"]
    arguments += [f"--service-cluster-ip-range={subnet}" for subnet in config.network.service_subnets.values()]
    if 6 in config.network.pod_subnets:
        arguments.append("--enable-ipv6=true")
    if 4 not in config.network.pod_subnets:
        # Without an IPv4 address, BGP has nothing to take for a router's id.
        arguments += ["--enable-ipv4=false", "--router-id=generate"]
    return arguments


def _pod(config: ClusterConfig, image: str) -> Manifest:
    mounts = [{"name": name, "mountPath": path} for name, (path, _) in _HOST_PATHS.items() if name != "modules"]
    host, port = endpoint.for_nodes(config)
    variables = {
        "KUBE_ROUTER_CNI_CONF_FILE": _CNI_FILE,
        # These bypass the `kubernetes` Service, which needs kube-proxy and is slow to drop a dead server.
        "KUBERNETES_SERVICE_HOST": host,
        "KUBERNETES_SERVICE_PORT": str(port),
    }
    health = {"httpGet": {"path": "/healthz", "port": 20244}}
    router = {
        "name": _NAME,
        "image": image,
        "args": _arguments(config),
        "env": [
            {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            *environment(variables),
        ],
        "readinessProbe": {**health, "periodSeconds": 2},
        "livenessProbe": {**health, "initialDelaySeconds": 30, "periodSeconds": 10, "timeoutSeconds": 5},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "securityContext": {"privileged": True},
        "volumeMounts": [*mounts, {"name": "modules", "mountPath": "/lib/modules", "readOnly": True}],
    }
    write_cni_file = {
        "name": "write-cni-file",
        "image": image,
        "command": ["/bin/sh", "-c", _WRITE_CNI_FILE, "-", _CNI_FILE, json.dumps(_CNI_CONFIG)],
        "volumeMounts": mounts,
    }
    return {
        "serviceAccountName": _NAME,
        "priorityClassName": "system-node-critical",
        "hostNetwork": True,
        "tolerations": [{"operator": "Exists"}],
        "initContainers": [write_cni_file],
        "containers": [router],
        "volumes": [
            {"name": name, "hostPath": {"path": path, "type": kind}} for name, (path, kind) in _HOST_PATHS.items()
        ],
    }
