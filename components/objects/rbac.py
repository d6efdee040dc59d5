"""Roles and their bindings."""

from . import Manifest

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


def may_create_crds(manifest: Manifest) -> bool:
    if manifest["kind"] != "ClusterRole":
        return False
    for each in manifest.get("rules") or []:
        covers_crds = {"customresourcedefinitions", "*"}.intersection(each.get("resources") or [])
        if covers_crds and {"create", "*"}.intersection(each.get("verbs") or []):
            return True
    return False
