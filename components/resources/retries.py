"""Steps that are written down before they run. steps/retries.py chooses them."""

from pulumi_command import remote

from ..plan import Plan
from ..state import records
from ..steps.base import Step
from ..steps.retries import Retries
from .commands import After, Commands, Later
from .login import Login


class RetryRecord:
    def __init__(self, plan: Plan, commands: Commands, after: After) -> None:
        self._retries = Retries(plan)
        operation = self._retries.operation()
        self._record: After = [commands.record(records.RETRIES, operation.text(), after)] if operation.steps else []

    def lists(self, key: str) -> bool:
        return key in self._retries.keys

    def on_host(self, commands: Commands, step: Step | Later, login: Login, after: After) -> remote.Command:
        operation_id = self._retries.operation_of(step.key)
        if not operation_id:
            return commands.on_host(step, login, after)
        # The dependency stays once it is made, since Pulumi writes the whole state for each one that changes.
        return commands.on_host(step.in_operation(operation_id), login, after + self._record)
