"""The user's own files that a control plane must have before its components start with the wanted settings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...config import ClusterConfig
from ...config.control_plane import Component, Etcd, Volume, names_a_file
from ..variables import Variables

#: kubeadm or Slipway makes these, so a host that has not joined cannot have them.
_GENERATED = re.compile(
    r"/etc/kubernetes/(pki/(etcd/)?(ca|sa|apiserver|apiserver-etcd-client|apiserver-kubelet-client|front-proxy-ca"
    r"|front-proxy-client|healthcheck-client|peer|server)\.(crt|key|pub)"
    r"|(admin|super-admin|kubelet|controller-manager|scheduler)\.conf|slipway/encryption\.yaml)"
)
_SYSTEM_CAS = (
    "/etc/ssl/certs",
    "/etc/ca-certificates",
    "/etc/pki",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)
#: What kubeadm and Slipway mount into each component, at the host's own path.
_MOUNTED = {
    "apiServer": ("/etc/kubernetes/pki", "/etc/kubernetes/slipway", *_SYSTEM_CAS),
    "controllerManager": ("/etc/kubernetes/pki", *_SYSTEM_CAS),
    "scheduler": (),
    "etcd": ("/etc/kubernetes/pki/etcd", "/var/lib/etcd"),
}


@dataclass(frozen=True)
class NeededFiles(Variables):
    """For host/lib/needed-files.sh. Each field maps a path to the key of the stack file that names it."""

    needed_files: dict[str, str]
    needed_volumes: dict[str, str]
    unmounted_files: dict[str, str]

    @classmethod
    def of(cls, config: ClusterConfig, name: str) -> "NeededFiles":
        found: dict[str, dict[str, str]] = {"needed_files": {}, "needed_volumes": {}, "unmounted_files": {}}
        node = config.nodes[name]
        for section, component in config.components.items():
            runs_here = node.runs_etcd if isinstance(component, Etcd) else node.runs_api_server
            if not runs_here:
                continue
            for kind, path, key in _needs(section, component):
                if not _GENERATED.fullmatch(path):
                    found[kind].setdefault(path, key)
        return cls(**found)

    def __bool__(self) -> bool:
        return bool(self.needed_files or self.needed_volumes or self.unmounted_files)


def _needs(section: str, component: Component | Etcd) -> Iterator[tuple[str, str, str]]:
    volumes = component.extra_volumes if isinstance(component, Component) else {}
    for name, volume in volumes.items():
        # The runtime makes a missing directory, which is of use only to a component that writes there.
        is_made = (volume.path_type or "").endswith("OrCreate") or (not volume.path_type and not volume.read_only)
        if not is_made:
            yield "needed_volumes", volume.host_path, f"{section}.extraVolumes.{name}"
    for flag, path in _paths_in(component.extra_args):
        key = f"{section}.extraArgs.{flag}"
        innermost = _volume_of(path, list(volumes.values()))
        if innermost:
            if innermost.path_type != "FileOrCreate":
                yield "needed_files", str(innermost.host_path / path.relative_to(_mount_path(innermost))), key
        elif any(map(path.is_relative_to, _MOUNTED[section])):
            yield "needed_files", str(path), key
        elif not path.is_relative_to("/dev"):
            yield "unmounted_files", str(path), key


def _paths_in(flags: dict[str, list[str]]) -> Iterator[tuple[str, PurePosixPath]]:
    for flag, values in flags.items():
        if names_a_file(flag):
            for value in values:
                # CERTIFICATE,KEY:NAMES
                parts = value.partition(":")[0].split(",") if flag == "tls-sni-cert-key" else [value]
                yield from ((flag, PurePosixPath(part)) for part in parts if part.startswith("/"))


def _mount_path(volume: Volume) -> str:
    return volume.mount_path or volume.host_path


def _volume_of(path: PurePosixPath, volumes: list[Volume]) -> Volume | None:
    holding = [volume for volume in volumes if path.is_relative_to(_mount_path(volume))]
    return max(holding, key=lambda volume: len(_mount_path(volume)), default=None)
