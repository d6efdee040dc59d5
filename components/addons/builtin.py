"""The built-in addons, in the order in which they are installed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..config import ClusterConfig
from . import (
    Manifest,
    calico,
    cilium,
    envoy_gateway,
    flannel,
    gateway_api,
    kube_router,
    local_path,
    metallb,
    metrics_server,
    node_local_dns,
    upstream,
)


@dataclass(frozen=True)
class BuiltIn:
    objects: Callable[[ClusterConfig, Any], list[Manifest]]
    #: For objects that name none.
    namespace: str | None = None


#: By key under `addons`.
BUILT_IN_ADDONS = {
    "gatewayApi": BuiltIn(gateway_api.objects),
    "calico": BuiltIn(calico.objects),
    "cilium": BuiltIn(cilium.objects, "kube-system"),
    "flannel": BuiltIn(flannel.objects),
    "kubeRouter": BuiltIn(kube_router.objects),
    "nodeLocalDns": BuiltIn(node_local_dns.objects),
    "prometheusCrds": BuiltIn(upstream.objects),
    "csiSnapshots": BuiltIn(upstream.objects),
    "metricsServer": BuiltIn(metrics_server.objects),
    "localPath": BuiltIn(local_path.objects),
    "certManager": BuiltIn(upstream.objects),
    "metallb": BuiltIn(metallb.objects),
    "envoyGateway": BuiltIn(envoy_gateway.objects),
    "argoCd": BuiltIn(upstream.objects, "argocd"),
}
