"""`include`: files of the same keys as the stack file, which are merged beneath it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode

from .models import SECRETS
from .places import WrittenKeys
from .prefixes import NAMESPACE, values_in
from .problems import ConfigError, KeyPath, Problem, show
from .project_files import read_project_file
from .stack_text import rewritten_values
from .stack_yaml import YamlError, compose, descendants, entries, line_of, secure_paths, value_of

KEY = "include"
_MAX_BYTES = 8 * 2**20
_MAX_FILES = 100


@dataclass(frozen=True)
class Included:
    written: WrittenKeys
    values: dict[str, Any]


@dataclass
class _Reader:
    files: list[Included] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)

    def read_all(self, names: Any, named_in: WrittenKeys, chain: dict[Path, str]) -> None:
        """`chain` has the files that lead here, each with its name as it was typed."""

        def refuse(path: KeyPath, text: str) -> None:
            depth, line = named_in.find(path)
            self.problems.append(Problem(path, text, f"{named_in.file}, line {line}" if depth else ""))

        if not isinstance(names, list):
            refuse((KEY,), "is not a list. Write it like [stacks/common.yaml].")
            return
        for index, name in enumerate(names):
            if not isinstance(name, str) or not name.isprintable() or not name:
                refuse((KEY, index), f"{show(name)} is not a path. Give one relative to the project.")
                continue
            try:
                content = read_project_file(name, _MAX_BYTES)
            except ValueError as error:
                beside = Path(named_in.file).parent / name
                refuse((KEY, index), f"{error} There is a {beside}." if _is_file(beside) else str(error))
                continue
            path = Path(name).expanduser().resolve()
            if path in chain:
                circle = " includes ".join([*list(chain.values())[list(chain).index(path) :], name])
                refuse((KEY, index), f"makes a circle: {circle}. Remove one of them.")
            elif len(self.seen) >= _MAX_FILES:
                refuse((KEY,), f"leads to more than {_MAX_FILES} files, which is the limit. Join some.")
                return
            # A file that two others include comes before both, so that the second does not undo the first.
            elif path not in self.seen:
                self.seen.add(path)
                self._read(name, content, chain | {path: name})

    def _read(self, name: str, content: bytes, chain: dict[Path, str]) -> None:
        try:
            written = WrittenKeys(name, dict(_keys_in(compose(content))))
        except YamlError as error:
            self.problems.append(Problem((), f"{name}, line {error.line}: {error}"))
            return
        values = values_of(written)
        for key, (start, node) in written.keys.items():
            secure = [(key,)] if key in (*SECRETS, "secrets") else list(secure_paths(node, (key,)))
            if secure:
                text = "is a secret, which only a stack file can hold. Set it with: pulumi config set --secret"
                self.problems.append(Problem(secure[0], text, f"{name}, line {line_of(start)}"))
            else:
                self.problems += rewritten_values(name, node, values[key], (key,))
        if KEY in values:
            self.read_all(values.pop(KEY), written, chain)
        self.files.append(Included(written, values))


def read_includes(names: Any, stack: WrittenKeys) -> list[Included]:
    """Returns the files in the order in which they merge. A file comes after those that it includes."""
    reader = _Reader()
    reader.read_all(names, stack, {Path(stack.file).resolve(): stack.file} if stack.file else {})
    if reader.problems:
        raise ConfigError(dict.fromkeys(reader.problems))
    return reader.files


def values_of(written: WrittenKeys) -> dict[str, Any]:
    """Returns the values that Pulumi would hand over for these keys."""
    return values_in({f"{NAMESPACE}:{key}": as_text(value_of(node)) for key, (_, node) in written.keys.items()})


def as_text(value: Any) -> str:
    """Pulumi hands over each top-level value as a string."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _keys_in(top: Node | None) -> Iterator[tuple[str, tuple[ScalarNode, Node]]]:
    """The keys may stand under `config:` and have their prefix, as in a stack file. They need neither."""
    if top is None:
        return
    if not isinstance(top, MappingNode):
        raise YamlError(line_of(top), "is not a mapping. Write keys in it, as in a stack file.")
    pairs = []
    for key, node in entries(top):
        if key.value != "config":
            pairs.append((key, node))
        elif node.value and not isinstance(node, MappingNode):
            raise YamlError(line_of(key), "has no keys under config:. Write them as key: value.")
        else:
            pairs += entries(node)
    lines: dict[str, int] = {}
    for key, node in pairs:
        name = key.value.removeprefix(f"{NAMESPACE}:")
        if name.startswith("x-"):
            continue
        if ":" in name or name in ("encryptionsalt", "secretsprovider", "encryptedkey", "environment"):
            raise YamlError(line_of(key), f"{show(key.value)} is not Slipway's key. Fix it, or move it to the stack.")
        if name in lines:
            raise YamlError(line_of(key), f"repeats the key {show(name)} of line {lines[name]}. Join them.")
        lines[name] = line_of(key)
        _refuse_prefixes_in(node)
        yield name, (key, node)


def _refuse_prefixes_in(node: Node) -> None:
    for inner in descendants(node):
        for key, _ in entries(inner):
            if key.value.startswith(f"{NAMESPACE}:"):
                raise YamlError(line_of(key), f"{show(key.value)} is indented under another key. Outdent it.")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
