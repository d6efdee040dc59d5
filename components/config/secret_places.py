"""The settings that may be Pulumi secrets, apart from the top-level keys of `SECRETS`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .problems import KeyPath


def may_be_secret(path: KeyPath) -> bool:
    match path:
        case ("charts", _, "values", *_) | ("addons", "cilium", "values", *_) | ("secrets", _, "data", *_):
            return True
        case ("apiServer" | "controllerManager" | "scheduler" | "etcd", "files", _, "content"):
            return True
    return is_host_file(path)


def is_host_file(path: KeyPath) -> bool:
    match path:
        case ("hosts", "files", _, "content") | ("nodes" | "nodePools", _, "hosts", "files", _, "content"):
            return True
    return False


def places_for_secrets(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    """Yields the outermost settings beneath the path that may be secrets."""
    if may_be_secret(path):
        yield path
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from places_for_secrets(item, (*path, key))


def keep_secret_files_private(values: Mapping[str, Any], secure: Iterable[KeyPath]) -> None:
    """Gives a mode to each secret file of a host that has none."""
    for path in filter(is_host_file, secure):
        file: Any = values
        for part in path[:-1]:
            file = file[part]
        file.setdefault("mode", "0600")
