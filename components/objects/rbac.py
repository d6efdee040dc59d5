"""Roles and their bindings."""

from . import Manifest

_GROUP = "rbac.authorization.k8s.io"


def rule(group: str, resources: list[str], verbs: list[str], **more: list[str]) -> Manifest:
    return {"apiGroups": [group], "resources": resources, "verbs": verbs, **more}


def grant(name: str, subject: Manifest, rules: list[Manifest], namespace: str | None = None) -> list[Manifest]:
    """In the namespace, or else in the whole cluster."""
    kind = "Role" if namespace else "ClusterRole"
    common = {
        "apiVersion": f"{_GROUP}/v1",
        "metadata": {"name": name} | ({"namespace": namespace} if namespace else {}),
    }
    role = {"apiGroup": _GROUP, "kind": kind, "name": name}
    return [
        {**common, "kind": kind, "rules": rules},
        {**common, "kind": f"{kind}Binding", "roleRef": role, "subjects": [subject]},
    ]


def group(name: str) -> Manifest:
    return {"apiGroup": _GROUP, "kind": "Group", "name": name}
