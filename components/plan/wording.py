"""Lists of names and changes of settings, in few words."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..state import Settings


def listed(names: Iterable[str], limit: int | None = 8) -> str:
    """Returns a text like `cp1, w1 to w20 and 7 more`."""
    runs = list(_runs(sorted(names, key=_by_number)))
    shown = runs if limit is None or len(runs) <= limit else runs[: limit - 1]
    text = ", ".join(run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in shown)
    rest = sum(map(len, runs[len(shown) :]))
    return f"{text} and {rest} more" if rest else text


def nested(settings: Settings) -> dict[str, Any]:
    """Returns the settings that are set, with those that are JSON as data."""
    values = {key: json.loads(text) if text.startswith(("{", "[")) else text for key, text in settings.items()}
    return {key: value for key, value in values.items() if value}


def differing(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yields each innermost key whose value differs, with both values. None means that it is not set."""
    if old == new:
        return
    if all(isinstance(each, Mapping | None) for each in (old, new)):
        old, new = old or {}, new or {}
        for name in sorted({*old, *new}):
            yield from differing(old.get(name), new.get(name), f"{key}.{name}" if key else name)
    else:
        yield key, old, new


def shown(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    text = value if isinstance(value, str) and value.isprintable() and value else json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _by_number(name: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.*?)([0-9]+)", name)
    return (found[1], int(found[2])) if found else (name, -1)


def _runs(names: list[str]) -> Iterator[list[str]]:
    """Yields more than three names whose numbers follow each other as one list, and any other name alone."""

    def offset(numbered: tuple[int, str]) -> tuple[str, int]:
        prefix, number = _by_number(numbered[1])
        return prefix, number - numbered[0]

    for _, group in itertools.groupby(enumerate(names), offset):
        run = [name for _, name in group]
        yield from [run] if len(run) > 3 else ([name] for name in run)
