"""Settings that are passed on to another program, such as a chart's values. No model describes them."""

import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, JsonValue

from .problems import KeyPath, dotted, show

#: The fields that say what a raw document is.
KIND = (("apiVersion",), ("kind",))
#: Pulumi passes on a date that is not in quotes in this form.
REWRITTEN_DATE = r"\d{4}-\d\d-\d\d [\d:.]+ [-+]\d{4} \S+"


def _only_json(value: Any, path: KeyPath = ()) -> Any:
    """Raw settings may hold a chart's passwords, so these messages name the place and not the value."""
    place = f" at {dotted(path)}" if path else ""
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise ValueError(f"has a key{place} that is not a string. Make it one.")
            _only_json(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _only_json(item, (*path, index))
    elif isinstance(value, str) and re.fullmatch(REWRITTEN_DATE, value):
        raise ValueError(f"has a date{place}, which Pulumi has rewritten with a time. Put it in quotes.")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"has a number{place} that is not finite. Give it as a string.")
    elif not isinstance(value, str | int | float | None):
        raise ValueError(f"has a {type(value).__name__}{place}, which JSON cannot hold. Give it as a string.")
    return value


def without(*owned: tuple[str, ...]) -> AfterValidator:
    """Refuses raw settings that Slipway must set itself, and empty values, which TOML cannot hold."""

    def check(settings: dict[str, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
        for key, value in settings.items():
            here = (*path, key)
            replaces_owned = not isinstance(value, dict) and any(other[: len(here)] == here for other in owned)
            if here in owned or replaces_owned:
                raise ValueError(f"{show('.'.join(here))} is set by Slipway. Remove it.")
            for item in value if isinstance(value, list) else [value]:
                if item is None:
                    raise ValueError(f"{show('.'.join(here))} has no value. Give it one, or remove it.")
                if isinstance(item, dict | list):
                    check(item if isinstance(item, dict) else {"[]": item}, here)
        return settings

    return AfterValidator(check)


RawSettings = Annotated[dict[str, JsonValue], BeforeValidator(_only_json)]
