"""YAML and JSON, read as kubectl reads them, within limits. No message shows a value, as it may be a Secret's."""

import base64
import binascii
import codecs
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from . import ReadError

MAX_BYTES = 32 * 2**20
#: Of a file, once its aliases are expanded: its text, and 16 bytes for each value.
MAX_EXPANDED_BYTES = 2 * MAX_BYTES
MAX_DEPTH = 100

# kubectl's parser knows these words of YAML 1.1, but not its dates, its base 60 or its `=`, all of which PyYAML does.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Document:
    value: Any
    #: `FILE, line N`.
    place: str


def read_documents(content: bytes, name: str, is_editable: bool = True) -> list[Document]:
    """Without the empty ones. A key that stands twice with different values is refused, where kubectl drops the first.

    Charts and downloads, which the user cannot edit, do that on purpose with labels. So in those it is only refused at
    the top of a document, where it means that a `---` is missing.
    """
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ReadError(f"{name}, line {line}: is not UTF-8. Save the file as that.") from None
    try:
        documents = _json(text, name) or list(_Builder(text, name, is_editable).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ReadError(f"{name}, line {line}: is not valid YAML ({error.problem}). Fix that line.") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ReadError(f"{name}, line {line}: has a control character. Remove it.") from None
    return [document for document in documents if document.value is not None]


def _json(text: str, name: str) -> list[Document]:
    """Objects one after another. None if it is not plain JSON, since the YAML reader may take it, or name the line."""
    documents, position, line = [], 0, 1
    decoder = json.JSONDecoder(parse_constant=int, object_pairs_hook=_without_repeats)
    while (start := re.compile(r"\S").search(text, position)) and start[0] == "{":
        line += text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return []
        if _depth(value) > MAX_DEPTH:
            return []
        documents.append(Document(value, f"{name}, line {line}"))
        line += text.count("\n", start.start(), position)
    return [] if start else documents


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key stands twice")
    return mapping


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for each in level if isinstance(each, dict | list) for item in _items(each)]:
        depth += 1
    return depth


def _items(collection: dict[str, Any] | list[Any]) -> Any:
    return collection.values() if isinstance(collection, dict) else collection


class _Builder:
    """Builds values from the parser's events, which lets it count what an alias would expand to before it does."""

    def __init__(self, text: str, name: str, is_editable: bool) -> None:
        self._events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._name, self._size, self._deepest = name, 0, 0
        self._is_editable = is_editable
        #: The value, size and height of each.
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                first = next(self._events)
                value = self._value(first, 0)
                # A copy, so that an edit of one place does not change the other places of an alias.
                yield Document(json.loads(json.dumps(value)) if self._anchors else value, self._place(first))

    def _value(self, event: Any, depth: int) -> Any:
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._size += 16
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(
                    event, "uses an alias that is not defined above. Put a value that starts with * in quotes."
                )
            value, size, height = self._anchors[event.anchor]
            self._size, self._deepest = self._size + size, depth + height
        elif isinstance(event, yaml.ScalarEvent):
            value, self._size = self._scalar(event), self._size + len(event.value)
        elif depth <= MAX_DEPTH:
            value = self._mapping(depth) if isinstance(event, yaml.MappingStartEvent) else self._sequence(depth)
        if self._deepest > MAX_DEPTH:
            self._refuse(event, f"is nested more than {MAX_DEPTH} deep, which is the limit. Flatten it.")
        if self._size > MAX_EXPANDED_BYTES:
            self._refuse(event, f"expands past {MAX_EXPANDED_BYTES >> 20} MiB, which is the limit. Use fewer aliases.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        """Between a key that is written and one that is merged in, the later wins."""
        mapping: dict[str, Any] = {}
        written: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._value(event, depth + 1), self._value(next(self._events), depth + 1)
            if key == "<<" and not getattr(event, "style", None):
                for merged in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(merged, dict):
                        self._refuse(event, "merges something that is not a mapping. Give << a mapping.")
                    mapping |= merged
            elif key is None or isinstance(key, dict | list):
                self._refuse(event, "has a key that is not text. If this is a template, render it first.")
            else:
                key = key if isinstance(key, str) else json.dumps(key)
                if written.get(key, value) != value and (self._is_editable or depth == 0):
                    remedy = "Put a line of --- between objects, or keep" if depth == 0 else "Keep"
                    self._refuse(event, f"has the key {key} again, so the first would be lost. {remedy} one of them.")
                mapping[key] = written[key] = value
        return mapping

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text, tag = event.value, (event.tag or "").removeprefix(_TAG)
        if tag == "binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except binascii.Error:
                self._refuse(event, "has !!binary that is not base64. Fix it.")
        if tag.startswith("!") and not text and not event.style:
            self._refuse(event, "has a tag and no value. Put a value that starts with ! in quotes.")
        if tag not in ("int", "float", "bool", "null") and (tag or event.style):
            return text
        if text in _WORDS:
            return _WORDS[text]
        if text[0] not in "+-.0123456789":
            return text
        digits = text.replace("_", "")
        if integer := _INTEGER.fullmatch(digits):
            return int(digits, 8 if integer[2] else 0)
        if _NOT_FINITE.fullmatch(text):
            self._refuse(event, "has a number that is not finite, which JSON cannot hold. Put it in quotes.")
        return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text

    def _place(self, event: Any) -> str:
        return f"{self._name}, line {event.start_mark.line + 1}"

    def _refuse(self, event: Any, text: str) -> NoReturn:
        raise ReadError(f"{self._place(event)}: {text}")
