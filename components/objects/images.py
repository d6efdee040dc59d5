"""The container images that objects name: listing them, and moving them to another registry."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import Manifest
from .identity import CRD

#: An image inside a flag or a config file, such as `--solver-image=NAME` or `image: NAME`.
_EMBEDDED_IMAGE = re.compile(r"(image(?:=|: ))([\w][-\w.:@]*/[-\w./:@]+)")


class _String(NamedTuple):
    """A string in an object, as `holder[key]`."""

    holder: Any
    key: str | int
    is_container_image: bool


def use_registry(objects: list[Manifest], registry: str, embedded: bool) -> None:
    """With `embedded`, this also changes the images that an addon names for pods that it starts itself."""

    def moved(image: str) -> str:
        if image.startswith(f"{registry}/"):
            return image
        return f"{registry}/{_with_registry(image).partition('/')[2]}"

    for holder, key, is_container_image in _strings_in(objects):
        if is_container_image:
            holder[key] = moved(holder[key])
        elif embedded:
            holder[key] = _EMBEDDED_IMAGE.sub(lambda match: match[1] + moved(match[2]), holder[key])


def images_in(objects: list[Manifest]) -> Iterator[str]:
    """Yields each image with its registry and tag, including those that an addon starts by itself."""
    for holder, key, is_container_image in _strings_in(objects):
        if is_container_image:
            yield _in_full(holder[key])
        else:
            for match in _EMBEDDED_IMAGE.finditer(holder[key]):
                yield _in_full(match[2])


def _in_full(image: str) -> str:
    has_tag = ":" in image.rpartition("/")[2]
    return _with_registry(image if has_tag else f"{image}:latest")


def _with_registry(image: str) -> str:
    if "/" not in image:
        return f"docker.io/library/{image}"
    host = image.partition("/")[0]
    if "." in host or ":" in host or host == "localhost":
        return image
    return f"docker.io/{image}"


def _strings_in(objects: list[Manifest]) -> Iterator[_String]:
    for manifest in objects:
        if manifest["kind"] not in (CRD, "Secret"):
            yield from _strings_under(manifest, parent=None, grandparent=None)


def _strings_under(value: Any, parent: object, grandparent: object) -> Iterator[_String]:
    is_container = grandparent in ("containers", "initContainers")
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, str):
            yield _String(value, key, is_container and key == "image")
        elif isinstance(item, dict | list):
            yield from _strings_under(item, parent=key, grandparent=parent)
