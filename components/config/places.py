"""Finds the file and the line of a setting, for messages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from yaml import Node, ScalarNode, SequenceNode

from .problems import ConfigError, KeyPath, Problem
from .stack_yaml import entries, line_of


@dataclass(frozen=True)
class WrittenKeys:
    """Slipway's top-level keys in one file."""

    file: str
    #: By name without the prefix: the key's node and the value's.
    keys: Mapping[str, tuple[ScalarNode, Node]] = field(default_factory=dict)
    _children: dict[Node, dict[str | int, tuple[Node, Node]]] = field(default_factory=dict, compare=False, repr=False)

    def find(self, path: KeyPath) -> tuple[int, int]:
        """Returns how many parts of the path the file has, and the line of the last of those."""
        if not path or path[0] not in self.keys:
            return 0, 0
        key, node = self.keys[str(path[0])]
        line = line_of(key)
        for depth, part in enumerate(path[1:], 1):
            children = self._children_of(node)
            if part not in children:
                return depth, line
            start, node = children[part]
            line = line_of(start)
        return len(path), line

    def _children_of(self, node: Node) -> dict[str | int, tuple[Node, Node]]:
        if node not in self._children:
            if isinstance(node, SequenceNode):
                self._children[node] = {index: (item, item) for index, item in enumerate(node.value)}
            else:
                self._children[node] = {key.value: (key, item) for key, item in entries(node)}
        return self._children[node]


def located(problems: Iterable[Problem], files: Sequence[WrittenKeys]) -> ConfigError:
    """`files` are in the order in which they merge. Of two that have a key, the later one has its value."""
    return ConfigError(_located(problem, files) for problem in problems)


def _located(problem: Problem, files: Sequence[WrittenKeys]) -> Problem:
    if problem.place or not files:
        return problem
    file = max(reversed(files), key=lambda each: each.find(problem.path)[0])
    depth, line = file.find(problem.path)
    return replace(problem, place=f"{file.file}, line {line}") if depth else problem
