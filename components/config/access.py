"""The keys that say how to log in. Their secrets are in secrets.py."""

from typing import Literal

from . import values as v
from .section import Section


class Bastion(Section):
    address: v.Address
    """The bastion's host name or IP address."""
    port: v.Port = 22
    """The bastion's SSH port."""
    user: v.UserName | None = None
    """The login on the bastion. It needs TCP forwarding, but no sudo and no shell. Default: `ssh.user`."""
    private_key_file: v.Line | None = None
    """The key for the bastion. Default: the bastion's secrets, else the key of `ssh`, else the SSH agent."""
    host_key: v.HostKey | None = None
    """The bastion's public host key. Default: the key is found as for any other host."""


class Ssh(Section):
    user: v.UserName = "root"
    """The login name. A user other than root needs sudo."""
    port: v.Port = 22
    """The SSH port of nodes that have no `port`."""
    private_key_file: v.Line | None = None
    """A private key, relative to the project. Default: the SSH secrets below, or the SSH agent."""
    host_key_checking: Literal["accept-new", "strict"] = "accept-new"
    """A host that known_hosts does not list is pinned on first contact (`accept-new`) or refused (`strict`)."""
    known_hosts_file: v.Line = "~/.ssh/known_hosts"
    """Slipway reads this file and `/etc/ssh/ssh_known_hosts` when it first connects. It writes to neither."""
    bastion: Bastion | None = None
    """A jump host through which the nodes are reached."""


class NodeSsh(Section):
    user: v.UserName | None = None
    """This node's login name. Default: `ssh.user`."""
    private_key_file: v.Line | None = None
    """This node's private key, in place of the cluster's."""
    host_key: v.HostKey | None = None
    """This node's public host key. It replaces the entry in known_hosts and the pinned key."""
    use_bastion: bool = True
    """If false, Slipway connects to this node directly."""
