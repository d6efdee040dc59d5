"""Turns pydantic's errors into a cause and a remedy."""

from pydantic_core import ErrorDetails

from .problems import KeyPath, Problem, kind_of, show
from .schema import fields_at
from .suggestions import advice_for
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
    "string_type": "a string",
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
            text = f"is not a known key. {advice_for(path)}"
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
        case "too_short":
            text = "is empty. Give at least one item, or remove it."
        case "too_long":
            text = f"has {context['actual_length']} items. Give at most {context['max_length']}."
        case "string_type" if isinstance(value, int | float):
            text = f"YAML read this as {show(value)}, not as a string. Put it in quotes."
        case kind if kind in _EXPECTED:
            # A mapping or a list, or a value in place of one, may hold a chart's values or a Secret's patch.
            may_be_secret = kind in ("dict_type", "model_type", "list_type") or isinstance(value, dict | list | None)
            text = f"is {kind_of(value) if may_be_secret else show(value)}. Give {_EXPECTED[kind]}."
        case _:
            text = f"{error['msg']}."
    return Problem(path, text)
