"""Rules for what a fleet adds to a cluster: canaries, hooks, files and logins. See rules.py for `intact`."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .backup_key import recipient_in
from .flag_files import VOLUME
from .hosts import NodeHosts
from .models import REGISTRY_LOGINS, ClusterConfig
from .problems import Intact, KeyPath, Problem, show
from .project_files import MAX_BYTES, FileContent, read_project_file
from .suggestions import nearest


def _canaries(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for index, name in enumerate(config.rollout.only or ()):
        path = ("rollout", "only", index)
        if name in config.nodes and name in config.node_pools:
            yield Problem(path, f"{name} is both a node and a pool. Rename the pool, which changes no host.")
        elif name not in config.nodes and name not in config.node_pools:
            similar = nearest(name, [*config.nodes, *config.node_pools])
            if intact("nodes", name) and intact("nodePools", name):
                remedy = f"The nearest is {similar}." if similar else "Remove it."
                yield Problem(path, f"{name} is no node and no pool. {remedy}")


def _hooks(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for key, hook in config.hooks.by_key().items():
        if not hook.script:
            continue
        path = ("hooks", key, "command")
        if hook.run_on == "node" and ".." in PurePosixPath(hook.script).parts:
            yield Problem(path, f"{show(hook.script)} has .. in it. Give a file inside the project.")
            continue
        try:
            # A local program may be of any size.
            data = read_project_file(hook.script, MAX_BYTES if hook.run_on == "node" else 2**30)
        except ValueError as error:
            yield Problem(path, str(error))
            continue
        if data.startswith(b"#!") and data.partition(b"\n")[0].endswith(b"\r"):
            yield Problem(path, f"{show(hook.script)} has Windows line endings. Save it with LF.")
        elif hook.run_on == "local" and not os.access(Path(hook.script), os.X_OK):
            yield Problem(path, f"{show(hook.script)} is not executable. Run chmod +x on it.")


def _every_hosts(config: ClusterConfig) -> Iterator[tuple[KeyPath, NodeHosts]]:
    yield ("hosts",), config.hosts
    for name, node in config.nodes.items():
        yield ("nodes", name, "hosts"), node.hosts


def _sources(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    files: dict[KeyPath, FileContent] = {}
    for path, hosts in _every_hosts(config):
        files |= {(*path, "files", name): file for name, file in hosts.files.items()}
    for key, component in config.components.items():
        files |= {(key, "files", flag): file for flag, file in component.files.items()}
    for path, file in files.items():
        try:
            size = len(file.data)
        except ValueError as error:
            yield Problem((*path, "source"), str(error))
            continue
        if size > MAX_BYTES:
            yield Problem((*path, "content"), "is larger than 1 MiB, which is the limit. Make it smaller.")


def _flag_files(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for key, component in config.components.items():
        for flag in component.files:
            if not all("/slipway-files/" in value for value in component.extra_args.get(flag, ())):
                yield Problem((key, "files", flag), f"is in {key}.extraArgs too. Keep one of them.")
        if not component.files and VOLUME in getattr(component, "extra_volumes", ()):
            yield Problem((key, "extraVolumes", VOLUME), "is a name that Slipway uses. Choose another.")


def _host_paths(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    seen = set()
    for name in config.nodes:
        hosts, directories = config.hosts_of(name), config.data_directories_of(name)
        if id(hosts) in seen:
            continue
        seen.add(id(hosts))
        here: KeyPath = ("hosts",) if hosts is config.hosts else ("nodes", name, "hosts")
        for (key, one), (other_key, other) in itertools.permutations(directories.items(), 2):
            if PurePosixPath(one).is_relative_to(other) and (one != other or key > other_key):
                yield Problem((*here, "dataDirs", key), f"is in that of {other_key}. Give each a directory of its own.")
        for file in hosts.files:
            holders = [str(each) for each in PurePosixPath(file).parents if str(each) in hosts.files]
            if holders:
                yield Problem((*here, "files", file), f"is inside {holders[0]}, which is a file. Keep one of them.")
        if REGISTRY_LOGINS in hosts.files and any(each.username for each in config.registries.values()):
            yield Problem((*here, "files", REGISTRY_LOGINS), "holds the logins of registries. Keep one of them.")


def _registries(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, registry in config.registries.items():
        mirror = config.mirror.registries.get(name)
        if not registry.username and not registry.ca and intact("registries", name, whole=True):
            yield Problem(("registries", name), "would do nothing. Give it a username or a ca.")
        elif registry.username and mirror and mirror.username:
            text = f"and mirror.registries.{name}.username would share one password. Keep one of them."
            yield Problem(("registries", name, "username"), text)


def _backup_key(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    if config.backup.encrypt_to:
        try:
            recipient_in(config.backup.encrypt_to)
        except ValueError as error:
            yield Problem(("backup", "encryptTo"), str(error))


def _dns_zones(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for zone, servers in config.coredns.zones.items():
        if f".{zone}".endswith(f".{config.network.dns_domain}") or f".{config.network.dns_domain}".endswith(f".{zone}"):
            text = f"would take names of the cluster's own {config.network.dns_domain}. Use another zone."
            yield Problem(("coredns", "zones", zone), text)
        elif config.network.dns_ip in servers:
            yield Problem(("coredns", "zones", zone), "names CoreDNS itself, which would loop. Name another server.")


FLEET_RULES = (_canaries, _hooks, _sources, _flag_files, _host_paths, _registries, _backup_key, _dns_zones)
