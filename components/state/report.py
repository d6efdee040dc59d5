"""How a step tells Slipway its result: lines of `key=value` on stdout, between two marks.

The marks keep out whatever a login shell prints. host/lib/report.sh writes them.
"""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

#: The format of the reports, notes and operations that this release saves. format1.py reads those before it.
FORMAT = 2
_BETWEEN_MARKS = re.compile(r"^<slipway-report (\d+)>\n(.*?)^</slipway-report>$", re.MULTILINE | re.DOTALL)

#: Values by their keys in the stack file, as plan/settings.py writes them.
Settings = dict[str, str]
Words = Annotated[list[str], BeforeValidator(lambda value: value.split() if isinstance(value, str) else value)]
#: An empty value reads as 0.
Number = Annotated[int, BeforeValidator(lambda value: value or 0)]


class NewerFormatError(Exception):
    """Shown as its message alone."""


def require_known_format(number: int) -> None:
    if number > FORMAT:
        raise NewerFormatError(f"A newer Slipway saved this state, in format {number}. Update Slipway.")


def text_of(stdout: str) -> str:
    """Returns the text between the marks. Format 1 had no marks, and its report is all of stdout."""
    blocks = _BETWEEN_MARKS.findall(stdout)
    if not blocks:
        return stdout
    for number, _ in blocks:
        require_known_format(int(number))
    return "".join(text for _, text in blocks)


def pairs_in(text: str) -> dict[str, str]:
    """Of two lines with the same key, the later one wins."""
    return dict(line.split("=", 1) for line in text.split("\n") if "=" in line)


def as_lines(pairs: dict[str, str]) -> str:
    return "\n".join(f"{key}={value}" for key, value in pairs.items())


class Report(BaseModel):
    """The result of a step. Each field is a key. An alias that ends in `.` or `:` takes all keys that begin so."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True)

    #: The name of the step in the state. It is a part of URNs, so it never changes.
    step: ClassVar[str]

    @classmethod
    def key(cls, node: str = "") -> str:
        """Returns the name under which the state has this step. A step of the whole cluster has no node."""
        return f"{node}/{cls.step}" if node else cls.step

    @classmethod
    def parse(cls, stdout: str) -> Self:
        return cls.from_text(text_of(stdout))

    @classmethod
    def from_text(cls, text: str) -> Self:
        pairs = pairs_in(text)
        groups = {}
        for field in cls.model_fields.values():
            prefix = field.alias or ""
            if prefix.endswith((".", ":")):
                groups[prefix] = {key.removeprefix(prefix): pairs[key] for key in pairs if key.startswith(prefix)}
        return cls.model_validate({**pairs, **groups})

    def lines(self) -> str:
        """Returns the given fields as text, for a script that saves them or reports them back."""
        given = self.model_dump(by_alias=True, exclude_unset=True, exclude={"settings"})
        return as_lines({key: str(value).lower() if isinstance(value, bool) else value for key, value in given.items()})


class ReportWithSettings(Report):
    #: Every key of the report. Most are settings that the host has put to use.
    settings: Settings

    @model_validator(mode="before")
    @classmethod
    def _keep_every_key(cls, pairs: dict[str, Any]) -> dict[str, Any]:
        return {"settings": pairs, **pairs}
