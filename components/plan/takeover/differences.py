"""Holds the stack file to the cluster that runs, so that a takeover changes no setting."""

from collections.abc import Iterator
from typing import Any

from ... import catalog
from ...config import ClusterConfig, ConfigError, Problem, parse
from ...config.downloads import downloads
from ...config.problems import KeyPath, dotted, show
from ...documents import merged
from .. import settings
from ..wording import listed
from .description import Description, leaves
from .nodes import containerd_version

_AS_IT_IS = "Take the cluster over as it is, and change it afterwards."
_LATER = "Make that edit after the takeover."


def problems(config: ClusterConfig, found: Description) -> Iterator[Problem]:
    yield from found.refusals
    if config.restore_from:
        yield Problem(("restoreFrom",), "needs blank hosts, and these have a live cluster. Remove it.")
    for name in sorted(config.nodes.keys() - found.surveys.keys()):
        yield Problem(
            ("nodes", name), "is offline or lost, and a takeover needs every host. Bring it back, or remove it."
        )
    if not found.settings:
        return
    try:
        live = _as_config(config, found)
    except ConfigError as error:
        remedy = "That is how the cluster runs, so change it with the old tool first."
        yield from (Problem(each.path, f"{each.text} {remedy}") for each in error.problems if not found.refusals)
        return
    yield from _differing(_of_cluster(live), _of_cluster(config))
    alike: dict[Problem, list[str]] = {}
    for name in sorted(found.surveys):
        for problem in _differing(_of_node(live, name), _of_node(config, name)):
            alike.setdefault(problem, []).append(name)
    yield from (Problem(each.path, f"on {listed(names)} {each.text}") for each, names in alike.items())
    yield from _additions(config, live, found)


def _as_config(config: ClusterConfig, found: Description) -> ClusterConfig:
    values = found.values()
    values["firstControlPlane"] = found.first_name
    values["artifacts"] = config.artifacts.model_dump(by_alias=True, exclude_unset=True)
    for name, node in values["nodes"].items():
        node["address"] = f"{name}.invalid"
    return parse(values)


def _differing(live: dict[KeyPath, Any], wanted: dict[KeyPath, Any]) -> Iterator[Problem]:
    def shown(value: Any) -> str:
        return (
            "unset" if value in (None, "") else show(value[0] if isinstance(value, list) and not value[1:] else value)
        )

    for path in sorted({*live, *wanted}):
        if live.get(path) != wanted.get(path):
            yield Problem(
                path, f"is {shown(wanted.get(path))}, and the cluster has {shown(live.get(path))}. {_AS_IT_IS}"
            )


def _of_cluster(config: ClusterConfig) -> dict[KeyPath, Any]:
    sections = {"api_server", "controller_manager", "scheduler", "etcd", "security", "feature_gates", "kube_proxy"}
    given = config.model_dump(by_alias=True, include={*sections, "kubernetes_version", "coredns"})
    given["network"] = {"coreDns": config.network.core_dns, "upstreamDns": config.network.upstream_dns}
    given["certificates"] = {"authority": config.certificates.authority}
    return leaves(given) | {tuple(key.split(".")): value for key, value in settings.immutable(config).items()}


def _of_node(config: ClusterConfig, name: str) -> dict[KeyPath, Any]:
    node = config.nodes[name]
    given: dict[str, Any] = {"nodes": settings.identity(config, name)}
    if node.has_node_object:
        kubelet = merged(config.kubelet.config, node.kubelet.config)
        given["kubelet"] = {"config": kubelet, "extraArgs": config.kubelet_flags_of(name)}
        given["containerd"] = {"config": config.containerd_of(name)}
    return leaves(given)


def _additions(config: ClusterConfig, live: ClusterConfig, found: Description) -> Iterator[Problem]:
    """These keys may hold more than the cluster has, or less, and never the other."""
    for key, addon in config.addons.by_key().items():
        is_there = ("addons", key, "managed") in found.settings or key == "nodeLocalDns"
        if is_there and addon.managed:
            yield Problem(("addons", key, "managed"), f"would change pods that run. Set it to false. {_LATER}")
    for name in sorted(found.surveys.keys() & found.first.nodes.keys()):
        for taint in set(config.taints_of(name)) - set(found.first.nodes[name].taints):
            yield Problem(("nodes", name), f"would get the taint {taint}. {_LATER}")
    lacking: list[KeyPath] = [("hosts", "files", path) for path in live.hosts.files.keys() - config.hosts.files.keys()]
    lacking += [("mirror", "registries", name) for name in live.mirror.registries.keys() - config.mirror.registries]
    for path in sorted(lacking):
        yield Problem(path[:2], f"lacks {dotted(path[2:])}, which the nodes use. `slipway import --live` writes it.")
    for name in sorted(set(live.api_endpoint.extra_sans) - set(config.api_endpoint.extra_sans)):
        yield Problem(("apiEndpoint", "extraSans"), f"lacks {name}, which clients may use. Add it. {_AS_IT_IS}")
    running = containerd_version(found)
    wanted = next(each.version for each in downloads(config) if each.program == "containerd")
    if catalog.numbers(wanted)[:2] < catalog.numbers(running)[:2]:
        text = f"is {wanted}, which may not read the data of containerd {running}. Give that version."
        yield Problem(("artifacts", "containerd", "version"), text)
