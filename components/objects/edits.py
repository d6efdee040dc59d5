"""Small edits of objects, with which addons adapt upstream's manifests."""

import json
from typing import Any

from ..digest import digest
from . import Manifest
from .identity import CRD
from .reading import ReadError


def merge(original: Any, changes: Any) -> Any:
    """None removes a key. Lists of named items merge by name, and other lists are replaced."""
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


def list_at(holder: Any, key: str) -> list[Any]:
    """Returns an empty list for what is missing or malformed. The API server says what is wrong with such an object."""
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, list) else []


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
    """Drops them from the schemas of CRDs. A property, default or example that is named `description` stays."""
    for manifest in objects:
        if manifest["kind"] == CRD:
            for version in manifest["spec"].get("versions", []):
                _drop_description(version.get("schema", {}).get("openAPIV3Schema"))


def _drop_description(schema: Any) -> None:
    if isinstance(schema, dict):
        schema.pop("description", None)
        for inner in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
            _drop_description(inner)
