"""Turns pydantic's errors into a cause and a remedy."""

import difflib

from pydantic_core import ErrorDetails

from .models import SECRETS
from .problems import KeyPath, Problem, show
from .schema import fields_at
from .values import supported_versions

_EXPECTED = {
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "list_type": "a list",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "string_type": "text",
}


def path_of(error: ErrorDetails) -> KeyPath:
    location = error["loc"]
    return location[:-1] if location[-1] == "[key]" else location


def explain(error: ErrorDetails) -> Problem:
    path, value, context = path_of(error), error["input"], error.get("ctx", {})
    match error["type"]:
        case "value_error":
            text = str(context["error"])
        case "extra_forbidden":
            text = _unknown_key(path)
        case "missing" if path == ("kubernetesVersion",):
            text = f"is required. Set it to one of {supported_versions()}."
        case "missing":
            text = f"is required. Add it. {fields_at(path[:-1])[str(path[-1])].description}"
        case "literal_error":
            text = f"{show(value)} is not a choice. Use {context['expected']}."
        case "greater_than_equal":
            text = f"{value} is too small. Give at least {context['ge']}."
        case "less_than_equal":
            text = f"{value} is too large. Give at most {context['le']}."
        case "too_long":
            text = f"has {context['actual_length']} items. Give at most {context['max_length']}."
        case "string_type" if isinstance(value, int | float):
            text = f"YAML read this as {show(value)}, not as text. Put it in quotes."
        case kind if kind in _EXPECTED:
            text = f"is {'empty' if value is None else show(value)}. Give {_EXPECTED[kind]}."
        case _:
            text = f"{error['msg']}."
    return Problem(path, text)


def _unknown_key(path: KeyPath) -> str:
    valid = [*fields_at(path[:-1]), *(SECRETS if len(path) == 1 else ())]
    key = str(path[-1]).lower()
    nearest = max(valid, key=lambda name: difflib.SequenceMatcher(None, key, name.lower()).ratio())
    return f"is not a known key. The nearest is {nearest}; docs/configuration.md lists them all."
