"""The keys under `apiServer`, `controllerManager`, `scheduler` and `etcd`."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator

from . import values as v
from .section import Section


def _but(*owned: str) -> AfterValidator:
    def check(flags: dict[str, list[str]]) -> dict[str, list[str]]:
        if taken := sorted(flags.keys() & owned):
            raise ValueError(f"{taken[0]} is set by Slipway. Remove it.")
        return flags

    return AfterValidator(check)


class Volume(Section):
    host_path: v.AbsolutePath
    """A file or folder that you have put on every control plane."""
    mount_path: v.AbsolutePath | None = None
    """Default: `hostPath`."""
    read_only: bool = True
    """Off for a folder of logs."""
    path_type: Literal["File", "Directory", "DirectoryOrCreate", "FileOrCreate", "Socket"] | None = None
    """What the kubelet checks the path to be."""


class Component(Section):
    extra_args: v.Flags = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: dict[v.VariableName, v.Line] = {}
    """Environment variables. They are not secret."""
    extra_volumes: dict[v.DnsLabel, Volume] = {}
    """Paths of the host that its flags need."""


class ApiServer(Component):
    extra_args: Annotated[
        v.Flags, _but("advertise-address", "bind-address", "secure-port", "service-cluster-ip-range")
    ] = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""

    @property
    def encryption_file(self) -> str | None:
        """The path on the host of the file that has the keys of encryption at rest."""
        for path in map(PurePosixPath, self.extra_args.get("encryption-provider-config", [])):
            for volume in self.extra_volumes.values():
                if path.is_relative_to(mounted := volume.mount_path or volume.host_path):
                    return str(volume.host_path / path.relative_to(mounted))
            return str(path)
        return None


class ControllerManager(Component):
    extra_args: Annotated[
        v.Flags, _but("cluster-cidr", "node-cidr-mask-size", "secure-port", "service-cluster-ip-range")
    ] = {}
    """As for `apiServer`."""


class Scheduler(Component):
    extra_args: Annotated[v.Flags, _but("secure-port")] = {}
    """As for `apiServer`."""


class Etcd(Section):
    extra_args: Annotated[
        v.Flags,
        _but(
            *("name", "data-dir", "wal-dir", "force-new-cluster", "initial-cluster", "initial-cluster-state"),
            *("advertise-client-urls", "initial-advertise-peer-urls", "listen-client-urls", "listen-peer-urls"),
        ),
    ] = {}
    """As for `apiServer`."""
    extra_env: dict[v.VariableName, v.Line] = {}
    """As for `apiServer`."""
