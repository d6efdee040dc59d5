"""Applies the user's `patches` to a source's objects."""

import json
import re

import jsonpatch

from ..config import ConfigError, Problem
from ..config.applied import Patch
from ..config.problems import KeyPath
from . import Manifest
from .edits import merge
from .identity import Identity
from .reading import ReadError
from .reading.manifests import read_objects


def apply_patches(objects: list[Manifest], patches: list[Patch], key: KeyPath) -> list[Manifest]:
    problems = []
    for number, patch in enumerate(patches):
        try:
            objects = _apply(patch, objects)
        except ReadError as error:
            problems.append(Problem((*key, "patches", number), str(error)))
    if problems:
        raise ConfigError(problems)
    return objects


def _apply(patch: Patch, objects: list[Manifest]) -> list[Manifest]:
    if not any(_matches(patch, each) for each in objects):
        names = {each["metadata"]["name"] for each in objects if each["kind"] == patch.kind}
        choices = sorted(names or {each["kind"] for each in objects})
        raise ReadError(f"matches no object. Use one of {', '.join(choices[:12])}.")
    return [_patched(each, patch) if _matches(patch, each) else each for each in objects]


def _matches(patch: Patch, manifest: Manifest) -> bool:
    return manifest["kind"] == patch.kind and patch.name in (None, manifest["metadata"]["name"])


def _patched(manifest: Manifest, patch: Patch) -> Manifest:
    identity = Identity.of(manifest)
    try:
        if patch.json_patch:
            result = jsonpatch.apply_patch(manifest, patch.json_patch)
        else:
            result = merge(manifest, patch.merge or {})
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
        # The library's message goes on to quote the object.
        cause = re.split(r" in \{| \{'", str(error))[0][:120]
        if identity.kind == "Secret":
            cause = "the cause is not shown, as it may quote the data"
        raise ReadError(f"does not apply to {identity} ({cause}). Check its op and path.") from None
    return read_objects(json.dumps(result).encode(), f"{identity} as patched")[0]
