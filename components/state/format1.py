"""The migration from format 1, which had no notes and no Operation. Only this file searches saved shell source.

A command that runs once keeps format 1 for the life of its node, so a state may hold both formats.
"""

import json
import re
import shlex

from ..digest import digest
from . import records
from .command import Notes, SavedCommand
from .operation import Operation
from .report import pairs_in
from .reports import ConfigureReport, UpdateReport


def notes_of(command: SavedCommand) -> Notes:
    def search(pattern: str) -> str:
        found = re.search(pattern, command.stdin, re.MULTILINE)
        return found[1] if found else ""

    reconcile = search(r"^reconcile=(\d+)$")
    proxy_login = shlex.split(search(r"^\[proxy\]=(.+)$"))
    credentials = shlex.split(search(r"\Atried=\(((?s:.*?))\n\)$"))
    return Notes(
        run_id=search(r"^nonce=(\w+)$"),
        reconcile=int(reconcile) if reconcile else None,
        # The steps of a rolling update reported its id.
        operation=pairs_in(command.stdout).get("nonce", "") if search(r"^step=(roll|configure)$") else "",
        owner=search(r"^owner='(.+)'$"),
        firewalld=bool(search(r"^(\[zones/slipway\.xml\])=")),
        proxy_login=digest(proxy_login) if proxy_login else "",
        credentials=digest(credentials) if credentials else "",
    )


def operation_of(record: str, text: str) -> Operation:
    if record == records.KEY_ROTATION:
        return Operation(id=text)
    saved = json.loads(text)
    steps = {UpdateReport.key(name): generation for name, generation in saved["nodes"].items()}
    if saved["configure"]:
        steps[ConfigureReport.key()] = ""
    # Such an update has left changes of its own, which its hosts cannot tell from edits made by hand.
    return Operation(id=saved["nonce"], steps=steps, reconcile=saved["reconcile"], overwrites=sorted(saved["nodes"]))
