"""A rotation of the encryption key, as one chain of steps around the update of the control planes."""

import base64
import secrets

from ...plan.key_rotation import PHASES, key_of
from ...state import records
from ...steps.key_rotation import AddKey, RotateKey
from ..commands import After
from ..run import Run


def begin(run: Run, after: After) -> After:
    rotation = run.plan.key_rotation
    if not rotation.is_pending:
        return after
    saved = run.commands.record(records.KEY_ROTATION, rotation.operation(run.plan.run_id).text(), after)
    return _run_phases(run, rotation.phases_before_the_update, [saved])


def finish(run: Run, after: After) -> After:
    rotation = run.plan.key_rotation
    if rotation.is_pending:
        after = _run_phases(run, rotation.phases_after_the_update, after)
        record = rotation.record_of_the_end(run.plan.run_id)
        after = [run.commands.record(record.key(), record.lines(), after)]
    run.commands.keep(records.KEY_ROTATION, records.EncryptionRecord.key())
    for name in run.plan.config.control_planes:
        run.commands.keep(*(key_of(name, phase) for phase in PHASES))
    return after


def _run_phases(run: Run, phases: tuple[str, ...], after: After) -> After:
    for phase in phases:
        kind, secret = RotateKey, ""
        if phase == "add":
            kind, secret = AddKey, base64.b64encode(secrets.token_bytes(32)).decode()
        for name in run.plan.key_rotation.nodes_for(phase):
            after = [run.commands.on_host(kind.planned(run.plan, name, phase, secret), run.nodes[name].login, after)]
    return after
