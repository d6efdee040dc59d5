"""Checks a Secret before the API server does, since its refusals quote the object. No message here shows a value."""

import base64
import difflib
import re
from typing import Any

from . import ReadError

_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData")
_METADATA = (
    *("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "generateName", "generation"),
    *("uid", "resourceVersion", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_KEY = re.compile(r"[-._a-zA-Z0-9]{1,253}")


def check_secret(manifest: dict[str, Any], place: str) -> None:
    """Passes all other kinds, and those of other API groups that are also called Secret."""
    if manifest["kind"].lower() not in ("secret", "secrets") or "." in manifest["apiVersion"]:
        return
    subject = f"{place}: the Secret {manifest['metadata']['name']}"
    if (manifest["apiVersion"], manifest["kind"]) != ("v1", "Secret"):
        raise ReadError(f"{subject} has a wrong apiVersion or kind. Write `apiVersion: v1` and `kind: Secret`.")
    _check_fields(manifest, _FIELDS, subject)
    _check_fields(manifest["metadata"], _METADATA, f"{subject}, under metadata,")
    if not isinstance(manifest.get("type"), str | None):
        raise ReadError(f"{subject} has a type that is not a string. Write it like `type: Opaque`.")
    if not isinstance(manifest.get("immutable"), bool | None):
        raise ReadError(f"{subject} has a wrong value for immutable. Give true or false.")
    for field in ("data", "stringData"):
        if manifest.get(field) is not None:
            _check_entries(manifest[field], field, subject)


def _check_fields(mapping: dict[str, Any], known: tuple[str, ...], subject: str) -> None:
    for key, value in mapping.items():
        if key in known:
            continue
        # In braces, a value that lost its key becomes a key with no value.
        named = f"the unknown field {key}" if _KEY.fullmatch(key) and value is not None else "an unknown field"
        nearest = difflib.get_close_matches(key, known, n=1)
        remedy = f"The nearest is {nearest[0]}." if nearest else "Check its indentation, or remove it."
        raise ReadError(f"{subject} has {named}. {remedy}")


def _check_entries(entries: object, field: str, subject: str) -> None:
    if not isinstance(entries, dict):
        raise ReadError(f"{subject} has no mapping under {field}. Write each entry as `key: value`.")
    for key, value in entries.items():
        if not _KEY.fullmatch(key):
            rule = "Use letters, digits, '-', '_' and '.', and put a space after the colon."
            raise ReadError(f"{subject} has an invalid key under {field}. {rule}")
        if not isinstance(value, str | None):
            raise ReadError(f"{subject} has a value for {field}.{key} that is not a string. Put it in quotes.")
        if field == "data" and value and not _is_base64(value):
            remedy = "Encode it, or move it to stringData."
            raise ReadError(f"{subject} has a value for data.{key} that is not base64. {remedy}")


def _is_base64(text: str) -> bool:
    """The API server skips line breaks, and no other character."""
    try:
        base64.b64decode(re.sub(r"[\r\n]", "", text), validate=True)
    except ValueError:
        return False
    return True
