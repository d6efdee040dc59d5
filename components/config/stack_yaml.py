"""Reads YAML as Pulumi reads a stack file, so that a setting means the same in an included file."""

import datetime
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .nesting import MAX_DEPTH, TOO_DEEP
from .problems import KeyPath, show

#: How many values a file may have once its aliases are expanded.
MAX_VALUES = 1_000_000
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|[1-9][0-9]{0,17}|0)")
_OCTAL = re.compile(r"[-+]?0[0-7]{1,20}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?:[Tt ](\d\d?:\d\d?:\d\d?)[.\d]*(?:Z|[-+]\d\d:\d\d)?)?")


class YamlError(Exception):
    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line


def compose(content: bytes) -> Node | None:
    """Returns the file's one document, or None if it has none."""
    try:
        _check_depth(content)
        documents = [each for each in yaml.compose_all(content, Loader=yaml.CSafeLoader) if each.value]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_tab = re.search(rb"(?m)^ *\t", b"\n".join(content.split(b"\n")[max(line - 2, 0) : line]))
        remedy = "Indent with spaces, not tabs." if has_tab else "Fix that line."
        raise YamlError(line, f"is not valid YAML ({error.problem}). {remedy}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise YamlError(line, "is not UTF-8, or has a control character. Save the file as UTF-8.") from None
    if len(documents) > 1:
        raise YamlError(line_of(documents[1]), "has a second YAML document. Remove the --- and join the two.")
    if documents:
        expanded_size(documents[0], _check_node)
    return documents[0] if documents else None


def value_of(node: Node) -> Any:
    if isinstance(node, MappingNode):
        return {_key_of(key): value_of(item) for key, item in entries(node)}
    if isinstance(node, SequenceNode):
        return [value_of(item) for item in node.value]
    assert isinstance(node, ScalarNode)
    # An explicit !!str is not among the characters of the value.
    is_tagged_string = node.tag.endswith(":str") and node.end_mark.index - node.start_mark.index > len(node.value) + 5
    return node.value if node.style or is_tagged_string else _typed(node.value)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def entries(node: Node | None) -> list[tuple[ScalarNode, Node]]:
    """A mapping's keys and values, with those that it merges in and does not override."""
    if not isinstance(node, MappingNode):
        return []
    pairs = [(key, value) for key, value in node.value if isinstance(key, ScalarNode)]
    found = [(key, value) for key, value in pairs if not key.tag.endswith(":merge")]
    for key, value in pairs:
        if key.tag.endswith(":merge"):
            for merged in value.value if isinstance(value, SequenceNode) else [value]:
                names = {each.value for each, _ in found}
                found += [entry for entry in entries(merged) if entry[0].value not in names]
    return found


def descendants(node: Node | None) -> Iterator[Node]:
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


def expanded_size(top: Node, check: Callable[[Node], None] = lambda node: None) -> int:
    """Returns how many values the node stands for with its aliases, and calls `check` once for each node."""
    sizes: dict[Node, int] = {}

    def size_of(node: Node, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise YamlError(line_of(node), TOO_DEEP)
        if node not in sizes:
            check(node)
            children = node.value if isinstance(node, SequenceNode) else []
            if isinstance(node, MappingNode):
                children = [value for _, value in node.value]
            sizes[node] = 1 + sum(size_of(child, depth + 1) for child in children)
        if sizes[node] > MAX_VALUES:
            raise YamlError(line_of(node), f"has more than {MAX_VALUES:,} values with its aliases. Use fewer aliases.")
        return sizes[node]

    return size_of(top, 0)


def secure_paths(node: Node, path: KeyPath) -> Iterator[KeyPath]:
    """Yields the path of each value that `pulumi config set --secret` has written."""
    pairs = entries(node)
    if [key.value for key, _ in pairs] == ["secure"] and isinstance(value_of(pairs[0][1]), str):
        yield path
    elif isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            yield from secure_paths(item, (*path, index))
    else:
        for key, item in pairs:
            yield from secure_paths(item, (*path, key.value))


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    digits = text.replace("_", "") if re.match(r"[-+.0-9]", text) else ""
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _FLOAT.fullmatch(digits):
        number = float(digits)
        return int(number) if number.is_integer() and abs(number) < 1e21 else number
    date = _DATE.fullmatch(text)
    try:
        day = datetime.date(*map(int, date.groups()[:3])) if date else None
    except ValueError:
        day = None
    return f"{day} {date[4] or '00:00:00'} +0000 UTC" if date and day else text


def _key_of(key: ScalarNode) -> str:
    value = value_of(key)
    return value if isinstance(value, str) else show(value)


def _check_depth(content: bytes) -> None:
    """The parser does not recurse, and what builds the nodes does."""
    depth = 0
    for event in yaml.parse(content, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise YamlError(event.start_mark.line + 1 if event.start_mark else 1, TOO_DEEP)


def _check_node(node: Node) -> None:
    """Refuses the tags and keys that reading would lose."""
    if not node.tag.startswith("tag:yaml.org,2002:") or node.tag.endswith(":binary"):
        raise YamlError(line_of(node), f"has the tag {show(node.tag)}, which is not read. Remove it, or quote it.")
    if isinstance(node, MappingNode):
        _check_keys(node)


def _check_keys(mapping: MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise YamlError(line_of(key), "has a list or a mapping as a key. Put the value in quotes.")
        if key.value in lines:
            raise YamlError(line_of(key), f"repeats the key {show(key.value)} of line {lines[key.value]}. Join them.")
        lines[key.value] = line_of(key)
        merged = value.value if isinstance(value, SequenceNode) else [value]
        if key.tag.endswith(":merge") and not all(isinstance(each, MappingNode) for each in merged):
            raise YamlError(line_of(key), "merges something that is not a mapping. Give << an alias of one.")
