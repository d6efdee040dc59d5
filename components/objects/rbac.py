"""Roles and their bindings."""

from . import Manifest
from .edits import list_at

_GROUP = "rbac.authorization.k8s.io"


def rule(group: str, resources: list[str], verbs: list[str], **more: list[str]) -> Manifest:
    return {"apiGroups": [group], "resources": resources, "verbs": verbs, **more}


def grant(name: str, subject: Manifest, rules: list[Manifest], namespace: str | None = None) -> list[Manifest]:
    """Returns a role and its binding: in the namespace, or else for the whole cluster."""
    kind = "Role" if namespace else "ClusterRole"
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    common = {"apiVersion": f"{_GROUP}/v1", "metadata": metadata}
    role = {"apiGroup": _GROUP, "kind": kind, "name": name}
    return [
        {**common, "kind": kind, "rules": rules},
        {**common, "kind": f"{kind}Binding", "roleRef": role, "subjects": [subject]},
    ]


def group(name: str) -> Manifest:
    return {"apiGroup": _GROUP, "kind": "Group", "name": name}


def may_define(objects: list[Manifest], api_group: str) -> bool:
    """Whether the objects may be an operator that makes the group's CRDs itself. Its roles must allow that."""
    rules: list[Manifest] = []
    for each in objects:
        if each["kind"] in ("ClusterRole", "Role"):
            rules += list_at(each, "rules")
    uses_the_group = any(_names(each, "apiGroups", api_group) for each in rules)
    makes_crds = any(
        _names(each, "resources", "customresourcedefinitions") and _names(each, "verbs", "create") for each in rules
    )
    return uses_the_group and makes_crds


def _names(rule: Manifest, key: str, value: str) -> bool:
    named = list_at(rule, key)
    return value in named or "*" in named
