"""The step that gives CoreDNS the settings under `coredns`. kubeadm goes on owning its objects."""

import json
from dataclasses import dataclass
from typing import Self

from ..config import ClusterConfig
from ..documents import merged
from ..plan import Plan, settings
from ..state import Notes
from ..state.reports import CoreDnsReport
from .base import Host, HostStep

_KUBEADMS_RESOURCES = {"limits": {"memory": "170Mi"}, "requests": {"cpu": "100m", "memory": "70Mi"}}


def resources_patch(config: ClusterConfig) -> str:
    """Returns a JSON patch of the Deployment, or an empty string if kubeadm's resources are wanted."""
    wanted = config.coredns.resources.model_dump(exclude_defaults=True)
    return _patch(merged(_KUBEADMS_RESOURCES, wanted)) if wanted else ""


@dataclass(frozen=True, kw_only=True)
class ConfigureCoreDns(HostStep):
    """Sets the replicas, the resources and the zones. One that leaves the stack file goes back to kubeadm's."""

    Result = CoreDnsReport
    name = Result.step
    script = "cluster/coredns.sh"

    replicas: str
    resources_patch: str
    kubeadms_patch: str
    #: By zone, its servers.
    zones: dict[str, str]
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        config = plan.config
        return cls(
            host=Host.first(plan),
            replicas=str(config.coredns.replicas or ""),
            resources_patch=resources_patch(config),
            kubeadms_patch=_patch(_KUBEADMS_RESOURCES),
            zones={zone: " ".join(servers) for zone, servers in config.coredns.zones.items()},
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(reconcile=config.reconcile, settings=settings.of_coredns(config)),
        )

    @classmethod
    def is_needed(cls, plan: Plan) -> bool:
        return bool(settings.of_coredns(plan.config)) or plan.state.has(cls.key_for())


def _patch(resources: object) -> str:
    return json.dumps([{"op": "add", "path": "/spec/template/spec/containers/0/resources", "value": resources}])
