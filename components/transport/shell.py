"""Bash assignments in which every value is quoted, so that a user's text stays text."""

import base64
import gzip
import shlex
from collections.abc import Mapping, Sequence

Value = str | int | bool | Sequence[str] | Mapping[str, str]


def assignments(variables: Mapping[str, Value]) -> str:
    return "".join(f"{_assignment(name, value)}\n" for name, value in variables.items())


def _assignment(name: str, value: Value) -> str:
    if isinstance(value, bool):
        return f"{name}={str(value).lower()}"
    if isinstance(value, str | int):
        return f"{name}={shlex.quote(str(value))}"
    # Each item has its own line, so that a preview's diff shows just the one that changed.
    if isinstance(value, Mapping):
        items = "".join(f"\n[{shlex.quote(key)}]={shlex.quote(value[key])}" for key in sorted(value))
        return f"declare -A {name}=({items}\n)"
    items = "".join(f"\n{shlex.quote(item)}" for item in value)
    return f"{name}=({items}\n)"


def compressed(stdin: str) -> str:
    """For a stdin that no diff shows. The state holds every stdin twice."""
    packed = base64.b64encode(gzip.compress(stdin.encode(), mtime=0)).decode()
    return f'stdin=$(printf %s {packed} | base64 -d | gzip -d) && eval "$stdin"\n'
