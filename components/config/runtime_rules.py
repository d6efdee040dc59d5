"""Rules for `runtimeClasses`. See rules.py for `intact`."""

from collections.abc import Iterator

from .containerd import CRI_RUNTIME
from .models import ClusterConfig
from .problems import Intact, KeyPath, Problem
from .runtime_classes import HANDLERS


def _runtime_classes(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    handlers, reported = {name: each.handler for name, each in config.runtime_classes.items()}, set()
    for node_name, node in sorted(config.nodes.items()):
        if node.runtime_classes and not node.has_node_object:
            yield Problem(("nodes", node_name, "runtimeClasses"), "is for pods, and an etcd host runs none. Remove it.")
        for name, each in config.runtime_classes_of(node_name).items():
            owner: KeyPath = ("nodes", node_name) if name in node.runtime_classes else ()
            path = (*owner, "runtimeClasses", name, "handler")
            is_known = each.handler in ("runc", *HANDLERS, *config.own_runtimes_of(node_name))
            if handlers.setdefault(name, each.handler) != each.handler:
                yield Problem(path, f"is {handlers[name]} elsewhere, and a RuntimeClass has one. Use another name.")
            elif not is_known and path not in reported and intact("containerd") and intact(*owner, "containerd"):
                reported.add(path)
                remedy = f'Use {" or ".join(HANDLERS)}, or add it to plugins."{CRI_RUNTIME}".containerd.runtimes there.'
                yield Problem(path, f"{each.handler} is not in the containerd.config of {node_name}. {remedy}")


RUNTIME_RULES = (_runtime_classes,)
