"""The keys under `preflight`, `backup`, `certificates` and `timeouts`."""

from typing import Annotated, Literal

from pydantic import Field

from . import values as v
from .section import Section


class Preflight(Section):
    skip: list[v.CheckName] = []
    """[Checks](hosts.md#preflight) to skip, by the names in their messages. kubeadm's checks count too."""

    def skips(self, check: str) -> bool:
        return check.lower() in map(str.lower, self.skip)


class Backup(Section):
    enabled: bool = True
    """Whether each control plane takes backups from a timer."""
    schedule: Literal["hourly", "daily", "weekly"] = "daily"
    """How often a backup is taken."""
    keep: Annotated[v.WholeNumber, Field(ge=1)] = 7
    """How many scheduled backups stay on each control plane. As many pre-upgrade backups stay too."""
    folder: v.BackupPath = "/var/backups/slipway"
    """The directory that holds the backups. `destroy` keeps it."""
    copy_command: v.Line | None = None
    """A bash command that copies each backup off the host. It runs as root, with the file in `$1`."""
    encrypt_to: v.Line | None = None
    """A public RSA key, relative to the project. Each backup that leaves a host is encrypted to it, with `openssl`."""


class Certificates(Section):
    auto_renew: bool = True
    """Whether each control plane renews kubeadm's certificates from a timer, about four months before they expire."""
    authority: Annotated[v.WholeNumber, Field(ge=1)] = 1
    """Increment it to [replace the CAs](authorities.md) and the service-account key. The old ones stay trusted."""
    trust_from: Annotated[v.WholeNumber, Field(ge=1)] = 1
    """The oldest authority that is still trusted. Increasing it restarts the pods that hold an older token or CA."""

    @property
    def trusted_count(self) -> int:
        return self.authority - self.trust_from + 1


class Timeouts(Section):
    connect: v.Seconds = 30
    """The wait for a host's SSH server during the host key scan, and then for its first login."""
    download: v.Seconds = 900
    """The limit for each download of a file or an image."""
    packages: v.Seconds = 900
    """The wait for a busy package manager, and then the limit for installing `hosts.packages`."""
    kubeadm: v.Seconds = 240
    """The limit for each wait in an init, a join or a rolling update."""
    drain: v.Seconds = 300
    """The wait for the pods of one node to leave it."""
    reboot: v.Seconds = 900
    """The wait for a host to come back from a reboot."""
    ready: v.Seconds = 600
    """The wait for one more node or network pod to be Ready, for DNS to answer, and for each workload of an addon."""
