"""First contact with a host, and the connection that follows from it."""

from typing import Any

import pulumi
from pulumi_command import local, remote

from ..plan import ssh
from ..plan.history import parse_report
from ..plan.steps import Plan
from . import shelf
from .commands import After, Commands, Login


def pin_host_key(
    plan: Plan, name: str, commands: Commands, bastion_key: pulumi.Output[str] | None, after: After = ()
) -> local.Command:
    on_the_way = bastion_key if bastion_key is not None and ssh.route_to(plan, name)[1:] else ""
    stdin = _for_a_script(plan, name, on_the_way).apply(
        lambda key: shelf.for_this_run(ssh.first_contact(plan, name, {ssh.BASTION: key}))
    )
    step = ssh.host_key_step(name).rpartition("/")[2]
    return commands.here(step, stdin, after=after, settled=ssh.has_made_contact(plan, name))


def key_of(contact: local.Command) -> pulumi.Output[str]:
    return contact.stdout.apply(lambda stdout: parse_report(stdout)["key"])


def log_in(plan: Plan, name: str, host_key: pulumi.Output[str], bastion_key: pulumi.Output[str] | None) -> Login:
    hop, keys, proxy = ssh.hop_to(plan, name), {name: host_key}, None
    if bastion_key is not None and plan.config.uses_bastion(name):
        keys[ssh.BASTION] = bastion_key
        # More tries, since all nodes are dialled through it at once, and its sshd turns away what it cannot take.
        proxy = remote.ProxyConnectionArgs(**_arguments(ssh.hop_to(plan, ssh.BASTION), bastion_key, retries=12))
    # Enough for a batch of drains on one busy sshd, and a dead host fails within a minute. Beyond a bastion the
    # provider sets no limit on a try.
    connection = remote.ConnectionArgs(**_arguments(hop, host_key, retries=1 if proxy else 7), proxy=proxy)
    return Login(hop.user, hop.credentials.sudo_password, connection, _for_a_script(plan, name, keys))


def _for_a_script(plan: Plan, name: str, keys: pulumi.Input[Any]) -> pulumi.Output[Any]:
    """A script made from host keys is secret if they are. Encrypting takes room in the state."""
    return pulumi.Output.secret(keys) if ssh.holds_a_secret(plan, name) else pulumi.Output.from_input(keys)


def _arguments(hop: ssh.Hop, host_key: pulumi.Output[str], retries: int) -> dict[str, Any]:
    secrets = {key: getattr(hop.credentials, key) for key in ("private_key", "private_key_password", "password")}
    return {
        "host": hop.address,
        "port": hop.port,
        "user": hop.user,
        "host_key": host_key,
        "dial_error_limit": retries,
        "per_dial_timeout": 5,
        **{key: pulumi.Output.secret(text) for key, text in secrets.items() if text},
    }
