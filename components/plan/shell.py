"""A step's stdin: bash assignments, in which every value is quoted, and then the line that starts the script."""

import base64
import gzip
import shlex
from collections.abc import Mapping, Sequence

Value = str | int | bool | Sequence[str] | Mapping[str, str]

#: Reads all of stdin before anything runs, so that no program can swallow a part of it.
RUN_STDIN = 'eval "$(cat)"'
# The provider quotes the command line in each error, so the code that uses a password comes on stdin, after it.
# No backslash, `!` or line break: fish and csh read those even inside quotes.
_READ_PASSWORD = 'IFS= read -r password; read -r code; eval "$code"'
# With one try at the password first, or sudo would take the next lines for more. It may not ask at all, so the
# command skips to a mark, which is $0. $1 is the script to run as root, if that is not stdin itself.
_USE_PASSWORD = (
    """say() { printf '%s\\n' "$password"; }; say | sudo -Skp "" true && { say; echo "$0"; cat; } | sudo -Skp "" """
    """bash -c 'read -r l; [ "$l" = "$0" ] || read -r l; eval "${1:-$(cat)}"' "$0" "$1" """
)


def launcher(user: str, step: str, has_sudo_password: bool = False) -> str:
    """The whole command line. It means the same to sh, fish and csh, and holds nothing of the user's."""
    return as_root(user, RUN_STDIN, step, has_sudo_password)


def as_root(user: str, script: str, step: str, has_sudo_password: bool) -> str:
    if has_sudo_password:
        command = f"bash -c '{_READ_PASSWORD}' slipway-{step}"
        return command if script == RUN_STDIN else f"{command} '{script}'"
    return f"{'' if user == 'root' else 'sudo -n '}bash -c '{script}' slipway-{step}"


def with_sudo_password(password: str, stdin: str) -> str:
    return f"{password}\n{_USE_PASSWORD}\n{stdin}" if password else stdin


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


def compressed(stdin: str) -> str:
    """For a secret stdin that settles: no diff shows it, and the state holds it twice."""
    packed = base64.b64encode(gzip.compress(stdin.encode(), mtime=0)).decode()
    return f'stdin=$(printf %s {packed} | base64 -d | gzip -d) && eval "$stdin"\n'
