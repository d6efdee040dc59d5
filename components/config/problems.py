"""What is wrong with a stack, as one line for each problem."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]


def show(value: object) -> str:
    """A user's value, short and on one line."""
    text = json.dumps(value, default=str)
    return text if len(text) <= 70 else f"{text[:67]}..."


@dataclass(frozen=True)
class Problem:
    path: KeyPath
    #: The cause, then the remedy.
    text: str

    def __str__(self) -> str:
        key = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part if part.isprintable() and part else show(part)}"
            for part in self.path
        )
        return f"slipway:{key.removeprefix('.')}: {self.text}"


class ConfigError(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))
