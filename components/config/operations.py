"""The keys under `hosts`, `preflight`, `backup`, `certificates` and `timeouts`."""

from typing import Annotated, Literal

from pydantic import Field

from . import values as v
from .section import Section


class Hosts(Section):
    firewalld: bool = True
    """Whether the cluster's ports are opened on a host that runs firewalld when it joins."""
    sysctls: dict[v.SysctlName, v.SysctlValue] = {}
    """More kernel settings. One that is removed here gets back the value that it had before."""


class Preflight(Section):
    skip: list[v.CheckName] = []
    """[Checks](hosts.md#preflight) to overrule, by the names that their messages give, and kubeadm's own."""

    def skips(self, check: str) -> bool:
        return check.lower() in map(str.lower, self.skip)


class Backup(Section):
    enabled: bool = True
    """Whether each control plane takes backups from a timer."""
    schedule: Literal["hourly", "daily", "weekly"] = "daily"
    """How often."""
    keep: Annotated[v.WholeNumber, Field(ge=1)] = 7
    """How many stay on each control plane. As many of those taken before upgrades stay beside them."""
    folder: v.BackupPath = "/var/backups/slipway"
    """Where they stay. `destroy` keeps it."""
    copy_command: v.Line | None = None
    """A bash command that copies each scheduled one off the host. It runs there as root, with the file in `$1`."""


class Certificates(Section):
    auto_renew: bool = True
    """Whether each control plane renews kubeadm's certificates from a timer, about four months before they expire."""


class Timeouts(Section):
    connect: v.Seconds = 30
    """For a host's SSH server to answer at first contact."""
    download: v.Seconds = 900
    """For each file and each image."""
    kubeadm: v.Seconds = 240
    """For each thing that an init, a join or a roll waits on."""
    drain: v.Seconds = 300
    """For the pods of one node to leave it."""
    reboot: v.Seconds = 900
    """For a host to come back from a reboot."""
    ready: v.Seconds = 600
    """For the nodes to be Ready and DNS to answer, and for each workload of an addon."""
