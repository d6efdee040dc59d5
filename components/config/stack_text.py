"""Compares the stack file's own text with the values that Pulumi made of it, to find what it skipped or rewrote."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .models import SECRETS
from .places import WrittenKeys
from .prefixes import NAMESPACE, TOP_LEVEL_KEYS, resembles
from .problems import KeyPath, Problem, show
from .raw_settings import REWRITTEN_DATE
from .secret_places import may_be_secret
from .stack_location import StackLocation
from .stack_yaml import descendants, entries, line_of

_PULUMIS_KEYS = ("config", "environment", "secretsprovider", "encryptedkey", "encryptionsalt")
#: Helm and kubectl read these as true or false, and Pulumi as strings.
_AMBIGUOUS = re.compile(r"[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF")
#: What YAML may read as another type than a string, if it is not in quotes.
_TYPED = re.compile(r"[-+.0-9].*|~|(?i:null|true|false)|")
#: Pulumi passes these on unchanged: booleans, small numbers, versions and IPv4 addresses.
_UNCHANGED = re.compile(r"true|false|0|[1-9][0-9]{0,14}|[0-9]+(\.[0-9]+){2,3}(/[0-9]+)?")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]+")
_VERSION_KEY = re.compile(r"(?i).*(tag|version)")


class _OtherFileError(Exception):
    """Pulumi has read another file, or the stack's settings are kept in Pulumi Cloud."""


@dataclass(frozen=True)
class StackText:
    """It is empty if the file that Pulumi has read is not known."""

    problems: list[Problem] = field(default_factory=list)
    written: WrittenKeys = field(default_factory=lambda: WrittenKeys(""))
    #: Whether some values may come from an ESC environment.
    has_environment: bool = False


def read_stack_text(location: StackLocation, values: Mapping[str, Any]) -> StackText:
    """`values` has Slipway's keys without their prefix, with those of an ESC environment and of the project."""
    file = location.file
    try:
        # The documents are read lazily, because Pulumi reads only the first and the rest may not be YAML.
        documents = yaml.compose_all(file.read_bytes(), Loader=yaml.CSafeLoader)
        top = next(documents, None)
        if not isinstance(top, MappingNode):
            return StackText()
        comparison = _Comparison(location, values, top)
        problems = [*comparison.problems(), *_later_documents(documents, file.name)]
    except (OSError, yaml.YAMLError, _OtherFileError):
        return StackText()
    return StackText(problems, comparison.written, comparison.has_environment)


def rewritten_values(file: str, node: Node, value: Any, path: KeyPath) -> list[Problem]:
    """For an included file, whose values are read as Pulumi would read them."""
    try:
        return list(_Values(file).compare(node, value, path))
    except _OtherFileError:
        # A top-level string that holds JSON has no lines of its own.
        return []


def _later_documents(documents: Iterator[Node], name: str) -> Iterator[Problem]:
    text = "has a second YAML document, which Pulumi does not read. Remove the --- and join the two, or delete it."
    try:
        for document in documents:
            if document.value:
                yield Problem((), f"{name}, line {document.start_mark.line + 1}: {text}")
    except yaml.YAMLError:
        yield Problem((), f"{name}: {text}")


class _Comparison:
    def __init__(self, location: StackLocation, values: Mapping[str, Any], top: MappingNode) -> None:
        self._location, self._values = location, values
        self._sections = dict(entries(top))
        self._config = next((node for key, node in self._sections.items() if key.value == "config"), None)
        self._ours = [(self._our_name(key.value), key, node) for key, node in entries(self._config)]
        name = os.path.relpath(location.file)
        self.written = WrittenKeys(name, {ours: (key, node) for ours, key, node in self._ours if ours})
        self.has_environment = any(key.value == "environment" for key in self._sections)
        self._compared = _Values(name)
        self._problem = self._compared.problem

    def problems(self) -> Iterator[Problem]:
        sections, config = self._sections, self._config
        written: dict[str, list[Node]] = {}
        for name, _, node in self._ours:
            if name:
                written.setdefault(name, []).append(node)
        from_elsewhere = self._values.keys() - written.keys() - set(map(self._our_name, self._location.project_keys))
        if written.keys() - self._values.keys() or (from_elsewhere and not self.has_environment):
            raise _OtherFileError
        for name, nodes in written.items():
            if len(nodes) > 1:
                text = "is given twice, with and without its prefix, and Pulumi takes either. Join the two."
                yield self._problem((name,), nodes[1], text)
            elif name not in SECRETS:
                yield from self._compared.compare(nodes[0], self._values[name], (name,))
        yield from self._too_deep(config)
        used = set(descendants(config))
        for key, node in sections.items():
            if key.value not in _PULUMIS_KEYS and used.isdisjoint(descendants(node)):
                yield from self._outside(key, node)

    def _our_name(self, key: str) -> str | None:
        prefix, _, name = (key if ":" in key else f"{self._location.project}:{key}").partition(":")
        return name if prefix == NAMESPACE else None

    def _outside(self, key: ScalarNode, node: Node) -> Iterator[Problem]:
        """A block of any name may have lost its indentation, as a node's entry may."""
        is_ours = resembles(key.value.partition(":")[0], NAMESPACE) or key.value in TOP_LEVEL_KEYS
        if is_ours or (not isinstance(node, ScalarNode) and not key.value.startswith("x-")):
            text = f"{show(key.value)} is outside config:, where Pulumi does not read it. Indent it, or remove it."
            yield self._problem((), key, text)

    def _too_deep(self, config: Node | None) -> Iterator[Problem]:
        inner = (node for _, value in entries(config) for node in descendants(value))
        for mapping in dict.fromkeys(node for node in inner if isinstance(node, MappingNode)):
            for key, _ in entries(mapping):
                prefix, _, name = key.value.partition(":")
                if prefix == NAMESPACE and name in TOP_LEVEL_KEYS:
                    yield self._problem((name,), key, "is indented under another key. Put it directly under config:.")


@dataclass(frozen=True)
class _Values:
    file: str

    def compare(self, node: Node, value: Any, path: KeyPath) -> Iterator[Problem]:
        if isinstance(node, MappingNode):
            yield from self._compare_mapping(node, value, path)
        elif isinstance(node, SequenceNode):
            if not isinstance(value, list) or len(value) != len(node.value):
                raise _OtherFileError
            for index, item in enumerate(node.value):
                yield from self.compare(item, value[index], (*path, index))
        elif isinstance(node, ScalarNode):
            yield from self._compare_scalar(node, value, path)

    def _compare_scalar(self, node: ScalarNode, value: Any, path: KeyPath) -> Iterator[Problem]:
        if not node.style and _TYPED.fullmatch(node.value):
            if _UNCHANGED.fullmatch(node.value) and node.value not in (value, json.dumps(value)):
                raise _OtherFileError
            text = _rewriting(node.value, value, path)
            if text:
                yield self.problem(path, node, text)
        elif isinstance(value, str) and value != node.value and not node.tag.endswith(":binary"):
            raise _OtherFileError
        elif not node.style and _AMBIGUOUS.fullmatch(node.value) and _is_raw(path):
            text = f"{node.value} is a string to Pulumi, and true or false to Helm and kubectl."
            yield self.problem(path, node, f'{text} Write true or false, or "{node.value}" for the string.')

    def _compare_mapping(self, node: MappingNode, value: Any, path: KeyPath) -> Iterator[Problem]:
        pairs = entries(node)
        typed = [key.value for key, _ in pairs]
        if typed == ["secure"] and not isinstance(value, dict):
            return
        if not isinstance(value, dict):
            raise _OtherFileError
        for key, item in pairs:
            if key.value in value:
                yield from self.compare(item, value[key.value], (*path, key.value))
            elif not key.style and _TYPED.fullmatch(key.value):
                made = ", ".join(show(name) for name in value if name not in typed)
                text = f"is not a string to YAML, so Pulumi rewrites it (here it made {made or 'a repeated key'})."
                remedy = "Put it in quotes; or, if a cluster already has it under the rewritten name, write that."
                yield self.problem((*path, key.value), key, f"{text} {remedy}")
            elif item.value not in ("", "~", "null"):
                # A null removes a key of an ESC environment, and Pulumi then does not pass it on.
                raise _OtherFileError

    def problem(self, path: KeyPath, node: Node, text: str) -> Problem:
        place = f"{self.file}, line {line_of(node)}"
        return Problem(path, text, place) if path else Problem(path, f"{place}: {text}")


def _rewriting(typed: str, value: Any, path: KeyPath) -> str | None:
    """Returns the message for a scalar that Pulumi has changed. A raw setting may be secret, so it is not shown."""
    if str(value) == typed or isinstance(value, bool | dict | list | None):
        return None
    is_date = isinstance(value, str) and re.fullmatch(REWRITTEN_DATE, value)
    if _is_raw(path):
        # Other numbers there read as in any manifest: 0644 is a file's mode.
        is_version = _VERSION_KEY.fullmatch(str(path[-1])) and isinstance(value, int | float)
        return "is not a string to YAML, so Pulumi rewrites it. Put it in quotes." if is_date or is_version else None
    if may_be_secret(path):
        return "is not a string to YAML. Put it in quotes."
    if is_date and path[-1] == "instanceId":
        remedy = f"If the node has joined, write {show(value)}: any other string says that the machine was rebuilt."
        return f"is a date to YAML, so Pulumi rewrites it. {remedy} Otherwise put it in quotes."
    if is_date:
        return f"is a date to YAML, which Pulumi rewrites as {show(value)}. Put it in quotes."
    if _LEADING_ZERO.fullmatch(typed):
        return f"{typed} is the number {value} to YAML. Put it in quotes, or write the number without its leading zero."
    return None


def _is_raw(path: KeyPath) -> bool:
    """Whether the value is passed on to another program, with no model to say what type it has."""
    match path:
        case ("kubelet" | "kubeProxy" | "containerd", "config", *_):
            return True
        case ("nodes" | "nodePools", _, "kubelet" | "containerd", "config", *_):
            return True
        case ("addons" | "manifests" | "charts", _, "patches", _, "merge" | "jsonPatch", *_):
            return True
        case ("addons" | "charts", _, "values", *_) | ("security", "auditLog", "rules", *_):
            return True
    return False
