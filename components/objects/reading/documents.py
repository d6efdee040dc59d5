"""Reads YAML and JSON as kubectl does. No message shows a value, because the value may be a Secret's."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from . import ReadError
from .yaml_loader import MAX_DEPTH, KubectlLoader

MAX_BYTES = 32 * 2**20
_NOT_BLANK = re.compile(r"\S")


@dataclass(frozen=True)
class Document:
    value: Any
    #: Where the document starts, as `FILE, line N`.
    place: str


def read_documents(content: bytes, name: str, is_editable: bool = True) -> list[Document]:
    """Returns the documents that are not empty.

    A key that is repeated with another value is refused, because kubectl would silently drop the first. Charts and
    downloads repeat labels on purpose, and the user cannot edit them. So unless `is_editable`, a repeated key is only
    refused at the top of a document, where it means that a `---` is missing.
    """
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ReadError(f"{name}, line {line}: is not UTF-8. Save the file as UTF-8.") from None
    # kubectl tries JSON first too. YAML does not allow all JSON: not a stream of objects, and not "\ud834\udd1e".
    documents = _json_documents(text, name) or _yaml_documents(text, name, is_editable)
    return [document for document in documents if document.value is not None]


def _yaml_documents(text: str, name: str, is_editable: bool) -> list[Document]:
    try:
        return [Document(value, place) for value, place in KubectlLoader(text, name, is_editable).documents()]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = _remedy_for(text.split("\n")[max(line - 2, 0) : line])
        raise ReadError(f"{name}, line {line}: is not valid YAML ({error.problem}). {remedy}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ReadError(f"{name}, line {line}: has a control character. Remove it.") from None


def _remedy_for(last_lines: list[str]) -> str:
    """Names the causes that an editor does not show. The parser may stop one line after the fault."""
    if any(re.match(r" *\t", line) for line in last_lines):
        return "Indent with spaces, not tabs."
    if any("\N{NO-BREAK SPACE}" in line for line in last_lines):
        return "Replace the no-break space in this line or the one above with a plain space."
    return "Fix that line."


def _json_documents(text: str, name: str) -> list[Document]:
    """Returns nothing unless the whole text is a stream of valid objects. The YAML loader names the line of a fault."""
    decoder = json.JSONDecoder(parse_constant=int, object_pairs_hook=_without_repeated_keys)
    documents: list[Document] = []
    end, line = 0, 1
    while True:
        found = _NOT_BLANK.search(text, end)
        if found is None:
            return documents
        if found[0] != "{":
            return []
        line += text.count("\n", end, found.start())
        try:
            value, end = decoder.raw_decode(text, found.start())
            if _is_deeper_than(MAX_DEPTH, value):
                return []
        except (ValueError, RecursionError):
            return []
        documents.append(Document(value, f"{name}, line {line}"))
        line += text.count("\n", found.start(), end)


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _is_deeper_than(limit: int, value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return False
    return any(limit == 0 or _is_deeper_than(limit - 1, item) for item in value)
