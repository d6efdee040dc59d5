"""How later settings merge over earlier ones: a stack over an included file, and a node over its pool."""

from typing import Any

#: These lists under `hosts` add up over the cluster, the pool and the node.
_ADDED_UP = ("packages", "kernelModules", "openPorts")


def layered(earlier: Any, later: Any) -> Any:
    """Mappings merge key by key. Any other value replaces the earlier one."""
    if not isinstance(earlier, dict) or not isinstance(later, dict):
        return later
    return earlier | {key: layered(earlier.get(key), value) for key, value in later.items()}


def layered_hosts(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Merges two values of `hosts`. What is malformed is left for the models to refuse."""
    merged: dict[str, Any] = layered(earlier, later)
    for key in _ADDED_UP:
        both = earlier.get(key), later.get(key)
        if key == "packages" and all(map(_are_packages, both)):
            merged[key] = _added_packages(*both)
        elif isinstance(both[0], list) and isinstance(both[1], list):
            merged[key] = both[0] + both[1]
    if isinstance(earlier.get("files"), dict) and isinstance(later.get("files"), dict):
        merged["files"] = earlier["files"] | {
            path: _layered_file(earlier["files"].get(path), file) for path, file in later["files"].items()
        }
    return merged


def by_manager(packages: Any) -> Any:
    """A plain list is for every package manager."""
    return dict.fromkeys(("apt", "dnf", "zypper"), packages) if isinstance(packages, list) else packages


def _added_packages(earlier: Any, later: Any) -> dict[str, Any]:
    earlier, later = by_manager(earlier), by_manager(later)
    return {key: [*earlier.get(key, ()), *later.get(key, ())] for key in {**earlier, **later}}


def _are_packages(value: Any) -> bool:
    lists = value.values() if isinstance(value, dict) else [value]
    return all(isinstance(each, list) for each in lists)


def _layered_file(earlier: Any, later: Any) -> Any:
    """A later `source` or `content` replaces either."""
    if isinstance(earlier, dict) and isinstance(later, dict) and later.keys() & {"source", "content"}:
        earlier = {key: value for key, value in earlier.items() if key not in ("source", "content")}
    return layered(earlier, later)
