"""Steps that are written down before they run; see plan/attempts.py."""

import pulumi
from pulumi_command import remote

from ..plan.attempts import RECORD, Attempts
from .commands import After, Commands, Login


class AttemptRecord:
    def __init__(self, attempts: Attempts, commands: Commands, after: After) -> None:
        self._attempts, text = attempts, attempts.record()
        self._record = [commands.record(RECORD, text, after)] if text else []

    def is_due(self, name: str) -> bool:
        return name in self._attempts.due

    def on_host(
        self, commands: Commands, name: str, host: Login, stdin: pulumi.Input[str], after: After = ()
    ) -> remote.Command:
        """`name` is the step's in the state, such as `w1/prepare`."""
        if self._attempts.id_of(name):
            stdin = pulumi.Output.from_input(stdin).apply(lambda text: self._attempts.marked(name, text))
            # The edge stays once it is made, since Pulumi writes the whole state for each that changes.
            after = [*after, *self._record]
        return commands.on_host(name.rpartition("/")[2], host, stdin, after)
