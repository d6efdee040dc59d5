"""What earlier runs left in the state. Only a step that succeeded is there, so this is what happened on the hosts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Report = dict[str, str]


def parse_report(stdout: str) -> Report:
    """A step reports in lines of `key=value`."""
    return dict(line.split("=", 1) for line in stdout.split("\n") if "=" in line)


@dataclass(frozen=True)
class SavedStep:
    stdin: str = ""
    stdout: str = ""

    @cached_property
    def report(self) -> Report:
        return parse_report(self.stdout)


@dataclass(frozen=True)
class SavedObject:
    """A Kubernetes object or a Helm release."""

    #: Pulumi's type and name for it.
    type: str
    name: str
    #: As the API server last returned it, cut down to what guards read.
    live: Mapping[str, Any]


@dataclass(frozen=True)
class History:
    #: By `NODE/STEP`, or by `STEP` for those of the whole cluster.
    steps: Mapping[str, SavedStep] = field(default_factory=dict)
    objects: Sequence[SavedObject] = ()

    def __getitem__(self, name: str) -> SavedStep:
        return self.steps.get(name) or SavedStep()

    @cached_property
    def members(self) -> dict[str, Report]:
        """The nodes on which kubeadm has finished, with what each reported."""
        return {name: self[f"{name}/kubeadm"].report for name in self.nodes_with("kubeadm")}

    @cached_property
    def cluster(self) -> Report | None:
        """The settings of the cluster, which each control plane reports; none until one has been founded."""
        return next((report for report in self.members.values() if report["role"] == "control-plane"), None)

    @cached_property
    def inventory(self) -> dict[str, dict[str, list[str]]]:
        """By the key of each source, its objects at the end of the last run that finished."""
        return dict(json.loads(self["inventory"].stdin or "{}"))

    def nodes_with(self, step: str) -> list[str]:
        return sorted(name.removesuffix(f"/{step}") for name in self.steps if name.endswith(f"/{step}"))

    def was_reset(self, name: str) -> bool:
        """Whether the member's teardown has run since it joined, as `pulumi up --replace` makes it."""
        return self[f"{name}/prepare"].report.get("teardown") != self.members[name]["teardown"]

    def is_member(self, name: str) -> bool:
        return name in self.members and not self.was_reset(name)
