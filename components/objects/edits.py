"""Changes to objects: the user's patches and registry, and what addons need to adapt upstream's manifests."""

import json
import re
from collections.abc import Iterator
from typing import Any

import jsonpatch

from ..config import ConfigError, Problem
from ..config.applied import Patch
from ..config.problems import KeyPath
from ..plan.history import digest
from . import Manifest
from .identity import CRD, Identity
from .reading import ReadError
from .reading.manifests import read_objects

_CONTAINERS = ("containers", "initContainers")
#: An image inside a flag or a config file, such as `--solver-image=NAME` or `image: NAME`.
_EMBEDDED_IMAGE = re.compile(r"(image(?:=|: ))([\w][-\w.:@]*/[-\w./:@]+)")


def merge(original: Any, changes: Any) -> Any:
    if isinstance(changes, dict):
        merged = dict(original) if isinstance(original, dict) else {}
        for key, value in changes.items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = merge(merged.get(key), value)
        return merged
    if changes and _is_named_list(original) and _is_named_list(changes):
        by_name = {item["name"]: item for item in changes}
        known = {item["name"] for item in original}
        merged_items = [merge(item, by_name.get(item["name"], {})) for item in original]
        return merged_items + [merge({}, item) for item in changes if item["name"] not in known]
    return changes


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and isinstance(item.get("name"), str) for item in value
    )


def find(objects: list[Manifest], kind: str, name: str) -> Manifest:
    for each in objects:
        if (each["kind"], each["metadata"]["name"]) == (kind, name):
            return each
    raise ReadError(f"this version has no {kind} {name}, which Slipway must adapt. Use a version of the catalog.")


def change(target: Manifest, changes: Manifest) -> None:
    target.update(merge(target, changes))


def pod_of(workload: Manifest) -> Manifest:
    pod: Manifest = workload["spec"]["template"]["spec"]
    return pod


def environment(variables: dict[str, str]) -> list[Manifest]:
    return [{"name": name, "value": value} for name, value in variables.items()]


def restart_on_change(workload: Manifest, config_map: Manifest) -> None:
    """A ConfigMap is changed in place, which by itself restarts no pod."""
    checksum = {"slipway/config": digest([json.dumps(config_map["data"], sort_keys=True)])}
    change(workload["spec"]["template"], {"metadata": {"annotations": checksum}})


def drop_descriptions(objects: list[Manifest]) -> None:
    """From the schemas of CRDs. A property, default or example that is itself named `description` stays."""
    versions = (version for each in objects if each["kind"] == CRD for version in each["spec"].get("versions", []))
    schemas = [version.get("schema", {}).get("openAPIV3Schema") for version in versions]
    while schemas:
        if isinstance(schema := schemas.pop(), dict):
            schema.pop("description", None)
            schemas += [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]


def apply_patches(objects: list[Manifest], patches: list[Patch], key: KeyPath) -> list[Manifest]:
    objects, problems = list(objects), []
    for number, patch in enumerate(patches):
        of_kind = [index for index, each in enumerate(objects) if each["kind"] == patch.kind]
        matches = [index for index in of_kind if patch.name in (None, objects[index]["metadata"]["name"])]
        try:
            if not matches:
                names = [objects[index]["metadata"]["name"] for index in of_kind] or [each["kind"] for each in objects]
                raise ReadError(f"matches no object. Use one of {', '.join(sorted(set(names))[:12])}.")
            for index in matches:
                objects[index] = _patched(objects[index], patch)
        except ReadError as error:
            problems.append(Problem((*key, "patches", number), str(error)))
    if problems:
        raise ConfigError(problems)
    return objects


def _patched(manifest: Manifest, patch: Patch) -> Manifest:
    identity = Identity.of(manifest)
    try:
        result = (
            jsonpatch.apply_patch(manifest, patch.json_patch)
            if patch.json_patch
            else merge(manifest, patch.merge or {})
        )
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
        # The library's message goes on to quote the object.
        cause = re.split(r" in \{| \{'", str(error))[0][:120]
        if identity.kind == "Secret":
            cause = "the cause is not shown, as it may quote the data"
        raise ReadError(f"does not apply to {identity} ({cause}). Check its op and path.") from None
    return read_objects(json.dumps(result).encode(), f"{identity} as patched")[0]


def use_registry(objects: list[Manifest], registry: str, embedded: bool) -> None:
    """With `embedded`, also where an addon names an image for a pod that it starts itself."""

    def moved(image: str) -> str:
        return image if image.startswith(f"{registry}/") else f"{registry}/{_with_registry(image).partition('/')[2]}"

    for manifest in (each for each in objects if each["kind"] not in (CRD, "Secret")):
        for holder, key, in_container in _texts(manifest):
            if key == "image" and in_container:
                holder[key] = moved(holder[key])
            elif embedded:
                holder[key] = _EMBEDDED_IMAGE.sub(lambda match: match[1] + moved(match[2]), holder[key])


def images_in(objects: list[Manifest]) -> Iterator[str]:
    """With their registries and tags, those that an addon starts by itself among them."""
    for manifest in (each for each in objects if each["kind"] not in (CRD, "Secret")):
        for holder, key, in_container in _texts(manifest):
            named = [holder[key]] if key == "image" and in_container else []
            for image in map(_with_registry, named or (match[2] for match in _EMBEDDED_IMAGE.finditer(holder[key]))):
                yield image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def _with_registry(image: str) -> str:
    host, slash, _ = image.partition("/")
    if slash and (re.search("[.:]", host) or host == "localhost"):
        return image
    return f"docker.io/{image if slash else f'library/{image}'}"


def _texts(value: Any, parents: tuple[Any, ...] = (None, None)) -> Iterator[tuple[Any, Any, bool]]:
    """Where each text is, and whether that is directly in a container."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, str):
            yield value, key, parents[0] in _CONTAINERS
        elif isinstance(item, dict | list):
            yield from _texts(item, (parents[1], key))
