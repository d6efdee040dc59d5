"""A stack as the `pulumi` command shows it, and a way to its hosts."""

import datetime
import json
import subprocess
from dataclasses import dataclass, field
from typing import IO, Any

from ..config.stack_file import read_stack_file
from ..plan import Plan
from ..state import ClusterState, SavedCommand, name_in_cluster
from ..steps.base import HostStep
from ..steps.session import over_ssh
from ..transport.sudo import RUN_STDIN

_CLUSTER = "cluster"


class CommandError(Exception):
    """The command prints this error's message, with no traceback."""


@dataclass(frozen=True)
class Stack:
    plan: Plan
    #: The cluster's resources, as `pulumi stack export` has them.
    resources: list[Any] = field(default_factory=list, repr=False)

    def run_step(self, step: HostStep, output: IO[bytes] | None = None, seconds: int | None = None) -> str:
        """Returns what the step prints, unless that goes to `output`."""
        script = over_ssh(self.plan, step).encode()
        pipe = subprocess.PIPE
        with subprocess.Popen(["bash", "-c", RUN_STDIN], stdin=pipe, stdout=output or pipe, stderr=pipe) as process:
            try:
                report, errors = process.communicate(script, timeout=seconds)
            except subprocess.TimeoutExpired:
                # The script is not killed, so that it can remove its copy of the key.
                process.terminate()
                raise CommandError(f"no answer within {seconds} s") from None
        if process.returncode:
            lines = [line for line in errors.decode(errors="replace").splitlines() if not line.startswith(" ")]
            raise CommandError((lines or ["the connection ended"])[-1].removeprefix(f"{step.host.node}: "))
        return (report or b"").decode(errors="replace")


def stack_keys(name: str | None) -> tuple[dict[str, str], set[str]]:
    """Returns the value of each key, and the keys that are secrets."""
    keys = _pulumi(name, "config", "--json")
    return {key: each.get("value", "") for key, each in keys.items()}, {k for k in keys if keys[k].get("secret")}


def open_stack(name: str | None) -> Stack:
    file = read_stack_file(*stack_keys(name))
    resources = _pulumi(name, "stack", "export")["deployment"].get("resources") or []
    commands = {}
    for resource in resources:
        key = name_in_cluster(resource["urn"], _CLUSTER)
        if key and resource["type"].startswith("command:"):
            commands[key] = SavedCommand(
                _revealed(resource, "stdin"), _revealed(resource, "stdout"), delete=_revealed(resource, "delete")
            )
    state = ClusterState(commands)
    if not state.has_cluster:
        raise CommandError("This stack has no cluster. Run `pulumi up`, or name another stack with --stack.")
    stack, project = resources[0]["urn"].removeprefix("urn:pulumi:").split("::")[:2]
    plan = Plan(file.config, state, project, stack, "", datetime.datetime.now(datetime.UTC), secrets=file.secrets)
    return Stack(plan, [each for each in resources if name_in_cluster(each["urn"], _CLUSTER)])


def _revealed(resource: Any, key: str) -> str:
    value = resource.get("outputs", {}).get(key, "")
    return str(json.loads(value["plaintext"]) if isinstance(value, dict) else value)


def _pulumi(stack: str | None, *arguments: str) -> Any:
    """Pulumi keeps the terminal, to ask for a passphrase or say what is wrong."""
    command = ["pulumi", *arguments, "--show-secrets", *(["--stack", stack] if stack else [])]
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    except FileNotFoundError:
        raise CommandError("pulumi is not on PATH. Install it.") from None
    if result.returncode:
        raise CommandError(
            "Pulumi cannot read the stack. Run this in the project's directory, as you would `pulumi up`."
        )
    try:
        return json.loads(result.stdout)
    except ValueError:
        raise CommandError(
            "Pulumi printed more than the stack. If it has a passphrase, set PULUMI_CONFIG_PASSPHRASE."
        ) from None
