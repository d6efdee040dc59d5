"""What is wrong with a stack, as one line for each problem."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]
#: Whether the key at a path is as the user wrote it; see parse.py.
Intact = Callable[..., bool]


def show(value: object) -> str:
    """A user's value, short and on one line."""
    text = json.dumps(value, default=str)
    return text if len(text) <= 70 else f"{text[:67]}..."


def dotted(path: KeyPath) -> str:
    parts = (f"[{p}]" if isinstance(p, int) else f".{p if p.isprintable() and p else show(p)}" for p in path)
    return "".join(parts).removeprefix(".")


@dataclass(frozen=True)
class Problem:
    path: KeyPath
    #: The cause, then the remedy.
    text: str

    def __str__(self) -> str:
        return f"slipway:{dotted(self.path)}: {' '.join(self.text.splitlines())}"


class ConfigError(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))
