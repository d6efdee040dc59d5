"""metrics-server."""

from ..config import ClusterConfig
from ..config.addons import MetricsServer
from ..objects import Manifest, upstream
from ..objects.edits import find, pod_of


def objects(config: ClusterConfig, addon: MetricsServer) -> list[Manifest]:
    found = upstream.objects(config, addon)
    verifies = addon.verify_kubelets
    if verifies is None:
        verifies = config.signs_kubelets or config.kubelet.config.get("serverTLSBootstrap") is True
    if not verifies:
        pod_of(find(found, "Deployment", "metrics-server"))["containers"][0]["args"].append("--kubelet-insecure-tls")
    return found
