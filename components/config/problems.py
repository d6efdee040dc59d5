"""What is wrong with a stack, as one line for each problem."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]
#: Whether the key at a path is as the user wrote it; see parse.py.
Intact = Callable[..., bool]


def show(value: object) -> str:
    """A user's value, short and on one line."""
    text = json.dumps(value, default=str, skipkeys=True)
    return text if len(text) <= 70 else f"{text[:67]}..."


def kind_of(value: object) -> str:
    """Names the type of a value that may hold a password, and so cannot be shown."""
    kinds = {type(None): "empty", bool: "true or false", int: "a number", float: "a number"}
    kinds |= {str: "a string", list: "a list", dict: "a mapping"}
    return kinds.get(type(value), f"a {type(value).__name__}")


def dotted(path: KeyPath) -> str:
    return "".join(map(_part_of_path, path)).removeprefix(".")


def _part_of_path(part: object) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    is_plain = isinstance(part, str) and part.isprintable() and part
    return f".{part if is_plain else show(part)}"


@dataclass(frozen=True)
class Problem:
    #: The path is empty for a problem of the file as a whole.
    path: KeyPath
    #: The cause, then the remedy.
    text: str
    #: Where the value stands, as `FILE, line N`, if that is known.
    place: str = ""

    def __str__(self) -> str:
        key = f"{dotted(self.path)}:" if self.path else ""
        place = f" ({self.place})" if self.place else ""
        return f"slipway:{key} {' '.join(self.text.splitlines())}{place}"


class ConfigError(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))
