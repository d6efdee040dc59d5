"""Rules for the raw settings of the kubelet and kube-proxy, which both ignore a field that they do not know."""

from collections.abc import Iterator
from typing import Any

from .. import catalog
from .component_fields import ADDED_IN, ANY_KEY, KUBE_PROXY, KUBELET, Shape
from .models import ClusterConfig
from .problems import Intact, KeyPath, Problem, kind_of
from .suggestions import nearest, places_in_shape

_EXPECTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string, in quotes",
    list: "a list",
    dict: "a mapping of keys to values",
}
_STATIC_PODS = "/etc/kubernetes/manifests"


def _kubelet_settings(config: ClusterConfig) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    yield ("kubelet", "config"), config.kubelet.config
    for name, node in sorted(config.nodes.items()):
        if node.kubelet.config:
            yield ("nodes", name, "kubelet", "config"), node.kubelet.config


def _fields(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    minor = catalog.minor_of(config.kubernetes_version)
    for path, settings in _kubelet_settings(config):
        yield from _mismatches(settings, KUBELET, path, "the kubelet")
        for field in sorted(settings.keys() & ADDED_IN):
            if catalog.numbers(minor) < catalog.numbers(ADDED_IN[field]):
                text = f"is new in Kubernetes {ADDED_IN[field]}, and {minor} would ignore it. Remove it until then."
                yield Problem((*path, field), text)
    yield from _mismatches(config.kube_proxy.config, KUBE_PROXY, ("kubeProxy", "config"), "kube-proxy")


def _mismatches(value: Any, shape: Shape, path: KeyPath, component: str) -> Iterator[Problem]:
    expected = shape if isinstance(shape, type) else type(shape)
    if not _is_a(value, expected):
        yield Problem(path, f"is {kind_of(value)}. Give {_EXPECTED[expected]}.")
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            yield from _mismatches(item, shape[0], (*path, index), component)
    elif isinstance(shape, dict):
        for key, item in value.items():
            if key in shape or ANY_KEY in shape:
                yield from _mismatches(item, shape.get(key, shape.get(ANY_KEY)), (*path, key), component)
            else:
                yield Problem((*path, key), f"is not a field, so {component} would ignore it. {_remedy(key, shape)}")


def _is_a(value: Any, expected: type) -> bool:
    if expected is object:
        return True
    if expected is float:
        return type(value) in (int, float)
    if expected is int and isinstance(value, float):
        return value.is_integer()
    return type(value) is expected


def _remedy(key: str, shape: dict[str, Shape]) -> str:
    suggestion = " or ".join(places_in_shape(key, shape)) or nearest(key, shape)
    if suggestion:
        return f"The nearest is {suggestion}."
    return "Remove it, or look it up in Kubernetes' reference of configuration APIs."


def _health_checks(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    """With these settings the kubelet runs, but kubeadm and Slipway wait for it in vain."""
    for path, settings in _kubelet_settings(config):
        if settings.get("healthzPort") == 0:
            yield Problem((*path, "healthzPort"), "is 0, which turns off the kubelet's health check. Remove it.")
        if settings.get("healthzBindAddress", "") not in ("", "127.0.0.1", "0.0.0.0", "::"):
            text = "would hide the kubelet from its health check on 127.0.0.1. Use 0.0.0.0, or remove it."
            yield Problem((*path, "healthzBindAddress"), text)
        if settings.get("registerNode") is False:
            yield Problem((*path, "registerNode"), "is false, so no node could join. Remove it.")
    places: list[KeyPath] = []
    for name in sorted({*config.control_planes, *config.etcd_members}):
        # kubeadm fills in an empty path of the cluster's, but not one of a node's own.
        own = config.nodes[name].kubelet.config.get("staticPodPath")
        used = (config.kubelet.config.get("staticPodPath") or _STATIC_PODS) if own is None else own
        if str(used).rstrip("/") != _STATIC_PODS:
            places.append(("kubelet",) if own is None else ("nodes", name, "kubelet"))
    for place in dict.fromkeys(places):
        remedy = "Set it only under a worker's kubelet."
        text = f"must be {_STATIC_PODS} on a control plane or a member of etcd, which runs from there. {remedy}"
        yield Problem((*place, "config", "staticPodPath"), text)


COMPONENT_RULES = (_fields, _health_checks)
