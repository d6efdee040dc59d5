"""What the scripts of host/command_line report. Times are in seconds since 1970, and 0 where there is none."""

import json
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from ..config.taints import Taint
from .node import VERSION
from .report import Number, Report, Settings, Words


@dataclass(frozen=True)
class NodeObject:
    """A Node, as the API server has it."""

    is_ready: bool
    is_cordoned_by_slipway: bool
    labels: dict[str, str]
    taints: frozenset[Taint]

    @classmethod
    def parse(cls, line: str) -> "NodeObject":
        ready, cordoned, labels, taints = line.split("|", 3)
        parsed = [Taint(each["key"], each.get("value", ""), each["effect"]) for each in json.loads(taints or "[]")]
        return cls(ready == "True", bool(cordoned), json.loads(labels or "{}"), frozenset(parsed))


class NodeFacts(Report):
    step = "status"
    clock_at_start: int
    clock_at_end: int
    #: The settings that the host has recorded as being in use.
    settings: Settings = Field(alias="member.")
    kubelet_version: str = Field(alias="kubelet")
    kubelet_expires: Number
    stopped_services: Words = Field(alias="stopped")
    kernel_settings_off: Words = Field(alias="kernel")
    edited_files: Words = Field(alias="edited")

    # A worker reports none of the rest, and a separate member of etcd only some.
    #: Every Node of the cluster, if this host's API server answers.
    node_objects: dict[str, Annotated[NodeObject, BeforeValidator(NodeObject.parse)]] = Field({}, alias="node.")
    unhealthy_components: Words = Field([], alias="unhealthy")
    etcd_cluster: str = ""
    etcd_alarms: Words = Field([])
    #: The size of etcd's file and its quota, in bytes. It is empty if etcd does not answer.
    etcd_space: Annotated[list[float], BeforeValidator(str.split)] = Field([])
    oidc_error: str = ""
    encryption_keys: str = Field("", alias="keys")
    certificates_expire: Number = Field(0, alias="expires")
    ca_expires: Number = 0
    stopped_timers: Words = Field([])
    last_backup: Number = 0
    last_scheduled_backup: Number = 0
    #: When the backup settings were last written.
    backups_since: Number = 0
    #: systemd's result of the last scheduled backup.
    backup_result: str = ""
    backup_failure: str = ""
    missing_programs: str = ""

    @property
    def recorded_version(self) -> str | None:
        return self.settings.get(VERSION)

    @property
    def reboot(self) -> int:
        """The value of `reboot` that the node has caught up with."""
        return int(self.settings.get("reboot", 0))


class PodCounts(NamedTuple):
    wanted: int
    ready: int
    unavailable: int


class ObjectFacts(Report):
    """A group is the objects of one kind in one namespace. It is named by its index in the step's `groups`."""

    step = "status"
    found: dict[str, Words] = Field(alias="found.")
    errors: dict[int, str] = Field(alias="error.")
    #: The error of an admission webhook that does not answer.
    dead_webhook: str

    def counts(self, group: int, name: str) -> PodCounts | None:
        """Returns None if the object does not exist. All counts are 0 for an object that is not a workload."""
        # The script writes `/` for an `=` in a name, which would end the key.
        words = self.found.get(f"{group}.{name.replace('=', '/')}")
        if words is None:
            return None
        return PodCounts(*(int(word) if word.isdigit() else 0 for word in words))


class EtcdFacts(Report):
    """Both are etcdctl's JSON. Without a quorum, `members` is empty."""

    status: str
    members: str


class SignedCertificate(Report):
    """Both are PEM in base64."""

    certificate: str
    ca_certificate: str
