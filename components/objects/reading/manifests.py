"""Kubernetes objects from documents, files and directories."""

import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import ReadError
from .documents import MAX_BYTES, read_documents
from .secrets import check_secret

_SUFFIXES = (".yaml", ".yml", ".json")
#: These two fields become part of a resource's type, so a malformed one would fail later and with no place named.
_FORMS = {
    "apiVersion": (r"([-a-z0-9.]+/)?[-a-z0-9]+", "v1 or apps/v1"),
    "kind": (r"[A-Za-z][-A-Za-z0-9]*", "ConfigMap"),
}


def read_objects(content: bytes, name: str, is_editable: bool = True) -> list[dict[str, Any]]:
    documents = read_documents(content, name, is_editable)
    return [found for each in documents for found in _flatten(each.value, each.place)]


def read_path(text: str) -> list[dict[str, Any]]:
    """Reads a file, or a directory with its subdirectories. Hidden entries are skipped."""
    path = existing(text)
    files = list(_files_in(path, ())) if path.is_dir() else [path]
    objects: list[dict[str, Any]] = []
    for file in files:
        documents = read_documents(read_file(file), str(file))
        if not documents and path.is_dir():
            raise ReadError(f"{file} holds no object. Restore its content, or delete the file to delete its objects.")
        for document in documents:
            objects += _flatten(document.value, document.place)
    if not objects:
        raise ReadError(f"{text} holds no object in a {', '.join(_SUFFIXES)} file. Add one, or remove the entry.")
    return objects


def existing(text: str, hint: str = "") -> Path:
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    if not path.exists():
        where = f"on this machine ({socket.gethostname()}), where Pulumi runs"
        raise ReadError(f"{path.absolute()} does not exist {where}. {hint or 'Paths are relative to the project.'}")
    return path


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return within_limit(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise ReadError(f"{path} cannot be read ({error.strerror}). Make it a readable file.") from None


def within_limit(content: bytes, name: str) -> bytes:
    if len(content) > MAX_BYTES:
        raise ReadError(f"{name} is larger than {MAX_BYTES >> 20} MiB, which is the limit. Split it.")
    return content


def _files_in(directory: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Whatever may have held objects and cannot be read is an error: those objects would be taken for removed."""
    if directory.resolve() in above:
        raise ReadError(f"{directory} is a link to a directory that holds it. Remove the link.")
    try:
        entries = sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise ReadError(f"{directory} cannot be read ({error.strerror}). Make it readable.") from None
    if above and not any(directory.iterdir()):
        # This is how a Git submodule looks before it is fetched, and a mount point with nothing mounted.
        raise ReadError(f"{directory} is empty. Restore its files, or delete the directory to delete its objects.")
    for entry in entries:
        if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 (Path.exists raises if access is denied.)
            raise ReadError(f"{entry} is a link to {entry.readlink()}, which cannot be read. Fix or delete the link.")
        if entry.is_dir():
            yield from _files_in(entry, (*above, directory.resolve()))
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _flatten(value: Any, place: str) -> Iterator[dict[str, Any]]:
    if not isinstance(value, dict):
        raise ReadError(f"{place}: is not a Kubernetes object. Give a mapping with apiVersion, kind and metadata.")
    kind = value.get("kind")
    if isinstance(kind, str) and kind.endswith("List") and isinstance(value.get("items", 0), list | None):
        # The items of a list from the API server do not repeat their type.
        inherited = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
        for item in value["items"] or []:
            yield from _flatten(inherited | item if isinstance(item, dict) else item, place)
        return
    if str(value.get("apiVersion")).startswith("kustomize.config.k8s.io/"):
        raise ReadError(f"{place}: is a kustomization. Give the output of `kubectl kustomize` instead.")
    metadata = value["metadata"] if isinstance(value.get("metadata"), dict) else {}
    required = {"apiVersion": value.get("apiVersion"), "kind": kind, "metadata.name": metadata.get("name")}
    for key, text in (required | {"metadata.namespace": metadata.get("namespace") or "default"}).items():
        if not isinstance(text, str) or not text:
            remedy = "Add it." if text in (None, "") else "Put it in quotes."
            raise ReadError(f"{place}: the object has no string for {key}. {remedy}")
    for key, (pattern, example) in _FORMS.items():
        if not re.fullmatch(pattern, value[key]):
            raise ReadError(f"{place}: the object's {key} is malformed. Write it like {example}.")
    for key in ("labels", "annotations"):
        texts = metadata.get(key) or {}
        if not isinstance(texts, dict) or not all(isinstance(text, str | None) for text in texts.values()):
            raise ReadError(f"{place}: metadata.{key} must map keys to strings. Put numbers, true and false in quotes.")
    if not isinstance(value.get("spec"), dict) and kind == "CustomResourceDefinition":
        raise ReadError(f"{place}: the CustomResourceDefinition has no spec. Add it.")
    check_secret(value, place)
    yield value
