"""Steps that run where Pulumi runs and reach a host through OpenSSH, for what the command provider cannot do."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..plan import Plan
from ..state.reports import BastionKeyReport, HostKeyReport
from ..transport import sudo
from ..transport.scripts import script
from ..transport.shell import Value, assignments
from ..transport.ssh import BASTION, HostKeys, Route
from .base import HostStep
from .variables import Variables

# This is a command, since hardened hosts refuse TCP forwarding. It ends as soon as either direction does.
_RELAY = "bash -c 'exec 3<>/dev/tcp/127.0.0.1/6443; cat <&0 >&3 & cat <&3 & wait -n; kill 0'"
# A login shell may print before the command and after it, which would damage a backup or the API's TLS. So the command
# takes that shell's place, and all before a mark is dropped. The command line means the same to sh, fish and csh.
_REMOTE_OUTPUT = """set -o pipefail
remote_output() {
  remote "echo; echo slipway-output; exec $1" | {
    while IFS= read -r line && [[ $line != slipway-output ]]; do :; done
    cat
  }
}
"""


@dataclass(frozen=True)
class Session(Variables):
    """The logins that host/local/ssh.sh takes."""

    bastion: list[str]
    login: list[str]

    @classmethod
    def to(cls, plan: Plan, name: str, keys: HostKeys) -> "Session":
        route = route_to(plan, name)
        return cls(route.bastion.login(keys) if route.bastion else [], route.host.login(keys))


@dataclass(frozen=True)
class AsRoot(Variables):
    """A command line for the host, and the beginning of its stdin."""

    command: str
    input: str

    @classmethod
    def on(cls, plan: Plan, name: str, label: str, stdin: str = "", code: str = sudo.RUN_STDIN) -> "AsRoot":
        hop = route_to(plan, name).host
        password = hop.credentials.sudo_password
        return cls(sudo.command_line(hop.user, label, bool(password), code), sudo.with_password(password, stdin))


def route_to(plan: Plan, name: str) -> Route:
    return Route.to(name, plan.config, plan.secrets)


def pinned_key(plan: Plan, name: str) -> HostKeyReport | None:
    return plan.state.report(BastionKeyReport) if name == BASTION else plan.state.report(HostKeyReport, name)


def saved_keys(plan: Plan, name: str) -> HostKeys:
    """Returns the host keys on the way to the node. One that has not been pinned is empty."""
    keys = {}
    for hop in route_to(plan, name).hops:
        pinned = pinned_key(plan, hop.name)
        keys[hop.name] = pinned.public_key if pinned else ""
    return keys


def over_ssh(plan: Plan, step: HostStep) -> str:
    """Returns a local script that runs the step outside Pulumi, and prints what the step prints."""
    name = step.host.node
    variables = Session.to(plan, name, saved_keys(plan, name)).variables()
    variables |= AsRoot.on(plan, name, step.name, step.body()).variables()
    return _local_script(variables, 'remote_output "$command" < <(printf %s "$input")')


def relay_to_api(plan: Plan, keys: HostKeys) -> str:
    """Returns a local script that joins its stdin and stdout to the API server of the first control plane."""
    variables = Session.to(plan, plan.config.first, keys).variables() | {"command": _RELAY}
    return _local_script(variables, 'remote_output "$command"')


def _local_script(variables: Mapping[str, Value], last_line: str) -> str:
    return f"{assignments(variables)}{script('local/ssh.sh')}{_REMOTE_OUTPUT}{last_line}\n"
