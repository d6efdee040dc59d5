"""The settings that reach a host with no restart, for the plan. Each step saves its own in its notes."""

import hashlib
import json
from collections.abc import Iterator, Mapping

from ..config import ClusterConfig, Problem
from ..state import ClusterState, Settings
from ..state.reports import HostFacts, HostSettingsReport, PrepareReport

#: The key whose values are checksums. They are never shown, since a file may hold a password.
FILES = "hosts.files"


def of_prepare(config: ClusterConfig, name: str) -> Settings:
    hosts = config.hosts_of(name)
    mirrors = {registry: mirror.url for registry, mirror in config.mirror.registries.items()}
    ports = sorted(set(hosts.open_ports))
    return _texts({"hosts.sysctls": hosts.sysctls, "hosts.openPorts": ports, "mirror.registries": mirrors})


def of_host_settings(config: ClusterConfig, name: str) -> Settings:
    hosts = config.hosts_of(name)
    packages = hosts.packages.by_manager()
    is_one_list = len(packages) == 3 and packages["apt"] == packages["dnf"] == packages["zypper"]
    return _texts(
        {
            "hosts.packages": packages["apt"] if is_one_list else packages,
            "hosts.kernelModules": sorted(set(hosts.kernel_modules)),
            FILES: {path: f"{file.mode} {hashlib.sha256(file.data).hexdigest()}" for path, file in hosts.files.items()},
            "registries": {key: each.username or "a CA" for key, each in config.registries.items()},
        }
    )


def of_node_object(config: ClusterConfig, name: str) -> str:
    """Returns JSON, or an empty string for a node that has none of these."""
    given = config.nodes[name].model_dump(include={"labels", "annotations", "taints"}, exclude_defaults=True)
    return json.dumps(given, sort_keys=True) if given else ""


def wanted(config: ClusterConfig, name: str) -> Settings:
    return of_prepare(config, name) | of_host_settings(config, name)


def applied(config: ClusterConfig, state: ClusterState, name: str) -> Settings:
    """A state of format 1 does not say what `prepare` has set, so that is taken to be as wanted."""
    prepared = state.notes(PrepareReport.key(name)).settings
    if prepared is None:
        prepared = of_prepare(config, name)
    return prepared | (state.notes(HostSettingsReport.key(name)).settings or {})


def refusals(config: ClusterConfig, name: str, facts: HostFacts) -> Iterator[Problem]:
    if "flatcar" in facts.system and config.hosts_of(name).packages.by_manager():
        remedy = "Give the packages only to the pools or nodes that run another system."
        yield Problem(("nodes", name), f"runs Flatcar, which has no package manager for hosts.packages. {remedy}")


def _texts(values: Mapping[str, object]) -> Settings:
    return {key: json.dumps(value, sort_keys=True) for key, value in values.items() if value}
