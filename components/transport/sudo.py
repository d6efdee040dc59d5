"""The command line that runs a step's stdin as root."""

#: It reads all of stdin before anything runs, so that no program can swallow a part of it.
RUN_STDIN = 'eval "$(cat)"'
# The provider quotes the command line in each error, so the code that uses a password comes on stdin, after it.
# This has no backslash, `!` or line break, since fish and csh read those even inside quotes.
_READ_PASSWORD = 'IFS= read -r password; read -r code; eval "$code"'
# This tries the password once first, or sudo would take the next lines for more tries. sudo may not ask at all, so the
# command skips to a mark, which is $0. $1 is the script to run as root, if that is not stdin itself.
_USE_PASSWORD = (
    """say() { printf '%s\\n' "$password"; }; say | sudo -Skp "" true && { say; echo "$0"; cat; } | sudo -Skp "" """
    """bash -c 'read -r l; [ "$l" = "$0" ] || read -r l; eval "${1:-$(cat)}"' "$0" "$1" """
)


def command_line(user: str, label: str, has_password: bool = False, script: str = RUN_STDIN) -> str:
    """The result means the same to sh, fish and csh, and holds no text of the user's."""
    if has_password:
        command = f"bash -c '{_READ_PASSWORD}' slipway-{label}"
        return command if script == RUN_STDIN else f"{command} '{script}'"
    sudo = "" if user == "root" else "sudo -n "
    return f"{sudo}bash -c '{script}' slipway-{label}"


def with_password(password: str, stdin: str) -> str:
    return f"{password}\n{_USE_PASSWORD}\n{stdin}" if password else stdin
