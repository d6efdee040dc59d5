"""Finds a chart's values in what it renders. Any value may be a password, so each is treated as one."""

import base64
import json
from collections.abc import Callable, Iterator
from typing import Any

from . import Manifest

#: These keys say what an object is and what it runs. A preview is of no use without them.
_PUBLIC = {"apiVersion", "kind", "name", "namespace", "image", "labels", "matchLabels", "selector"}
#: A shorter value is found only where it stands alone, or nearly every string would match.
_SHORTEST = 4
#: A smaller number is a count, a port or a user's id.
_SMALLEST = 100_000


def strings_of(values: Any) -> frozenset[str]:
    """Returns each line of each value, and the forms in which templates usually write it."""
    found = set()
    for value in _leaves(values):
        found |= {line.strip() for line in value.splitlines()}
        found |= {base64.b64encode(value.encode()).decode(), json.dumps(value)[1:-1]}
    return frozenset(found - {""})


def hidden(manifest: Manifest, strings: frozenset[str], hide: Callable[[str], Any]) -> Manifest:
    """Returns a copy in which `hide` has replaced each string that holds one of `strings`."""

    def walk(value: Any, is_data: bool = False) -> Any:
        if isinstance(value, dict):
            # The keys of a ConfigMap are the user's own, and may be called `name` too.
            public = () if is_data else _PUBLIC
            return {key: item if key in public else walk(item, key == "data") for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        if isinstance(value, str) and (value in strings or any(each in value for each in long_ones)):
            return hide(value)
        return value

    long_ones = [each for each in strings if len(each) >= _SHORTEST]
    return dict(walk(manifest))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str) or (isinstance(value, int) and value >= _SMALLEST):
        yield str(value)
