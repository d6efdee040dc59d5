"""The keys under `hosts`. A pool and a node have most of them too."""

import posixpath
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from . import host_paths
from . import values as v
from .layers import by_manager
from .problems import show
from .project_files import FileContent
from .section import Section


def _lasting_path(path: str) -> str:
    if path != posixpath.normpath(path) or path.startswith("//") or path == "/":
        raise ValueError(f"{show(path)} is not a plain path. Write it with no //, no .. and no / at its end.")
    if not host_paths.lasts(path) or host_paths.is_within(path, "/proc", "/dev", "/var/lib/slipway"):
        raise ValueError(f"{show(path)} is Slipway's or Kubernetes' own, or would not outlive a reboot. Use another.")
    return path


def _mode(value: object) -> str:
    if isinstance(value, int):
        raise ValueError('is a number, which could be read as octal or as decimal. Write it in quotes, like "0644".')
    if not isinstance(value, str) or not re.fullmatch(r"0?[0-7]{3}", value):
        raise ValueError(f'{show(value)} is not a mode. Write it like "0644".')
    return value.zfill(4)


def _data_directory(path: str) -> str:
    usual = ("/var/lib/containerd", "/var/lib/etcd", "/var/lib/kubelet")
    if not re.fullmatch(r"(/[-\w.]+)+", path, re.ASCII):
        raise ValueError(f"{show(path)} cannot be used. Give a path of letters, digits, '-', '_' and '.'.")
    if host_paths.is_within(path, *usual, "/tmp", "/var/tmp") or path in ("/var", "/var/lib"):
        raise ValueError(f"{show(path)} is where the data is by default, or is temporary. Use one like /data/etcd.")
    return path


def _packages(value: Any) -> Any:
    if isinstance(value, list):
        # A wrong name would otherwise get a line for each package manager.
        for name in value:
            v.package_name(name)
        return by_manager(value)
    if not isinstance(value, dict):
        raise ValueError("is not a list. Write it like [open-iscsi], or like {apt: [nfs-common], dnf: [nfs-utils]}.")
    return value


def _port(text: str) -> str:
    found = re.fullmatch(r"([1-9][0-9]{0,4})(?:-([1-9][0-9]{0,4}))?/(tcp|udp|sctp)", text)
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= 65535:
        raise ValueError(f"{show(text)} is not a port with its protocol. Write it like 9100/tcp or 6800-7300/tcp.")
    return text


HostPath = Annotated[v.AbsolutePath, AfterValidator(_lasting_path)]
DataDirectory = Annotated[HostPath, AfterValidator(_data_directory)]
OpenPort = Annotated[str, BeforeValidator(str), AfterValidator(_port)]


class HostFile(FileContent):
    mode: Annotated[str, BeforeValidator(_mode)] = "0644"
    """The mode, in quotes. For a secret `content` the default is `0600`. The owner is root."""


class Packages(Section):
    apt: list[v.PackageName] | None = None
    """The packages for Debian and Ubuntu."""
    dnf: list[v.PackageName] | None = None
    """The packages for the RHEL family."""
    zypper: list[v.PackageName] | None = None
    """The packages for openSUSE."""

    def by_manager(self) -> dict[str, list[str]]:
        """Returns nothing if there is no package to install anywhere."""
        given = {manager: sorted(set(names)) for manager, names in self if names is not None}
        return given if any(given.values()) else {}


class DataDirectories(Section):
    containerd: DataDirectory | None = None
    """The directory for images and containers."""
    etcd: DataDirectory | None = None
    """The directory for etcd's data. Only a node that runs etcd uses it."""
    kubelet: DataDirectory | None = None
    """The directory for the kubelet's files and for `emptyDir` volumes."""


class NodeHosts(Section):
    sysctls: dict[v.SysctlName, v.SysctlValue] = {}
    """More kernel settings. Removing a setting here restores the value that it had before."""
    packages: Annotated[Packages, BeforeValidator(_packages, json_schema_input_type=list[str] | Packages)] = Packages()
    """Packages to install: a list, or a list for each package manager. They are never upgraded or removed."""
    files: dict[HostPath, HostFile] = {}
    """Files to write, by their path on the host. Removing one here restores what the host had."""
    kernel_modules: list[v.ModuleName] = []
    """Kernel modules to load, now and at each boot."""
    open_ports: list[OpenPort] = []
    """More ports to open in firewalld, such as `9100/tcp`."""
    data_dirs: DataDirectories = DataDirectories()
    """Directories on disks of their own. They cannot change once the node has joined."""


class Hosts(NodeHosts):
    firewalld: bool = True
    """Whether the cluster's ports are opened on a host that runs firewalld when it joins."""
