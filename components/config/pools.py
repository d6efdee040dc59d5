"""Gives each node the settings of its pool. Later code sees only nodes, so it cannot tell where a setting stood."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .layers import layered, layered_hosts
from .problems import ConfigError, KeyPath, Problem, show
from .suggestions import nearest

#: Incrementing one of these on the pool or on the node must act, whatever the other has. So they add up.
_COUNTERS = ("reboot", "reconcile")


def with_pools(values: Mapping[str, Any]) -> dict[str, Any]:
    nodes = values.get("nodes")
    if not isinstance(nodes, dict):
        return dict(values)
    return {**values, "nodes": {name: _with_pool(_pool_of(name, values), node) for name, node in nodes.items()}}


def unknown_pools(values: Mapping[str, Any]) -> list[Problem]:
    nodes, pools, problems = values.get("nodes"), values.get("nodePools") or {}, []
    if not isinstance(nodes, dict) or not isinstance(pools, dict):
        return []
    for name, node in nodes.items():
        pool = node.get("pool") if isinstance(node, dict) else None
        if isinstance(pool, str) and pool not in pools:
            similar = nearest(pool, map(str, pools))
            remedy = f"The nearest is {similar}." if similar else "Add it there."
            problems.append(Problem(("nodes", name, "pool"), f"{show(pool)} is not in nodePools. {remedy}"))
    return problems


def as_written(problems: Iterable[Problem], values: Mapping[str, Any]) -> ConfigError:
    """A mistake in a pool gets one line with the pool's key, however many nodes have it."""
    return ConfigError(dict.fromkeys(replace(each, path=_where_written(each.path, values)) for each in problems))


def _where_written(path: KeyPath, values: Mapping[str, Any]) -> KeyPath:
    """Returns the pool's key for a node's key, if the node has that value from its pool."""
    if len(path) < 3 or path[0] != "nodes":
        return path
    pool = _pool_of(path[1], values)
    if pool is None:
        return path
    node = values["nodes"][path[1]]
    if _depth_of(path[2:], pool) > _depth_of(path[2:], node):
        return ("nodePools", node["pool"], *path[2:])
    return path


def _pool_of(name: object, values: Mapping[str, Any]) -> dict[str, Any] | None:
    try:
        pool = values["nodePools"][values["nodes"][name]["pool"]]
    except (KeyError, TypeError):
        return None
    return pool if isinstance(pool, dict) else None


def _with_pool(pool: dict[str, Any] | None, node: Any) -> Any:
    if pool is None:
        return node
    merged = layered(pool, node)
    if isinstance(pool.get("hosts"), dict) and isinstance(node.get("hosts"), dict):
        merged["hosts"] = layered_hosts(pool["hosts"], node["hosts"])
    for key in _COUNTERS:
        if all(type(each.get(key)) is int and each[key] >= 0 for each in (pool, node)):
            merged[key] = pool[key] + node[key]
    return merged


def _depth_of(path: KeyPath, value: Any) -> int:
    """Returns how many parts of the path the mapping has."""
    for depth, part in enumerate(path):
        if not isinstance(value, dict) or part not in value:
            return depth
        value = value[part]
    return len(path)
