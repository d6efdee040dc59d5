"""The keys under `apiServer`, `controllerManager`, `scheduler` and `etcd`."""

from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from . import values as v
from .project_files import FileContent
from .section import Section

_ETCD_OWNED = (
    *("name", "data-dir", "wal-dir", "force-new-cluster", "initial-cluster", "initial-cluster-state"),
    *("advertise-client-urls", "initial-advertise-peer-urls", "listen-client-urls", "listen-peer-urls"),
)
#: etcd also reads each flag from such a variable.
_ETCD_OWNED_VARIABLES = tuple(f"ETCD_{flag.upper().replace('-', '_')}" for flag in _ETCD_OWNED)


def names_a_file(flag: str) -> bool:
    """Whether the flag's value is a file that is read. A value such as etcd-prefix's only looks like a path."""
    others = ("kubelet-certificate-authority", "kubelet-client-certificate", "kubelet-client-key", "tls-sni-cert-key")
    return flag in others or (flag.endswith(("file", "config")) and flag != "log-file")


def items_of(values: list[str]) -> list[str]:
    """The items of a flag that is a list: it may be given several times, each with commas."""
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def except_for(*owned: str) -> AfterValidator:
    def check(flags: dict[str, Any]) -> dict[str, Any]:
        taken = sorted(flags.keys() & owned)
        if taken:
            raise ValueError(f"{taken[0]} is set by Slipway. Remove it.")
        return flags

    return AfterValidator(check)


class Volume(Section):
    host_path: v.AbsolutePath
    """A file or directory that you have put on every control plane."""
    mount_path: v.AbsolutePath | None = None
    """The path inside the container. Default: `hostPath`."""
    read_only: bool = True
    """Set it to false for a directory of logs."""
    path_type: Literal["File", "Directory", "DirectoryOrCreate", "FileOrCreate", "Socket"] | None = None
    """The type that the kubelet requires the path to have."""


class Component(Section):
    extra_args: v.Flags = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: dict[v.VariableName, v.Line] = {}
    """Environment variables. They are not secret."""
    extra_volumes: dict[v.DnsLabel, Volume] = {}
    """Paths of the host that the component's flags need."""
    # The flags and the volume that stand for these are compared and recorded in their place.
    files: dict[v.FlagName, FileContent] = Field({}, exclude=True)
    """By the flag that names it, a file to put on every control plane. A new content restarts the component."""

    def on_host(self, path: str) -> str:
        """Returns the path on the host of the file that the component sees at `path`."""
        inside = PurePosixPath(path)
        mounts = {volume.mount_path or volume.host_path: volume.host_path for volume in self.extra_volumes.values()}
        # The deepest mount hides the others.
        for mounted in sorted(mounts, key=len, reverse=True):
            if inside.is_relative_to(mounted):
                return str(mounts[mounted] / inside.relative_to(mounted))
        return str(inside)


class ApiServer(Component):
    extra_args: Annotated[
        v.Flags, except_for("advertise-address", "bind-address", "secure-port", "service-cluster-ip-range")
    ] = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""

    @property
    def encryption_file(self) -> str | None:
        """The path on the host of the file that has the keys of encryption at rest."""
        paths = self.extra_args.get("encryption-provider-config")
        return self.on_host(paths[0]) if paths else None


class ControllerManager(Component):
    extra_args: Annotated[
        v.Flags, except_for("cluster-cidr", "node-cidr-mask-size", "secure-port", "service-cluster-ip-range")
    ] = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""


class Scheduler(Component):
    extra_args: Annotated[v.Flags, except_for("secure-port")] = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""


class Etcd(Section):
    extra_args: Annotated[v.Flags, except_for(*_ETCD_OWNED)] = {}
    """Flags by name, without `--`. A list gives the flag once for each value."""
    extra_env: Annotated[dict[v.VariableName, v.Line], except_for(*_ETCD_OWNED_VARIABLES)] = {}
    """Environment variables. They are not secret."""
    files: Annotated[dict[v.FlagName, FileContent], except_for(*_ETCD_OWNED)] = Field({}, exclude=True)
    """By the flag that names it, a file to put on every etcd member. A new content restarts etcd."""
