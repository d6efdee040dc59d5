"""`apiServer.files` and the like. Each file becomes a flag and a volume, so that all else treats it as any flag.

A file's path has a hash of its content. So a new content is a new flag, and a component that is rolled back still finds
its old file.
"""

import functools
import hashlib
from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from .control_plane import Component, Etcd, Volume
from .models import ClusterConfig

VOLUME = "slipway-flag-files"


def with_flag_files(config: ClusterConfig) -> ClusterConfig:
    changed: dict[str, Component | Etcd] = {}
    for key, component in config.components.items():
        flags = {flag: [path] for flag, path, _ in _files_of(key, component)}
        if not flags:
            continue
        update: dict[str, object] = {"extra_args": flags | component.extra_args}
        if isinstance(component, Component):
            update["extra_volumes"] = component.extra_volumes | {VOLUME: Volume(hostPath=_directory_of(key))}
        changed[to_snake(key)] = component.model_copy(update=update)
    return config.model_copy(update=changed) if changed else config


def flag_files(config: ClusterConfig, name: str) -> dict[str, bytes]:
    """Returns the files of the node's components, by path."""
    node, files = config.nodes[name], dict[str, bytes]()
    for key, component in config.components.items():
        if node.runs_etcd if isinstance(component, Etcd) else node.runs_api_server:
            files |= {path: data for _, path, data in _files_of(key, component)}
    return files


def _files_of(key: str, component: Component | Etcd) -> Iterator[tuple[str, str, bytes]]:
    for flag, file in sorted(component.files.items()):
        try:
            data = file.data
        except ValueError:
            # A rule reports it.
            continue
        yield flag, f"{_directory_of(key)}/{flag}-{_slow_hash(data)}", data


def _directory_of(key: str) -> str:
    # kubeadm mounts nothing into etcd but its data and its PKI.
    return "/etc/kubernetes/pki/etcd/slipway-files" if key == "etcd" else f"/etc/kubernetes/slipway-files/{key}"


@functools.cache
def _slow_hash(data: bytes) -> str:
    """The path is no secret, and the file may hold a password. So trying a guess against it must take long."""
    return hashlib.scrypt(data, salt=b"slipway", n=2**14, r=8, p=1, dklen=8).hex()
