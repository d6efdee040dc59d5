"""Surveying hosts that no state knows, for `slipway import --live` and `slipway status`."""

import datetime
import secrets
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from ..config.stack_file import StackFile
from ..plan import Plan
from ..plan.takeover.survey import Survey
from ..state import ClusterState, SavedCommand
from ..state.reports import SurveyReport
from ..steps.preflight import ScanHostKey
from ..steps.takeover import SurveyHost
from ..transport.ssh import BASTION
from .stack import CommandError, Stack, run_locally


def survey_hosts(file: StackFile, names: Iterable[str]) -> dict[str, Survey]:
    """Raises one error that names every host which did not answer."""
    scans: dict[str, SavedCommand] = {}
    config, run_id = file.config, secrets.token_hex(8)

    def plan_with(commands: dict[str, SavedCommand]) -> Plan:
        now = datetime.datetime.now(datetime.UTC)
        return Plan(config, ClusterState(commands), "", "", run_id, now, secrets=file.secrets)

    def scan(name: str, bastion_key: str = "") -> dict[str, SavedCommand]:
        step = ScanHostKey.planned(plan_with({}), name, bastion_key, leaves_preflight=False)
        return {step.key: SavedCommand(stdout=run_locally(step.body(), name))}

    def survey(name: str) -> Survey | str:
        bastion_key = "".join(each.report(ScanHostKey.Result).public_key for each in scans.values())
        try:
            plan = plan_with(scans | scan(name, bastion_key))
            return Survey.of(SurveyReport.parse(Stack(plan).run_step(SurveyHost.planned(plan, name), seconds=300)))
        except CommandError as error:
            return f"{name}: {error}"

    if config.ssh.bastion:
        scans |= scan(BASTION)
    names = list(names)
    with ThreadPoolExecutor(16) as pool:
        answers = dict(zip(names, pool.map(survey, names), strict=True))
    errors = [each for each in answers.values() if isinstance(each, str)]
    if errors:
        raise CommandError("\n".join(errors))
    return {name: each for name, each in answers.items() if isinstance(each, Survey)}
