"""The stack file of a running cluster, while its parts are being gathered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...config import Problem
from ...config.problems import KeyPath
from ..wording import listed
from .survey import Survey


@dataclass
class Description:
    #: By node name.
    surveys: Mapping[str, Survey]
    first_name: str
    #: Each setting, by its path in the stack file.
    settings: dict[KeyPath, Any] = field(default_factory=dict)
    refusals: list[Problem] = field(default_factory=list)
    #: For the report: what stays as it is and is not Slipway's, and what will not be as before.
    kept: list[str] = field(default_factory=list)
    differs: list[str] = field(default_factory=list)

    @property
    def first(self) -> Survey:
        return self.surveys[self.first_name]

    def where(self, condition: Callable[[Survey], bool]) -> dict[str, Survey]:
        return {name: survey for name, survey in sorted(self.surveys.items()) if condition(survey)}

    def put(self, key: str | KeyPath, value: Any) -> None:
        """An empty value is left out."""
        if value not in (None, {}, [], ""):
            self.settings[_path(key)] = value

    def refuse(self, key: str | KeyPath, text: str) -> None:
        self.refusals.append(Problem(_path(key), text))

    def refuse_hosts(self, condition: Callable[[Survey], bool], text: str) -> None:
        names = list(self.where(condition))
        if names:
            self.refuse("nodes", f"{listed(names)}: {text}")

    def alike(self, key: str, by_node: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Returns the values of one node, for settings of which Slipway has one value for the cluster."""
        (name, values), *others = by_node.items()
        for other, its_values in others:
            names = sorted(each for each in {*values, *its_values} if values.get(each) != its_values.get(each))
            if names:
                remedy = "Make them equal with the old tool first."
                self.refuse(key, f"{name} and {other} differ in {', '.join(names)}. {remedy}")
        return dict(values)

    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for path, value in self.settings.items():
            target = values
            for part in path[:-1]:
                target = target.setdefault(str(part), {})
            target[str(path[-1])] = value
        return values


def leaves(settings: Mapping[str, Any], path: KeyPath = ()) -> dict[KeyPath, Any]:
    """Returns each value that is no mapping, by its path."""
    found: dict[KeyPath, Any] = {}
    for key, value in settings.items():
        found |= leaves(value, (*path, key)) if isinstance(value, Mapping) else {(*path, key): value}
    return found


def _path(key: str | KeyPath) -> KeyPath:
    return tuple(key.split(".")) if isinstance(key, str) else key
