"""A PyYAML loader that gives the values that kubectl's parser gives, within limits on depth and size."""

import base64
import binascii
import json
import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from yaml import AliasEvent, MappingNode, Node, ScalarNode, SequenceNode
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from . import ReadError

MAX_DEPTH = 100
#: The limit for a file once its aliases are expanded.
MAX_EXPANDED_BYTES = 64 * 2**20
_BYTES_PER_VALUE = 16
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep, which is the limit. Flatten it."

# kubectl's parser knows these words of YAML 1.1. Unlike PyYAML's resolver, it has no dates, no base 60 and no `=`.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class KubectlLoader(Composer, CParser):
    """libyaml parses, and PyYAML's composer builds the nodes. The composer in C has no limits and no reused anchors."""

    def __init__(self, text: str, name: str, is_editable: bool) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        self._name = name
        self._is_editable = is_editable
        self._depth = 0
        self._expanded_bytes = 0
        self._bytes_of_anchor: dict[Node, int] = {}

    def documents(self) -> Iterator[tuple[Any, str]]:
        """Yields each document's value and place."""
        while self.check_node():
            node: Any = self.get_node()
            yield self._value(node, depth=0), self._place(node)

    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        """Counts what each alias will expand to, so that a huge expansion is refused before it is made."""
        event: Any = self.peek_event()
        if isinstance(event, AliasEvent):
            anchored = self.anchors.get(event.anchor)
            if anchored not in self._bytes_of_anchor:
                self._refuse(
                    event, "uses an alias that is not defined above. Put a value that starts with * in quotes."
                )
            self._count(event, self._bytes_of_anchor[anchored])
            return super().compose_node(parent, index)
        bytes_before = self._expanded_bytes
        self._count(event, _BYTES_PER_VALUE + len(getattr(event, "value", "")))
        # YAML lets a later anchor take the name of an earlier one. PyYAML would refuse that.
        self.anchors.pop(event.anchor, None)
        node = super().compose_node(parent, index)
        # The composer drops the tag `!`, which makes a scalar a string.
        node.tag = event.tag or ""
        if event.anchor:
            self._bytes_of_anchor[node] = self._expanded_bytes - bytes_before
        return node

    def descend_resolver(self, parent: Node | None, index: object) -> None:
        """The composer calls this before each node, and `ascend_resolver` after it."""
        if self._depth > MAX_DEPTH:
            self._refuse(self.peek_event(), _TOO_DEEP)
        self._depth += 1

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def resolve(self, kind: type[Node], value: str | None, implicit: object) -> str:
        """The composer asks this for a node that has no tag. `_scalar` decides the type later."""
        return ""

    def _count(self, event: Any, size: int) -> None:
        self._expanded_bytes += size
        if self._expanded_bytes > MAX_EXPANDED_BYTES:
            self._refuse(event, f"expands past {MAX_EXPANDED_BYTES >> 20} MiB, which is the limit. Use fewer aliases.")

    def _value(self, node: Node, depth: int) -> Any:
        """Each alias becomes a copy, so that a patch of one place leaves the others alone."""
        if depth > MAX_DEPTH:
            self._refuse(node, _TOO_DEEP)
        if isinstance(node, MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        assert isinstance(node, ScalarNode)
        return self._scalar(node)

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Any]:
        """Between a key that is written and one that `<<` merges in, the later wins."""
        mapping: dict[str, Any] = {}
        written: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = self._value(key_node, depth + 1)
            value = self._value(value_node, depth + 1)
            if key == "<<" and not key_node.style:
                for merged in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(merged, dict):
                        self._refuse(key_node, "merges something that is not a mapping. Give << a mapping.")
                    mapping |= merged
                continue
            if key is None or isinstance(key, dict | list):
                self._refuse(key_node, "has a key that is not a string. If this is a template, render it first.")
            if not isinstance(key, str):
                key = json.dumps(key)
            if key in written and written[key] != value and (self._is_editable or depth == 0):
                remedy = "Put a line of --- between objects, or keep" if depth == 0 else "Keep"
                self._refuse(key_node, f"has the key {key} again, so the first would be lost. {remedy} one of them.")
            mapping[key] = written[key] = value
        return mapping

    def _scalar(self, node: ScalarNode) -> Any:
        text = node.value
        tag = node.tag.removeprefix("tag:yaml.org,2002:")
        if tag == "binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except (binascii.Error, ValueError):
                self._refuse(node, "has !!binary that is not base64. Fix it.")
        if tag.startswith("!") and not text and not node.style:
            self._refuse(node, "has a tag and no value. Put a value that starts with ! in quotes.")
        if tag not in ("int", "float", "bool", "null") and (tag or node.style):
            return text
        if text in _WORDS:
            return _WORDS[text]
        if text[0] not in "+-.0123456789":
            return text
        if _NOT_FINITE.fullmatch(text):
            self._refuse(node, "has a number that is not finite, which JSON cannot hold. Put it in quotes.")
        return _number_or_string(text)

    def _place(self, node_or_event: Any) -> str:
        return f"{self._name}, line {node_or_event.start_mark.line + 1}"

    def _refuse(self, node_or_event: Any, message: str) -> NoReturn:
        raise ReadError(f"{self._place(node_or_event)}: {message}")


def _number_or_string(text: str) -> int | float | str:
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text
