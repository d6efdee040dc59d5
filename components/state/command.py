"""A Pulumi command as the state has it, and the notes that Slipway leaves in it for later runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from .report import FORMAT, Report, require_known_format, text_of
from .sealing import unseal

AnyReport = TypeVar("AnyReport", bound=Report)
_NOTES_LINE = re.compile(r"#slipway-notes (\d+) (.*)")


class Notes(BaseModel):
    """JSON on the last line of a step's stdin. To the script it is a comment, and a change makes the step run again."""

    model_config = ConfigDict(frozen=True)

    #: Set it to this run's id to make the step run now.
    run_id: str = ""
    #: The value of `reconcile`, for a step that repairs drift.
    reconcile: int | None = None
    #: The run in which the node's own `reconcile` was last incremented.
    own_reconcile: str = ""
    #: A digest of whatever else the step must follow.
    after: str = ""
    #: The id of the Operation that the step ran in.
    operation: str = ""

    #: The owner line that a control plane was sent.
    owner: str = ""
    #: The settings that the step has put to use, so that the next plan can say what they were.
    settings: dict[str, str] | None = None
    #: The id of the scripts that a control plane has.
    scripts: str = ""
    #: Whether a teardown lacks its `delete` because of `adopt`.
    adopting: bool = False
    #: Whether the host has Slipway's firewalld files.
    firewalld: bool = False
    #: The run in which the proxy password last changed.
    proxy_change: str = ""

    # Only a secret stdin has these three.
    #: A digest of the proxy login.
    proxy_login: str = ""
    #: A digest of the host key and passwords that have been tried.
    credentials: str = ""
    #: The key to the secrets in the report; see sealing.py.
    seal: str = ""

    #: A digest of the step's variables, code and other notes.
    inputs: str = ""
    #: The length of the variables and code, which stand just before the notes.
    length: int = 0

    def line(self) -> str:
        return f"#slipway-notes {FORMAT} {self.model_dump_json(exclude_defaults=True)}\n"


@dataclass(frozen=True)
class SavedCommand:
    stdin: str = ""
    stdout: str = ""
    is_remote: bool = True
    #: The command line that deleting it runs, if any.
    delete: str = ""
    #: A teardown's connection, as the provider takes it. It holds secrets.
    connection: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def notes(self) -> Notes | None:
        """Returns None for a command of format 1."""
        found = _NOTES_LINE.fullmatch(self._split()[1])
        if not found:
            return None
        require_known_format(int(found[1]))
        return Notes.model_validate_json(found[2])

    def body(self, notes: Notes) -> str:
        """Returns the variables and code, without the sudo password that may come before them."""
        return self._split()[0][-notes.length :]

    def sudo_password(self) -> str:
        """It is the first line of what comes before the variables, if anything does."""
        notes = self.notes()
        return self._split()[0][: -notes.length].partition("\n")[0] if notes else ""

    def report(self, kind: type[AnyReport]) -> AnyReport:
        notes = self.notes() or Notes()
        return kind.from_text(unseal(text_of(self.stdout), notes.seal))

    def _split(self) -> tuple[str, str]:
        before, line_break, last_line = self.stdin.removesuffix("\n").rpartition("\n")
        return before + line_break, last_line
