"""The limit on how deep settings nest. It is checked first, because the later checks recurse."""

from collections.abc import Mapping
from typing import Any

from .problems import ConfigError, KeyPath, Problem

MAX_DEPTH = 100
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep, which is the limit, or holds itself. Flatten it."


def refuse_deep_nesting(values: Mapping[str, Any]) -> None:
    level: list[tuple[KeyPath, Any]] = [((), values)]
    for _ in range(MAX_DEPTH):
        # The key is the value's id, so that a value which is used in many places is followed once.
        inner: dict[int, tuple[KeyPath, Any]] = {}
        for path, holder in level:
            for key, item in holder.items() if isinstance(holder, Mapping) else enumerate(holder):
                if isinstance(item, Mapping | list | tuple):
                    inner[id(item)] = ((*path, key)[:3], item)
        level = list(inner.values())
    if level:
        raise ConfigError(Problem(path, TOO_DEEP) for path in dict.fromkeys(path for path, _ in level))
