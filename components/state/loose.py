"""Untyped access, for the readers that have no type yet."""

from dataclasses import dataclass

from .cluster import ClusterState
from .report import pairs_in, text_of


def parse_report(stdout: str) -> dict[str, str]:
    return pairs_in(text_of(stdout))


@dataclass(frozen=True)
class Saved:
    stdin: str
    stdout: str

    @property
    def report(self) -> dict[str, str]:
        return parse_report(self.stdout)


def saved(state: ClusterState, key: str) -> Saved:
    command = state.commands.get(key)
    return Saved(command.stdin, command.stdout) if command else Saved("", "")
