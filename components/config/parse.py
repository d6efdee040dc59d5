"""From the stack's values to a checked config, or to all of its problems at once."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from .. import catalog
from . import rules
from .etcd_members import with_etcd_members
from .flag_files import with_flag_files
from .messages import explain, path_of
from .models import ClusterConfig
from .nesting import refuse_deep_nesting
from .pools import as_written, unknown_pools, with_pools
from .problems import ConfigError, KeyPath, Problem


def parse(values: Mapping[str, Any]) -> ClusterConfig:
    refuse_deep_nesting(values)
    config, problems, set_aside = _salvage(with_pools(values))
    config = with_etcd_members(with_flag_files(config))
    strays = unknown_pools(values)
    # A node whose pool is unknown may only seem to lack its role.
    excused = {(*problem.path[:2], "role") for problem in strays}
    problems = strays + [problem for problem in problems if problem.path not in excused]

    def intact(*path: str | int, whole: bool = False, depth: int = 99) -> bool:
        """Whether the key and its parents passed validation. With `whole`, so must its children down to `depth`."""
        if any(path[:length] in set_aside for length in range(1, len(path) + 1)):
            return False
        if whole:
            return not any(key[: len(path)] == path and len(key) <= depth for key in set_aside)
        return True

    problems += rules.problems(config, intact)
    if problems:
        raise as_written(problems, values)
    return config


def _salvage(values: dict[str, Any]) -> tuple[ClusterConfig, list[Problem], set[KeyPath]]:
    """Sets bad values aside until the rest is valid, so that the rules between keys can still look at it."""
    problems: list[Problem] = []
    set_aside: set[KeyPath] = set()
    placeholders = {"kubernetesVersion": catalog.kubernetes_versions()[-1], "nodes": {}}
    while True:
        try:
            return ClusterConfig.model_validate(values), problems, set_aside
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        # Later rounds only find the holes that the first one left.
        problems = problems or [explain(error) for error in errors]
        before, values = values, _copied(values)
        for error in errors:
            path = path_of(error)
            if error["type"] == "missing" and len(path) > 1:
                path = path[:-1]
            set_aside.add(_remove(values, path))
        values = placeholders | values
        if values == before:
            # The library was given something that no path leads to, such as a key that is not a string.
            raise ConfigError(problems)


def _copied(value: Any) -> Any:
    """Copies only the mappings, because nothing else is edited."""
    return {key: _copied(item) for key, item in value.items()} if isinstance(value, dict) else value


def _remove(values: dict[str, Any], path: KeyPath) -> KeyPath:
    """Removes the key, or the list that holds the item, and returns the path of what was removed."""
    for length, part in enumerate(path, 1):
        if length == len(path) or not isinstance(values.get(str(part)), dict):
            values.pop(str(part), None)
            return path[:length]
        values = values[str(part)]
    return path
