"""A step's stdin: bash assignments, in which every value is quoted, and then the line that starts the script."""

import shlex
from collections.abc import Mapping, Sequence

Value = str | int | bool | Sequence[str] | Mapping[str, str]

#: Reads all of stdin before anything runs, so that no program can swallow a part of it.
RUN_STDIN = 'eval "$(cat)"'


def launcher(user: str, step: str) -> str:
    """The whole command line. It means the same to sh, fish and csh, and holds nothing of the user's."""
    return as_root(user, f"bash -c '{RUN_STDIN}' slipway-{step}")


def as_root(user: str, command: str) -> str:
    return command if user == "root" else f"sudo -n {command}"


def assignments(variables: Mapping[str, Value]) -> str:
    return "".join(f"{_assignment(name, value)}\n" for name, value in variables.items())


def _assignment(name: str, value: Value) -> str:
    if isinstance(value, bool):
        return f"{name}={str(value).lower()}"
    if isinstance(value, str | int):
        return f"{name}={shlex.quote(str(value))}"
    # One item to a line, so that a preview's diff shows just the one that changed.
    if isinstance(value, Mapping):
        items = "".join(f"\n[{shlex.quote(key)}]={shlex.quote(value[key])}" for key in sorted(value))
        return f"declare -A {name}=({items}\n)"
    return f"{name}=(" + "".join(f"\n{shlex.quote(item)}" for item in value) + "\n)"
