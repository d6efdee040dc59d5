"""How a step becomes a Command. The options here are what keep commands safe; docs/architecture.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pulumi
from pulumi_command import local, remote

from ..plan.history import History
from ..plan.shell import RUN_STDIN, launcher, with_sudo_password
from .outputs import veiled
from .sdk import LocalCommand, RemoteCommand

After = Sequence[pulumi.Resource]
_Command = TypeVar("_Command", LocalCommand, RemoteCommand)
#: A step that has done its one job keeps the inputs that it did it with, so nothing can make it run again.
_SETTLED = ["connection", "create", "stdin"]
#: For a command that keeps its saved connection. The SDK insists on one.
_NOWHERE = remote.ConnectionArgs(host="this-step-cannot-be-replaced.invalid", dial_error_limit=1)
#: `pulumi up --replace` disregards `ignore_changes`. This script then fails, so the state keeps the step's report.
REFUSE_REPLACEMENT = "echo 'This step cannot be replaced. Run pulumi up with no --replace.' >&2; exit 1"


@dataclass(frozen=True, repr=False)
class Login:
    user: str
    sudo_password: str
    connection: remote.ConnectionArgs
    #: The pinned host keys on the way, as plan/ssh.py takes them.
    keys: pulumi.Output[dict[str, str]]

    def command(self, step: str) -> str:
        return launcher(self.user, step.rpartition("/")[2], bool(self.sudo_password))

    def stdin(self, text: pulumi.Input[str]) -> pulumi.Input[str]:
        if not self.sudo_password:
            return text
        return pulumi.Output.secret(text).apply(lambda known: with_sudo_password(self.sudo_password, known))


@dataclass(frozen=True)
class Commands:
    """Makes the commands of one component."""

    parent: pulumi.Resource
    prefix: str
    #: By step.
    made: dict[str, pulumi.Resource] = field(default_factory=dict)

    def on_host(
        self,
        step: str,
        host: Login,
        stdin: pulumi.Input[str],
        after: After = (),
        *,
        settled: bool = False,
        reports_secret: bool = False,
    ) -> remote.Command:
        """A converging step: it has no `delete` and no `triggers`, and any change runs it again in place."""
        return self._make(
            RemoteCommand,
            step,
            connection=host.connection,
            create=host.command(step),
            stdin=veiled(host.stdin(stdin)),
            # Progress is on stderr, and the report on stdout.
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=self._options(after, settled, secret=["stdout"] if reports_secret else []),
        )

    def on_delete(
        self, step: str, host: Login, stdin: str, guard: pulumi.ResourceOptions, *, is_armed: bool
    ) -> remote.Command:
        """With no `create`, making or changing it opens no connection. Unless it is armed, nor does deleting it."""
        return self._make(
            RemoteCommand,
            step,
            connection=host.connection,
            delete=host.command(step) if is_armed else None,
            stdin=veiled(host.stdin(stdin)),
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=self._deleting(guard),
        )

    def keep_on_delete(self, step: str, guard: pulumi.ResourceOptions, *, is_armed: bool) -> remote.Command:
        """A saved command of `on_delete`, with its saved connection. It keeps its `delete` only if it is armed."""
        kept = pulumi.ResourceOptions(ignore_changes=[*_SETTLED, "delete"] if is_armed else _SETTLED)
        return self._make(
            RemoteCommand,
            step,
            connection=_NOWHERE,
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=self._deleting(guard).merge(kept),
        )

    def keep(self, history: History, *steps: str) -> None:
        """Leaves as they are those of the steps that the state has and that this run has not made."""
        for step in steps:
            saved = history.steps.get(f"{self.prefix}/{step}".removeprefix(f"{history.cluster_name}/"))
            if saved and step not in self.made:
                options = pulumi.ResourceOptions(parent=self.parent, ignore_changes=["*"])
                if saved.is_remote:
                    self._make(RemoteCommand, step, connection=_NOWHERE, create=REFUSE_REPLACEMENT, opts=options)
                else:
                    self._make(LocalCommand, step, create=REFUSE_REPLACEMENT, opts=options)

    def here(
        self, step: str, stdin: pulumi.Input[str], run: str = RUN_STDIN, after: After = (), *, settled: bool = False
    ) -> local.Command:
        """A step on the machine where Pulumi runs."""
        return self._make(
            LocalCommand,
            step,
            interpreter=["bash", "-c"],
            create=run,
            stdin=veiled(stdin),
            logging=local.Logging.NONE,
            add_previous_output_in_env=False,
            opts=self._options(after, settled),
        )

    def record(
        self, step: str, text: pulumi.Input[str], after: After = (), *, protect: bool | None = None
    ) -> local.Command:
        """Runs nothing. It only keeps its text, and its place in the graph, in the state."""
        options = self._options(after).merge(pulumi.ResourceOptions(protect=protect))
        return self._make(LocalCommand, step, stdin=text, add_previous_output_in_env=False, opts=options)

    def _make(self, kind: type[_Command], step: str, **arguments: Any) -> _Command:
        self.made[step] = command = kind(f"{self.prefix}/{step}", **arguments)
        return command

    def _deleting(self, guard: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
        # Or a replacement that was refused would leave the old command in the state, for the next run to delete.
        return guard.merge(pulumi.ResourceOptions(parent=self.parent, delete_before_replace=True))

    def _options(self, after: After = (), settled: bool = False, secret: Sequence[str] = ()) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(
            parent=self.parent,
            depends_on=list(after),
            ignore_changes=_SETTLED if settled else None,
            additional_secret_outputs=list(secret),
        )
