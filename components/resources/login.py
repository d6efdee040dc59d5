"""The connection to a host whose key has been pinned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi_command import remote
from pydantic.alias_generators import to_snake

from ..config.secrets import Credentials
from ..state import SavedCommand
from ..transport import sudo
from ..transport.ssh import BASTION, Hop, Route

_SECRETS = ("private_key", "private_key_password", "password")


@dataclass(frozen=True, repr=False)
class Login:
    hop: Hop
    connection: remote.ConnectionArgs
    #: The pinned host keys on the way, for a step that goes through OpenSSH.
    keys: pulumi.Output[dict[str, str]]

    @classmethod
    def along(cls, route: Route, host_key: pulumi.Output[str], bastion_key: pulumi.Output[str] | None) -> "Login":
        keys, proxy = {route.host.name: host_key}, None
        if route.bastion and bastion_key is not None:
            keys[BASTION] = bastion_key
            # All nodes connect through the bastion at once, and its sshd turns away what it cannot take.
            proxy = remote.ProxyConnectionArgs(**_arguments(route.bastion, bastion_key, retries=12))
        # Seven tries are enough for a batch of drains on one busy sshd, and a dead host fails within a minute. Beyond a
        # bastion the provider sets no limit on a try.
        connection = remote.ConnectionArgs(**_arguments(route.host, host_key, retries=1 if proxy else 7), proxy=proxy)
        return cls(route.host, connection, for_a_script(route, keys))

    @classmethod
    def as_saved(cls, name: str, teardown: SavedCommand) -> "Login":
        """For a node that leaves. The stack file no longer says how to log in, and its teardown does."""
        saved = _saved_arguments(teardown.connection)
        if "proxy" in teardown.connection:
            saved["proxy"] = remote.ProxyConnectionArgs(**_saved_arguments(teardown.connection["proxy"]))
        credentials = Credentials(sudo_password=teardown.sudo_password())
        hop = Hop(name, saved["host"], int(saved["port"]), saved["user"], credentials, host_key=None)
        return cls(hop, remote.ConnectionArgs(**saved), pulumi.Output.from_input({}))

    def command_line(self, key: str) -> str:
        return sudo.command_line(self.hop.user, key.rpartition("/")[2], bool(self.hop.credentials.sudo_password))

    def stdin(self, text: pulumi.Input[str]) -> pulumi.Input[str]:
        password = self.hop.credentials.sudo_password
        if not password:
            return text
        return pulumi.Output.secret(text).apply(lambda known: sudo.with_password(password, known))


def for_a_script(route: Route, keys: pulumi.Input[Any]) -> pulumi.Output[Any]:
    """A script that is made from host keys is secret if they are. Encrypting takes room in the state."""
    return pulumi.Output.secret(keys) if route.holds_a_secret else pulumi.Output.from_input(keys)


def _saved_arguments(connection: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {to_snake(key): value for key, value in connection.items()}
    return {key: pulumi.Output.secret(value) if key in _SECRETS else value for key, value in arguments.items()}


def _arguments(hop: Hop, host_key: pulumi.Output[str], retries: int) -> dict[str, Any]:
    secrets = {key: getattr(hop.credentials, key) for key in _SECRETS}
    return {
        "host": hop.address,
        "port": hop.port,
        "user": hop.user,
        "host_key": host_key,
        "dial_error_limit": retries,
        "per_dial_timeout": 5,
        **{key: pulumi.Output.secret(text) for key, text in secrets.items() if text},
    }
