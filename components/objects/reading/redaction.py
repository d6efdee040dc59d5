"""Takes a chart's values out of Helm's messages, since any of them may be a password."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

_MASK = "[value]"
#: Shorter values are left, or the message would lose its line numbers and small words.
_SHORTEST = 3
#: From this length a value is also masked inside a longer word.
_DISTINCTIVE = 6


def without_values(message: str, values: Any) -> str:
    spellings = {spelling for text in _scalars(values) for spelling in _spellings(text)}
    # The longest comes first, so that a value is masked whole when another is a part of it.
    ordered = sorted((each for each in spellings if len(each) >= _SHORTEST), key=len, reverse=True)
    if ordered:
        message = re.sub("|".join(map(_pattern, ordered)), _MASK, message)
    # Go's YAML parser quotes only the start of a value.
    return re.sub(r"`[^`]*\.\.\.`", _MASK, message)


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item)
    elif isinstance(value, str):
        yield value
    elif value is not None and not isinstance(value, bool):
        yield str(value)
        # Helm holds each number as a float, and prints a large one like 1.234567e+06.
        yield re.sub(r"\.?0*e", "e", f"{value:.14e}")


def _spellings(text: str) -> Iterator[str]:
    """Yields the value plain, quoted by Go, in base64, and word by word, because YAML may have split it."""
    yield text
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield text.replace("'", "\\'")
    yield base64.b64encode(text.encode(errors="replace")).decode()
    yield from (part for part in re.split(r"[\s{}\[\],*&!'\"]+", text) if len(part) >= _DISTINCTIVE)


def _pattern(spelling: str) -> str:
    escaped = re.escape(spelling)
    return escaped if len(spelling) >= _DISTINCTIVE else rf"(?<!\w){escaped}(?!\w)"
