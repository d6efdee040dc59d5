"""The programs that `backup.copyCommand` runs, as far as that can be told without running it."""

import re
import shlex

from ...config import ClusterConfig

_WORD = r"""(?:[^\s|&;()<>'"\\`]|\\.|'[^']*'|"(?:\\.|[^"\\])*")+"""
_TOKEN = re.compile(rf"\s*(?:(?P<redirection>\d*[<>]+&?|&>+)|(?P<separator>[|&;]+)|(?P<word>{_WORD}))")
_ASSIGNMENT = re.compile(r"\w+\+?=")
#: After one of these, a name may be no program, or be found elsewhere than it would be now.
_ENDS_THE_SEARCH = {"if", "for", "while", "until", "case", "select", "function", "{", "[[", "!", "time", "coproc"}
_ENDS_THE_SEARCH |= {"source", ".", "eval", "export", "declare", "alias", "exec"}


def copy_programs(config: ClusterConfig) -> list[str]:
    """Returns the programs that each control plane must have for its scheduled backups."""
    return programs_in(config.backup.copy_command or "") if config.backup.enabled else []


def programs_in(command: str) -> list[str]:
    programs: list[str] = []
    position, expects_program, expects_file, is_first = 0, True, False, True
    while True:
        token = _TOKEN.match(command, position)
        if token is None:
            break
        position, word = token.end(), token["word"]
        if token["separator"]:
            expects_program, is_first = True, False
        elif token["redirection"]:
            expects_file = True
        elif expects_file:
            expects_file = False
        elif word.startswith("#"):
            break
        elif expects_program:
            is_function = command[position:].lstrip().startswith("(")
            if word in _ENDS_THE_SEARCH or word.startswith("PATH") or is_function:
                break
            if _ASSIGNMENT.match(word):
                continue
            expects_program = False
            # An earlier command may make or mount the file that a later one names by its path.
            if not re.search(r"[$`~*?{]", word) and (is_first or "/" not in word):
                programs += shlex.split(word)
    return programs
