"""Keys with no value, which charts leave behind in many objects.

From 4.30 the provider sends these nulls on. The API server then refuses the object or drops the key, and a dropped key
shows as a change in every run. So a null is sent only where it can mean something.
"""

from typing import Any

from . import Manifest
from .identity import CRD, Identity
from .served_kinds import GROUPS

#: The provider converts all other built-in objects to their Go types and back, which settles their nulls.
_NOT_CONVERTED = {"Secret", f"{CRD}.apiextensions.k8s.io", "APIService.apiregistration.k8s.io"}
_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


def without_empty_keys(manifest: Manifest, crd: Manifest | None, is_handwritten: bool) -> Manifest:
    """`crd` defines the object's kind, if any source has it."""
    identity = Identity.of(manifest)
    is_custom = identity.group not in GROUPS
    if not is_custom and identity.kind not in _NOT_CONVERTED:
        return manifest
    schema = _schema_for(manifest, crd) if crd else {}
    if is_custom and not crd and is_handwritten:
        # The field may be nullable. If it is not, the API server names it, and the user can edit the file.
        schema = {_KEEPS_UNKNOWN: True}
    cleaned: Manifest = _pruned(manifest, schema)
    cleaned["metadata"] = _pruned(manifest["metadata"], {}) | _string_maps(
        manifest["metadata"], "labels", "annotations"
    )
    if identity.kind == "Secret":
        cleaned |= _string_maps(manifest, "data", "stringData")
    return cleaned


def _schema_for(manifest: Manifest, crd: Manifest) -> Manifest:
    name = manifest["apiVersion"].rpartition("/")[2]
    for version in crd["spec"].get("versions") or []:
        if version.get("name") == name:
            return (version.get("schema") or {}).get("openAPIV3Schema") or {}
    return {}


def _string_maps(holder: Manifest, *fields: str) -> Manifest:
    """In these maps the API server keeps the key, with an empty string. A pod may need that key of a Secret."""
    return {field: {key: text or "" for key, text in holder[field].items()} for field in fields if holder.get(field)}


def _pruned(value: Any, schema: Manifest) -> Any:
    if isinstance(value, list):
        if schema.get(_KEEPS_UNKNOWN) and not schema.get("items"):
            return value
        return [_pruned(item, schema.get("items") or {}) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        inner = _schema_of_key(key, schema)
        if inner is None:
            # The API server stores this part as it is, as it does the values of a Flux HelmRelease.
            kept[key] = item
        elif item is not None or inner.get("nullable"):
            kept[key] = _pruned(item, inner)
    return kept


def _schema_of_key(key: str, schema: Manifest) -> Manifest | None:
    """Returns None for a key that may hold anything."""
    described = (schema.get("properties") or {}).get(key, schema.get("additionalProperties"))
    if isinstance(described, dict):
        return described
    return None if described is True or schema.get(_KEEPS_UNKNOWN) else {}
