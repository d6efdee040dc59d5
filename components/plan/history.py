"""What earlier runs left in the state. Only a step that succeeded is there, so this is what happened on the hosts."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Report = dict[str, str]


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


def name_in_cluster(urn: str, cluster: str) -> str | None:
    """The resource's name without the cluster's; None if it is not of that cluster."""
    _, _, types, name = urn.split("::", 3)
    is_ours = "slipway:index:Cluster$" in types and name.startswith(f"{cluster}/")
    return name.removeprefix(f"{cluster}/") if is_ours else None


def parse_report(stdout: str) -> Report:
    """A step reports in lines of `key=value`."""
    return dict(line.split("=", 1) for line in stdout.split("\n") if "=" in line)


@dataclass(frozen=True)
class SavedStep:
    stdin: str = ""
    stdout: str = ""
    is_remote: bool = True
    #: The command that deleting it runs, if any.
    delete: str = ""

    @cached_property
    def report(self) -> Report:
        return parse_report(self.stdout)

    def variable(self, name: str) -> str | None:
        """One that it was sent, if its value needed no quotes."""
        found = re.search(rf"(?m)^{name}=([-\w.]+)$", self.stdin)
        return found[1] if found else None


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
    #: The name of the Cluster resource.
    cluster_name: str = "cluster"
    #: That resource's URN; none if it is not in the state.
    cluster_urn: str | None = None

    def __getitem__(self, name: str) -> SavedStep:
        return self.steps.get(name) or SavedStep()

    @cached_property
    def members(self) -> dict[str, Report]:
        """The nodes on which kubeadm has finished, with what each reported."""
        return {name: self[f"{name}/kubeadm"].report for name in self.nodes_with("kubeadm")}

    @cached_property
    def cluster(self) -> Report | None:
        """The settings of the cluster, which each control plane reports; none until one has been founded."""
        reports = [report for report in self.members.values() if report["role"] == "control-plane"]
        # One from the first release if there is any, since that also speaks for the workers of its time.
        return min(reports, key=lambda report: "nonce" in report, default=None)

    @cached_property
    def inventory(self) -> dict[str, dict[str, list[str]]]:
        """By the key of each source, its objects at the end of the last run that finished."""
        return dict(json.loads(self["inventory"].stdin or "{}"))

    def nodes_with(self, step: str) -> list[str]:
        return sorted(name.removesuffix(f"/{step}") for name in self.steps if name.endswith(f"/{step}"))

    def was_reset(self, name: str) -> bool:
        """Whether the member's teardown has run since it joined, as a --replace does once its Node is gone."""
        return self[f"{name}/prepare"].report.get("teardown") != self.members[name]["teardown"]

    def incarnation(self, name: str) -> str:
        """Tells the member from an earlier one of its name."""
        return digest([name, self[f"{name}/kubeadm"].stdout])

    def report_of(self, name: str, step: str) -> Report:
        """Of a step of the roll; empty if it was for an earlier member of that name."""
        report = self[f"{name}/{step}"].report
        return report if report and report["member"] == self.incarnation(name) else {}
