"""The forms of a variable's value. Each function converts one, or raises an error that the report then shows."""

from typing import Any

_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class UnusableError(Exception):
    """The message continues a sentence that begins with the variable's name."""


def flag(value: Any) -> bool:
    """Works like Ansible's `bool` filter, because an INI file gives `yes` as a string."""
    word = str(value).lower()
    if word not in _FLAGS:
        raise UnusableError("is neither true nor false")
    return _FLAGS[word]


def text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise UnusableError("has a list or a mapping where Kubespray has one value")
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def number(value: Any) -> int:
    return int(text(value))


def items(value: Any) -> list[str]:
    """Text stands for a list of its parts between commas."""
    if isinstance(value, dict):
        raise UnusableError("has a mapping where Kubespray has a list")
    parts = map(text, value) if isinstance(value, list) else text(value).split(",")
    return [part.strip() for part in parts if part.strip()]


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UnusableError("is not a mapping")
    return value


def texts(value: Any) -> dict[str, str]:
    return {key: text(item) for key, item in mapping(value).items()}
