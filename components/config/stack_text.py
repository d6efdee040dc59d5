"""Compares the stack file's own text with the values that Pulumi made of it, to find what it skipped or rewrote."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .models import SECRETS
from .prefixes import NAMESPACE, TOP_LEVEL_KEYS, resembles
from .problems import KeyPath, Problem, show
from .raw_settings import REWRITTEN_DATE
from .stack_location import StackLocation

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


def problems_in_text(location: StackLocation, values: Mapping[str, Any]) -> list[Problem]:
    """`values` has Slipway's keys without their prefix, with those of an ESC environment and of the project."""
    file = location.file
    try:
        # The documents are read lazily, because Pulumi reads only the first and the rest may not be YAML.
        documents = yaml.compose_all(file.read_bytes(), Loader=yaml.CSafeLoader)
        top = next(documents, None)
        if not isinstance(top, MappingNode):
            return []
        return [*_Comparison(location, values).problems(top), *_later_documents(documents, file.name)]
    except (OSError, yaml.YAMLError, _OtherFileError):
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
    def __init__(self, location: StackLocation, values: Mapping[str, Any]) -> None:
        self._location, self._values = location, values

    def problems(self, top: MappingNode) -> Iterator[Problem]:
        sections = dict(_entries(top))
        config = next((node for key, node in sections.items() if key.value == "config"), None)
        written: dict[str, list[Node]] = {}
        for key, node in _entries(config):
            name = self._our_name(key.value)
            if name:
                written.setdefault(name, []).append(node)
        from_elsewhere = self._values.keys() - written.keys() - set(map(self._our_name, self._location.project_keys))
        has_environment = any(key.value == "environment" for key in sections)
        if written.keys() - self._values.keys() or (from_elsewhere and not has_environment):
            raise _OtherFileError
        for name, nodes in written.items():
            if len(nodes) > 1:
                text = "is given twice, with and without its prefix, and Pulumi takes either. Join the two."
                yield self._problem((name,), nodes[1], text)
            elif name not in SECRETS:
                yield from self._compare(nodes[0], self._values[name], (name,))
        yield from self._too_deep(config)
        used = set(_descendants(config))
        for key, node in sections.items():
            if key.value not in _PULUMIS_KEYS and used.isdisjoint(_descendants(node)):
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
        inner = (node for _, value in _entries(config) for node in _descendants(value))
        for mapping in dict.fromkeys(node for node in inner if isinstance(node, MappingNode)):
            for key, _ in _entries(mapping):
                prefix, _, name = key.value.partition(":")
                if prefix == NAMESPACE and name in TOP_LEVEL_KEYS:
                    yield self._problem((name,), key, "is indented under another key. Put it directly under config:.")

    def _compare(self, node: Node, value: Any, path: KeyPath) -> Iterator[Problem]:
        if isinstance(node, MappingNode):
            yield from self._compare_mapping(node, value, path)
        elif isinstance(node, SequenceNode):
            if not isinstance(value, list) or len(value) != len(node.value):
                raise _OtherFileError
            for index, item in enumerate(node.value):
                yield from self._compare(item, value[index], (*path, index))
        elif isinstance(node, ScalarNode):
            yield from self._compare_scalar(node, value, path)

    def _compare_scalar(self, node: ScalarNode, value: Any, path: KeyPath) -> Iterator[Problem]:
        if not node.style and _TYPED.fullmatch(node.value):
            if _UNCHANGED.fullmatch(node.value) and node.value not in (value, json.dumps(value)):
                raise _OtherFileError
            text = _rewriting(node.value, value, path)
            if text:
                yield self._problem(path, node, text)
        elif isinstance(value, str) and value != node.value and not node.tag.endswith(":binary"):
            raise _OtherFileError
        elif not node.style and _AMBIGUOUS.fullmatch(node.value) and _is_raw(path):
            text = f"{node.value} is a string to Pulumi, and true or false to Helm and kubectl."
            yield self._problem(path, node, f'{text} Write true or false, or "{node.value}" for the string.')

    def _compare_mapping(self, node: MappingNode, value: Any, path: KeyPath) -> Iterator[Problem]:
        entries = _entries(node)
        typed = [key.value for key, _ in entries]
        if typed == ["secure"]:
            return
        if not isinstance(value, dict):
            raise _OtherFileError
        for key, item in entries:
            if key.value in value:
                yield from self._compare(item, value[key.value], (*path, key.value))
            elif not key.style and _TYPED.fullmatch(key.value):
                made = ", ".join(show(name) for name in value if name not in typed)
                text = f"is not a string to YAML, so Pulumi rewrites it (here it made {made or 'a repeated key'})."
                remedy = "Put it in quotes; or, if a cluster already has it under the rewritten name, write that."
                yield self._problem((*path, key.value), key, f"{text} {remedy}")
            elif item.value not in ("", "~", "null"):
                # A null removes a key of an ESC environment, and Pulumi then does not pass it on.
                raise _OtherFileError

    def _problem(self, path: KeyPath, node: Node, text: str) -> Problem:
        place = f"{self._location.file.name}, line {node.start_mark.line + 1}"
        return Problem(path, f"{text} ({place})" if path else f"{place}: {text}")


def _rewriting(typed: str, value: Any, path: KeyPath) -> str | None:
    """Returns the message for a scalar that Pulumi has changed. A raw setting may be secret, so it is not shown."""
    if str(value) == typed or isinstance(value, bool | dict | list | None):
        return None
    is_date = isinstance(value, str) and re.fullmatch(REWRITTEN_DATE, value)
    if _is_raw(path):
        # Other numbers there read as in any manifest: 0644 is a file's mode.
        is_version = _VERSION_KEY.fullmatch(str(path[-1])) and isinstance(value, int | float)
        return "is not a string to YAML, so Pulumi rewrites it. Put it in quotes." if is_date or is_version else None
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
        case ("kubelet" | "kubeProxy" | "containerd", "config", *_) | ("nodes", _, "kubelet", "config", *_):
            return True
        case ("addons" | "manifests" | "charts", _, "patches", _, "merge" | "jsonPatch", *_):
            return True
        case ("addons" | "charts", _, "values", *_) | ("security", "auditLog", "rules", *_):
            return True
    return False


def _entries(node: Node | None) -> list[tuple[ScalarNode, Node]]:
    """A mapping's keys and values, with those that it merges in and does not override."""
    if not isinstance(node, MappingNode):
        return []
    pairs = [(key, value) for key, value in node.value if isinstance(key, ScalarNode)]
    entries = [(key, value) for key, value in pairs if not key.tag.endswith(":merge")]
    for key, value in pairs:
        if key.tag.endswith(":merge"):
            for merged in value.value if isinstance(value, SequenceNode) else [value]:
                names = {each.value for each, _ in entries}
                entries += [entry for entry in _entries(merged) if entry[0].value not in names]
    return entries


def _descendants(node: Node | None) -> Iterator[Node]:
    """Yields each node once, however many aliases lead to it."""
    pending, seen = [node] if node else [], set()
    while pending:
        current = pending.pop()
        if current in seen:
            continue
        seen.add(current)
        yield current
        if isinstance(current, MappingNode):
            pending += [value for _, value in current.value]
        elif isinstance(current, SequenceNode):
            pending += current.value
