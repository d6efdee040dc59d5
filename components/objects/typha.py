"""Typha, which watches the API server on behalf of Calico's agents. Calico's plain manifest has none."""

import math

from . import Manifest
from .edits import environment, find, pod_of
from .identity import Identity

NAME = "calico-typha"
DEPLOYMENT = Identity("Deployment.apps", "kube-system", NAME)
#: Calico's makers advise Typha above this many nodes.
ADVISED_ABOVE = 50
_NODES_PER_REPLICA, _MIN_REPLICAS = 200, 3
_PORT, _HEALTH_PORT = 5473, 9098
_SHUTDOWN_SECONDS = 300


def objects(calico: list[Manifest], node_count: int) -> list[Manifest]:
    labels = {"k8s-app": NAME}
    metadata = {"name": NAME, "namespace": DEPLOYMENT.namespace, "labels": labels}
    # A node has room for one replica, because each takes the host's port.
    replicas = min(node_count, max(_MIN_REPLICAS, math.ceil(node_count / _NODES_PER_REPLICA)))
    deployment = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        # With all new replicas up first, each agent connects again only once.
        "strategy": {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 1}},
        "template": {"metadata": {"labels": labels}, "spec": _pod(calico)},
    }
    # The agents find the port by this name.
    service = {"selector": labels, "ports": [{"name": NAME, "port": _PORT, "protocol": "TCP", "targetPort": NAME}]}
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": labels}}
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": budget},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
    ]


def _pod(calico: list[Manifest]) -> Manifest:
    variables = {
        "TYPHA_DATASTORETYPE": "kubernetes",
        "TYPHA_CONNECTIONREBALANCINGMODE": "kubernetes",
        "TYPHA_HEALTHENABLED": "true",
        "TYPHA_LOGFILEPATH": "none",
        "TYPHA_LOGSEVERITYSYS": "none",
        "TYPHA_SHUTDOWNTIMEOUTSECS": str(_SHUTDOWN_SECONDS),
    }
    container = {
        "name": NAME,
        **_program(calico),
        "ports": [{"name": NAME, "containerPort": _PORT, "protocol": "TCP"}],
        "env": environment(variables),
        "envFrom": [{"configMapRef": {"name": "kubernetes-services-endpoint", "optional": True}}],
        "readinessProbe": _probe("/readiness"),
        "livenessProbe": _probe("/liveness") | {"initialDelaySeconds": 30, "periodSeconds": 30},
        "securityContext": {"runAsNonRoot": True, "allowPrivilegeEscalation": False},
    }
    return {
        "serviceAccountName": "calico-node",
        "priorityClassName": "system-cluster-critical",
        # No pod has a network until Typha runs, and no node is Ready.
        "hostNetwork": True,
        "tolerations": [{"operator": "Exists"}],
        "terminationGracePeriodSeconds": _SHUTDOWN_SECONDS,
        "securityContext": {"fsGroup": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }


def _program(calico: list[Manifest]) -> Manifest:
    """Typha is named as Calico's controllers are: by its image, or as an argument of the image that they share."""
    controllers = pod_of(find(calico, "Deployment", "calico-kube-controllers"))["containers"][0]
    program = {"image": controllers["image"].replace("/kube-controllers:", "/typha:")}
    if "kube-controllers" in controllers.get("args", []):
        program["args"] = ["component", "typha"]
    return program


def _probe(path: str) -> Manifest:
    return {"httpGet": {"host": "localhost", "port": _HEALTH_PORT, "path": path}, "timeoutSeconds": 10}
