"""The step `check-objects`, and what it has found in this run."""

from functools import cached_property

import pulumi

from ..objects.changes import Changes
from ..objects.identity import Identity
from ..state.objects import CheckObjectsReport
from ..steps.objects import CheckObjects
from .commands import After, Commands
from .login import Login
from .sdk import wait_for_output


class ObjectCheck:
    """Its findings decide options of resources, which cannot be Outputs. So asking for one waits for the step."""

    def __init__(self, changes: Changes, commands: Commands, login: Login, after: After) -> None:
        self.changes = changes
        self.command = commands.on_host(CheckObjects.planned(changes), login, after, is_done=not changes.needs_check)

    @property
    def has_run(self) -> bool:
        return self._report is not None

    def found_installed(self, release: Identity) -> bool:
        return self._report is not None and release.text in self._report.installed

    def found_missing(self, identity: Identity) -> bool:
        return self._report is not None and identity.text in self._report.missing

    def unknown_until_run(self, value: str) -> pulumi.Output[str]:
        """In preview, the provider makes no dry run of an object that has an unknown part."""
        return self.command.stdout.apply(lambda _: value)

    @cached_property
    def _report(self) -> CheckObjectsReport | None:
        if pulumi.runtime.is_dry_run():
            return None
        try:
            stdout = wait_for_output(self.command.stdout)
        except Exception:
            # The step has failed, and Pulumi has said why.
            return None
        report = CheckObjectsReport.parse(stdout or "")
        return report if report.run_id == self.changes.plan.run_id else None
