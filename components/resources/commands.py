"""How a step becomes a Command. The options here keep commands safe, and docs/architecture.md gives the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pulumi
from pulumi_command import local, remote

from ..state import ClusterState, SavedCommand
from ..state.command import AnyReport
from ..steps.base import Step
from ..transport import sudo
from .login import Login
from .outputs import unknown_in_preview
from .sdk import LocalCommand, RemoteCommand

#: The resources that a step must wait for.
After = list[pulumi.Resource]
_Command = TypeVar("_Command", LocalCommand, RemoteCommand)
#: A step that has done its one job keeps the inputs that it did it with, so nothing can make it run again.
_KEPT_INPUTS = ["connection", "create", "stdin"]
#: The SDK insists on a connection, even for a command that keeps its saved one.
_NOWHERE = remote.ConnectionArgs(host="this-step-cannot-be-replaced.invalid", dial_error_limit=1)
#: `pulumi up --replace` disregards `ignore_changes`. This script then fails, so the state keeps the step's report.
_REFUSE_REPLACEMENT = "echo 'This step cannot be replaced. Run pulumi up with no --replace.' >&2; exit 1"


@dataclass(frozen=True)
class Later:
    """A step that can be planned only once earlier steps have reported."""

    key: str
    step: pulumi.Output[Any]
    is_secret: bool

    @classmethod
    def of(cls, kind: type[Step], node: str, build: Callable[..., Step], *inputs: pulumi.Input[Any]) -> "Later":
        """`build` gets the value of each input. A step of the whole cluster has an empty `node`."""
        step = pulumi.Output.all(*inputs).apply(lambda values: build(*values))
        return cls(kind.key_for(node), step, kind.is_secret)

    def under(self, key: str) -> "Later":
        """For a type of step that the state has under several names."""
        return replace(self, key=key)

    def in_operation(self, operation_id: str) -> "Later":
        return replace(self, step=self.step.apply(lambda step: step.in_operation(operation_id)))


def result_of(command: remote.Command | local.Command, kind: type[AnyReport]) -> pulumi.Output[AnyReport]:
    return command.stdout.apply(kind.parse)


def sealed_result_of(command: remote.Command, kind: type[AnyReport]) -> pulumi.Output[AnyReport]:
    """The seal is in the stdin that the command ran with, which is a saved one if this run has left it alone."""
    texts = pulumi.Output.all(command.stdin, command.stdout)
    return pulumi.Output.secret(texts.apply(lambda known: SavedCommand(*known).report(kind)))


@dataclass(frozen=True)
class Commands:
    """Makes the commands of one component."""

    parent: pulumi.Resource
    state: ClusterState
    #: By key.
    made: dict[str, pulumi.Resource] = field(default_factory=dict)

    def on_host(
        self,
        step: Step | Later,
        login: Login,
        after: Sequence[pulumi.Resource] = (),
        *,
        is_done: bool = False,
        reports_secret: bool = False,
    ) -> remote.Command:
        """Makes a converging step: it has no `delete` and no `triggers`, and any change runs it again in place.

        A step that `is_done` keeps its saved inputs, and does not run.
        """
        return self._remote(step.key, login, self._stdin(step), self._options(after, is_done, reports_secret))

    def done_on_host(self, key: str, login: Login, after: After) -> remote.Command:
        """Keeps a step that is done, and whose inputs are not known any more."""
        return self._remote(key, login, _REFUSE_REPLACEMENT, self._options(after, is_done=True))

    def here(
        self, step: Step | Later, after: Sequence[pulumi.Resource] = (), *, is_done: bool = False
    ) -> local.Command:
        """Makes a step on the machine where Pulumi runs."""
        return self._local(step.key, sudo.RUN_STDIN, self._stdin(step), self._options(after, is_done))

    def fail_on(self, key: str, trigger: pulumi.Input[str], errors: pulumi.Input[list[str]]) -> local.Command:
        """Makes a step that fails and prints the errors, if there are any. It runs again when `trigger` changes."""
        stdin = pulumi.Output.all(trigger, errors).apply(lambda known: "\n".join([known[0], *known[1], ""]))
        return self._local(key, "read -r _; ! grep . >&2", stdin, self._options())

    def record(
        self, key: str, text: pulumi.Input[str], after: Sequence[pulumi.Resource] = (), *, protect: bool | None = None
    ) -> local.Command:
        """Makes a command that runs nothing. It only keeps its text, and its place in the graph, in the state."""
        options = self._options(after).merge(pulumi.ResourceOptions(protect=protect))
        return self._make(LocalCommand, key, stdin=text, add_previous_output_in_env=False, opts=options)

    def keep(self, *keys: str) -> None:
        """Leaves as they are those of the steps that the state has and that this run has not made."""
        for key in keys:
            if not self.state.has(key) or key in self.made:
                continue
            options = pulumi.ResourceOptions(parent=self.parent, ignore_changes=["*"])
            if self.state.is_remote(key):
                self._make(RemoteCommand, key, connection=_NOWHERE, create=_REFUSE_REPLACEMENT, opts=options)
            else:
                self._make(LocalCommand, key, create=_REFUSE_REPLACEMENT, opts=options)

    def keep_after(self, key: str, after: After, login: Login | None = None) -> After:
        """Keeps a step as `keep` does, with dependencies. Returns it, if the state has it.

        Give it those that it ran with, and its login if it is remote: Pulumi writes the whole state for each resource
        whose dependencies change.
        """
        if self.state.has(key) and key not in self.made:
            options = pulumi.ResourceOptions(parent=self.parent, depends_on=after, ignore_changes=["*"])
            if login:
                self._make(RemoteCommand, key, connection=login.connection, create=_REFUSE_REPLACEMENT, opts=options)
            else:
                self._make(LocalCommand, key, create=_REFUSE_REPLACEMENT, opts=options)
        return [self.made[key]] if key in self.made else []

    def on_delete(self, step: Step, login: Login, guard: pulumi.ResourceOptions, *, is_armed: bool) -> remote.Command:
        """With no `create`, making or changing it opens no connection. Unless it is armed, nor does deleting it."""
        return self._make(
            RemoteCommand,
            step.key,
            connection=login.connection,
            delete=login.command_line(step.key) if is_armed else None,
            stdin=unknown_in_preview(login.stdin(self._stdin(step))),
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=self._deleting(guard),
        )

    def keep_on_delete(self, key: str, guard: pulumi.ResourceOptions, *, is_armed: bool) -> remote.Command:
        """Keeps a saved command of `on_delete`, with its connection. It keeps its `delete` only if it is armed."""
        kept = pulumi.ResourceOptions(ignore_changes=[*_KEPT_INPUTS, "delete"] if is_armed else _KEPT_INPUTS)
        return self._make(
            RemoteCommand,
            key,
            connection=_NOWHERE,
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=self._deleting(guard).merge(kept),
        )

    def _stdin(self, step: Step | Later) -> pulumi.Input[str]:
        stdin: pulumi.Input[str]
        if isinstance(step, Later):
            stdin = step.step.apply(lambda known: known.stdin(self.state))
        else:
            stdin = step.stdin(self.state)
        return pulumi.Output.secret(stdin) if step.is_secret else stdin

    def _remote(
        self, key: str, login: Login, stdin: pulumi.Input[str], options: pulumi.ResourceOptions
    ) -> remote.Command:
        return self._make(
            RemoteCommand,
            key,
            connection=login.connection,
            create=login.command_line(key),
            stdin=unknown_in_preview(login.stdin(stdin)),
            # Progress is on stderr, and the report on stdout.
            logging=remote.Logging.STDERR,
            add_previous_output_in_env=False,
            opts=options,
        )

    def _local(self, key: str, code: str, stdin: pulumi.Input[str], options: pulumi.ResourceOptions) -> local.Command:
        return self._make(
            LocalCommand,
            key,
            interpreter=["bash", "-c"],
            create=code,
            stdin=unknown_in_preview(stdin),
            logging=local.Logging.NONE,
            add_previous_output_in_env=False,
            opts=options,
        )

    def _make(self, kind: type[_Command], key: str, **arguments: Any) -> _Command:
        # These hold shell source and packed files. The plan and each Node show the settings in their place.
        arguments["opts"].hide_diffs = ["stdin", "stdout", "stderr"]
        command = kind(f"{self.state.name}/{key}", **arguments)
        self.made[key] = command
        return command

    def _deleting(self, guard: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
        # Otherwise a replacement that was refused would leave the old command in the state, for the next run to delete.
        return guard.merge(pulumi.ResourceOptions(parent=self.parent, delete_before_replace=True))

    def _options(
        self, after: Sequence[pulumi.Resource] = (), is_done: bool = False, reports_secret: bool = False
    ) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(
            parent=self.parent,
            depends_on=list(after),
            ignore_changes=_KEPT_INPUTS if is_done else None,
            additional_secret_outputs=["stdout"] if reports_secret else [],
        )


class Group(pulumi.ComponentResource):
    """A component that only holds commands."""

    def __init__(self, kind: str, state: ClusterState, parent: pulumi.Resource) -> None:
        super().__init__(f"slipway:index:{kind}", state.name, None, pulumi.ResourceOptions(parent=parent))
        self.commands = Commands(self, state)
        self.register_outputs({})
