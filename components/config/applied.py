"""The keys that every addon, manifest and chart has."""

from typing import Self

from pydantic import model_validator

from . import values as v
from .raw_settings import RawSettings
from .section import Section


class Patch(Section):
    kind: v.Line
    """The kind of the objects to change. A patch that matches nothing is refused."""
    name: v.Line | None = None
    """If set, only the object of this name is changed."""
    merge: RawSettings | None = None
    """Fields to merge in. `null` removes a field. Lists of named items merge by name; others are replaced."""
    json_patch: list[RawSettings] | None = None
    """RFC 6902 operations, in place of `merge`."""

    @model_validator(mode="after")
    def _has_one_change(self) -> Self:
        if (self.merge is None) == (self.json_patch is None):
            raise ValueError("must say what to change. Give exactly one of merge and jsonPatch.")
        return self


class Applied(Section):
    enabled: bool = True
    """If false, the objects are deleted, except CRDs, Namespaces and volumes."""
    managed: bool = True
    """If false, Slipway stops managing the objects: it neither changes nor deletes them."""
    wait: bool = True
    """Whether `up` waits for the workloads to be ready."""
    patches: list[Patch] = []
    """Changes to the objects, applied in order."""
    image_registry: v.ImagePrefix | None = None
    """A registry that replaces the registry of each image."""
