"""A stack as the `pulumi` command shows it, and a way to its hosts."""

import argparse
import datetime
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ..config.arguments import COPY_TO, read_arguments
from ..config.prefixes import NAMESPACE
from ..config.stack_file import StackFile, read_stack_file, read_values
from ..config.stack_location import StackLocation, locate_stack
from ..plan import Plan
from ..state import ClusterState, SavedCommand, name_in_cluster, records
from ..steps.base import HostStep
from ..steps.session import over_ssh
from ..transport.sudo import RUN_STDIN


class CommandError(Exception):
    """The command prints this error's message, with no traceback."""


class NoClusterError(CommandError):
    pass


@dataclass(frozen=True)
class Stack:
    plan: Plan
    #: The cluster's resources, as `pulumi stack export` has them.
    resources: list[Any] = field(default_factory=list, repr=False)

    def run_step(self, step: HostStep, output: IO[bytes] | None = None, seconds: int | None = None) -> str:
        """Returns what the step prints, unless that goes to `output`."""
        return run_locally(over_ssh(self.plan, step), step.host.node, output, seconds)


def run_locally(script: str, node: str, output: IO[bytes] | None = None, seconds: int | None = None) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(["bash", "-c", RUN_STDIN], stdin=pipe, stdout=output or pipe, stderr=pipe) as process:
        try:
            report, errors = process.communicate(script.encode(), timeout=seconds)
        except subprocess.TimeoutExpired:
            # The script is not killed, so that it can remove its copy of the key.
            process.terminate()
            raise CommandError(f"no answer within {seconds} s") from None
    if process.returncode:
        lines = [line for line in errors.decode(errors="replace").splitlines() if not line.startswith(" ")]
        raise CommandError((lines or ["the connection ended"])[-1].removeprefix(f"{node}: "))
    return (report or b"").decode(errors="replace")


def require_stack_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][-A-Za-z0-9_.]{0,99}", name):
        raise CommandError("--stack: is not a valid name for a stack. Use letters, digits, '-', '_' and '.'.")
    return name


def read_settings(arguments: argparse.Namespace) -> StackFile:
    """Reads the config with no SSH key. The stack need not have been deployed."""
    keys = _pulumi(arguments.stack, "config", "--json")
    if _has_stack_file(keys) and not arguments.cluster:
        return _stack_file(keys, reads_keys=False)
    # The program may never have run, so the state need not have its arguments.
    found, has_failed = _arguments_in_a_preview(arguments.stack)
    if not found and has_failed and not _has_stack_file(keys):
        raise CommandError("The program's arguments come from a preview, which fails. Run `pulumi preview` to see why.")
    if not found:
        return _stack_file(keys, reads_keys=False)
    name = _one_of(sorted(found), arguments.cluster)
    if has_failed:
        # It does while `mirror.manifests` is still empty.
        print(f"warning: the preview fails, after it has given the arguments of Cluster {name}.", file=sys.stderr)
    return read_values(*read_arguments(found[name]), reads_keys=False)


def _arguments_in_a_preview(stack: str | None) -> tuple[dict[str, str], bool]:
    """Returns them by the name of each Cluster, and whether the preview has failed."""
    command = ["pulumi", "preview", "--non-interactive", *(["--stack", stack] if stack else [])]
    with tempfile.TemporaryDirectory() as directory:
        result = subprocess.run(command, env=os.environ | {COPY_TO: directory}, capture_output=True)
        return {file.name: file.read_text() for file in Path(directory).iterdir()}, result.returncode != 0


def open_stack(arguments: argparse.Namespace, *, needs_cluster: bool = True) -> Stack:
    keys = _pulumi(arguments.stack, "config", "--json")
    resources = _pulumi(arguments.stack, "stack", "export")["deployment"].get("resources") or []
    name, commands = _cluster_in(resources, arguments.cluster), {}
    ours = [each for each in resources if name_in_cluster(each["urn"], name)]
    for resource in ours:
        if resource["type"].startswith("command:"):
            commands[name_in_cluster(resource["urn"], name) or ""] = SavedCommand(
                _revealed(resource, "stdin"), _revealed(resource, "stdout"), delete=_revealed(resource, "delete")
            )
    state = ClusterState(commands, name=name)
    if not ours or (needs_cluster and not state.has_cluster):
        raise NoClusterError("This stack has no cluster. Run `pulumi up`, or name another stack with --stack.")
    stack, project = resources[0]["urn"].removeprefix("urn:pulumi:").split("::")[:2]
    if state.has(records.ARGUMENTS):
        file = read_values(*read_arguments(state.record_text(records.ARGUMENTS)))
    elif _has_stack_file(keys):
        file = _stack_file(keys, locate_stack(Path.cwd(), stack))
    else:
        raise CommandError("The state lacks the arguments of this program's Cluster. Run `pulumi up` once.")
    now = datetime.datetime.now(datetime.UTC)
    return Stack(Plan(file.config, state, project, stack, "the next run", now, secrets=file.secrets), ours)


def stack_to_take_over(arguments: argparse.Namespace) -> StackFile | None:
    """Returns the stack file of a stack that has no cluster, if that sets `adopt`."""
    keys = _pulumi(arguments.stack, "config", "--json")
    file = _stack_file(keys) if _has_stack_file(keys) else None
    return file if file and file.config.adopt else None


def _has_stack_file(keys: Mapping[str, Any]) -> bool:
    return any(key.startswith(f"{NAMESPACE}:") for key in keys)


def _stack_file(
    keys: Mapping[str, Any], location: StackLocation | None = None, *, reads_keys: bool = True
) -> StackFile:
    texts = {key: each.get("value", "") for key, each in keys.items()}
    secret_keys = [key for key, each in keys.items() if each.get("secret")]
    return read_stack_file(texts, secret_keys, location, reads_keys=reads_keys)


def _cluster_in(resources: list[Any], wanted: str | None) -> str:
    """Returns the name of the Cluster resource. A library program may have several."""
    names = sorted({each["urn"].split("::", 3)[3] for each in resources if each["type"] == "slipway:index:Cluster"})
    return _one_of(names, wanted)


def _one_of(names: list[str], wanted: str | None) -> str:
    if wanted and names and wanted not in names:
        raise CommandError(f"--cluster: this stack has no Cluster {wanted}. Use {', '.join(names)}.")
    if not wanted and len(names) > 1:
        raise CommandError(f"This stack has several clusters. Name one with --cluster: {', '.join(names)}.")
    return wanted or (names[0] if names else "cluster")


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
