"""The RuntimeClass of each entry under `runtimeClasses`."""

from ..config import ClusterConfig
from ..config.runtime_classes import label_of
from . import Manifest


def objects(config: ClusterConfig) -> list[Manifest]:
    classes = dict(config.runtime_classes)
    for node in config.nodes.values():
        classes |= node.runtime_classes
    found = []
    for name, each in sorted(classes.items()):
        manifest: Manifest = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}}
        manifest["handler"] = each.handler
        if name not in config.runtime_classes:
            manifest["scheduling"] = {"nodeSelector": {label_of(name): "true"}}
        found.append(manifest)
    return found
