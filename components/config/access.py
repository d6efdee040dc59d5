"""The keys that say how to log in. Their secrets are in secrets.py."""

from typing import Literal

from . import values as v
from .section import Section


class Bastion(Section):
    address: v.Address
    """A host name or an IP address."""
    port: v.Port = 22
    """Its SSH port."""
    user: v.UserName | None = None
    """Default: `ssh.user`. It needs no sudo and no shell, only TCP forwarding."""
    private_key_file: v.Line | None = None
    """Without it: the bastion's secrets, else the key of `ssh`, else the agent."""
    host_key: v.HostKey | None = None
    """Its public key. Default: as for any host."""


class Ssh(Section):
    user: v.UserName = "root"
    """The login. Any other than root needs sudo."""
    port: v.Port = 22
    """The port, for nodes that name none."""
    private_key_file: v.Line | None = None
    """A key, relative to the project. Without it: the secrets below, or the SSH agent."""
    host_key_checking: Literal["accept-new", "strict"] = "accept-new"
    """A host that known_hosts does not list is pinned on first contact (`accept-new`) or refused (`strict`)."""
    known_hosts_file: v.Line = "~/.ssh/known_hosts"
    """Read at first contact, with `/etc/ssh/ssh_known_hosts`. Never written."""
    bastion: Bastion | None = None
    """A jump host through which the nodes are reached."""


class NodeSsh(Section):
    user: v.UserName | None = None
    """Default: `ssh.user`."""
    private_key_file: v.Line | None = None
    """In place of the cluster's key."""
    host_key: v.HostKey | None = None
    """Its public key, in place of known_hosts and of the key that was pinned."""
    use_bastion: bool = True
    """Off, this node is dialled directly."""
