"""Changes that a live cluster cannot take, refused from the config and the state alone."""

import json
from collections.abc import Iterator

from ..config import ClusterConfig, Problem
from ..config.downloads import runtime_artifacts
from .history import History, Report

_FOR_GOOD = "It cannot change on a live cluster: put it back, or build a new cluster."
_NOT_YET = "This release cannot change it on a live cluster: put it back."


def cluster_settings(config: ClusterConfig) -> Report:
    """What a cluster is founded with, by key. A default of the catalog is left out: a release may move it."""
    settings = {
        "kubernetesVersion": config.kubernetes_version,
        "firstControlPlane": config.first,
        **{f"network.{key}": value for key, value in config.network.model_dump(by_alias=True).items()},
        # Calico reads it only when it first makes its address pool.
        "addons.calico.encapsulation": config.addons.calico.encapsulation,
        "addons.cilium.kubeProxyReplacement": config.addons.cilium.kube_proxy_replacement,
        "apiEndpoint.mode": config.api_endpoint.mode,
        "apiEndpoint.extraSans": sorted(set(config.api_endpoint.extra_sans)),
        "kubelet.config": config.kubelet.config,
        "kubeProxy.mode": config.kube_proxy.mode,
        "kubeProxy.config": config.kube_proxy.config,
        "containerd.config": config.containerd.config,
        **{f"artifacts.{key}.version": given.version for key, given in runtime_artifacts(config).values()},
        "images.haproxy": config.images.haproxy if "haproxy" in config.images.model_fields_set else None,
    }
    return {key: _text(value) for key, value in settings.items()}


def node_settings(config: ClusterConfig, name: str) -> Report:
    node = config.nodes[name]
    return {"role": node.role, "ip": node.cluster_ip, "instanceId": node.instance_id or ""}


def refusals(config: ClusterConfig, history: History) -> Iterator[Problem]:
    if history.cluster is None:
        return
    yield from _changed((), history.cluster, cluster_settings(config))
    # A control plane that was sent a key may be an etcd member already, even if its join failed.
    invited = history["credentials"].report.get("control_planes", "").split()
    for name in sorted({*history.members, *invited} - set(config.nodes)):
        if f"{name}/teardown" in history.steps:
            yield Problem(("nodes", name), "is in the cluster, and this release cannot remove a node. Put it back.")
    for name in sorted(set(history.members) & set(config.nodes)):
        yield from _changed(("nodes", name), history.members[name], node_settings(config, name))
        if history.was_reset(name) and config.nodes[name].is_control_plane:
            text = "was reset, and this release cannot bring a control plane back. Destroy the stack, or build another."
            yield Problem(("nodes", name), text)


def _changed(path: tuple[str, ...], was: Report, wanted: Report) -> Iterator[Problem]:
    for key, value in wanted.items():
        if was.get(key, value) != value:
            remedy = _FOR_GOOD if key.startswith("network.") or key in ("role", "ip") else _NOT_YET
            yield Problem(
                (*path, *key.split(".")), f"was {was[key] or 'unset'} and is now {value or 'unset'}. {remedy}"
            )


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, sort_keys=True)
