"""Finds a chart's values in what it renders. Any value may be a password, so each is treated as one."""

import base64
import copy
import json
import string
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..config.problems import KeyPath
from . import Manifest
from .identity import Identity
from .reading import ReadError

#: These keys say what an object is and what it runs. A preview is of no use without them.
_PUBLIC = {"apiVersion", "kind", "name", "namespace", "image", "labels", "matchLabels", "selector"}
#: A shorter value is found only where it stands alone, or nearly every string would match.
_SHORTEST = 4
#: A smaller number is a count, a port or a user's id.
_SMALLEST = 100_000
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits[1:])
#: It keeps the shape of a text, for which a chart's schema may ask.
_SHIFTED = str.maketrans("".join(_ALPHABETS) + "0", "".join(each[1:] + each[0] for each in _ALPHABETS) + "1")


def strings_of(values: Any) -> frozenset[str]:
    """Returns each line of each value, and the forms in which templates usually write it."""
    found = set()
    for value in leaves_of(values):
        found |= {line.strip() for line in value.splitlines()}
        found |= {base64.b64encode(value.encode()).decode(), json.dumps(value)[1:-1]}
    return frozenset(found - {""})


def with_decoys(values: dict[str, Any], secret_paths: Iterable[KeyPath]) -> dict[str, Any]:
    """Returns a copy with another text in place of each Pulumi secret."""
    changed = copy.deepcopy(values)
    for path in filter(None, secret_paths):
        holder: Any = changed
        for part in path[:-1]:
            holder = holder[part]
        if isinstance(holder[path[-1]], str):
            decoy = holder[path[-1]].translate(_SHIFTED)
            holder[path[-1]] = decoy if decoy != holder[path[-1]] else f"{decoy}x"
    return changed


def made_from_secrets(objects: list[Manifest], render_decoys: Callable[[], list[Manifest]]) -> frozenset[str]:
    """Returns each text that a secret has gone into, however a template has encoded, cut or hashed it.

    Those are the texts that change when the chart is rendered with other secrets.
    """
    try:
        decoys = render_decoys()
    except ReadError:
        # The chart insists on these very secrets, so any of its texts may hold one.
        return frozenset(_texts(objects))
    if set(map(Identity.of, objects)) != set(map(Identity.of, decoys)):
        raise ReadError("names an object after a secret value, and a name cannot be secret. Make that value plain.")
    return frozenset(_texts(objects)).difference(_texts(decoys))


def hidden(
    manifest: Manifest, strings: frozenset[str], certain: frozenset[str], hide: Callable[[Any], Any]
) -> Manifest:
    """Returns a copy in which `hide` has replaced each string that holds one of `strings`, and each `certain`."""

    def walk(value: Any, is_public: bool = False, is_data: bool = False) -> Any:
        if isinstance(value, dict):
            if not certain.isdisjoint(value):
                return hide(value)
            # The keys of a ConfigMap are the user's own, and may be called `name` too.
            public = () if is_data else _PUBLIC
            return {key: walk(item, is_public or key in public, key == "data") for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item, is_public) for item in value]
        is_likely = isinstance(value, str) and (value in strings or any(each in value for each in long_ones))
        return hide(value) if str(value) in certain or (is_likely and not is_public) else value

    long_ones = [each for each in strings if len(each) >= _SHORTEST]
    metadata = dict(manifest["metadata"])
    if "labels" in metadata:
        metadata["labels"] = walk(metadata["labels"], is_public=True)
    if "annotations" in metadata:
        # The provider reads some of these, so each stands alone.
        metadata["annotations"] = {key: walk(text) for key, text in metadata["annotations"].items()}
    rest = {key: item for key, item in manifest.items() if key not in ("apiVersion", "kind", "metadata")}
    return (
        manifest
        | {"metadata": metadata}
        | {key: walk(item, key in _PUBLIC, key == "data") for key, item in rest.items()}
    )


def _texts(value: Any) -> Iterator[str]:
    """Yields every key and every value."""
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value)


def leaves_of(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    elif isinstance(value, str) or (isinstance(value, int) and value >= _SMALLEST):
        yield str(value)
