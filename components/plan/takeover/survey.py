"""What host/lib/survey.sh has reported of one host."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import yaml

from ...config.taints import Taint
from ...state.reports import SurveyReport
from ..flags import Flags

PKI = "/etc/kubernetes/pki"
MANIFESTS = "/etc/kubernetes/manifests"


@dataclass(frozen=True)
class LiveNode:
    is_ready: bool
    ips: list[str]
    taints: list[Taint]
    labels: dict[str, str]


@dataclass(frozen=True)
class Member:
    name: str
    peer_url: str
    client_url: str
    is_learner: bool
    is_healthy: bool
    version: str

    @property
    def ip(self) -> str:
        return urlsplit(self.peer_url).hostname or ""


def in_pki(text: str) -> str:
    """Kubespray's `pki` is a link to `ssl`, and a node that joins later has only the first."""
    return re.sub(r"/etc/kubernetes/ssl(?=/|$)", PKI, text)


def flags_in(arguments: Iterable[str]) -> Flags:
    flags, waiting = Flags(), ""
    for argument in arguments:
        name, has_value, value = argument.lstrip("-").partition("=")
        if argument.startswith("-"):
            flags.setdefault(name, []).append(in_pki(value) if has_value else "true")
            waiting = "" if has_value else name
        elif waiting:
            flags[waiting][-1], waiting = in_pki(argument), ""
    return flags


@dataclass(frozen=True)
class Survey:
    items: Mapping[str, str]

    @classmethod
    def of(cls, report: SurveyReport) -> "Survey":
        return cls({key: base64.b64decode(text).decode(errors="replace") for key, text in report.items.items()})

    def __bool__(self) -> bool:
        """Whether the host is in a cluster of another tool."""
        return bool(self.items)

    def text(self, key: str) -> str:
        return self.items.get(key, "")

    def lines(self, key: str) -> list[str]:
        return self.text(key).splitlines()

    def document(self, key: str) -> dict[str, Any]:
        return dict(yaml.safe_load(self.text(key)) or {})

    def version_of(self, program: str) -> str:
        found = re.search(r"\d+\.\d+\.\d+", self.text(f"{program}.version"))
        return found[0] if found else ""

    def has_file(self, *paths: str) -> bool:
        return not set(self.lines("files")).isdisjoint(paths)

    def pod(self, name: str) -> dict[str, Any]:
        """Returns the spec of a static pod, or nothing."""
        return dict(self.document(f"manifest.{name}").get("spec", {}))

    def flags_of(self, name: str) -> Flags:
        container = self.pod(name).get("containers", [{}])[0]
        return flags_in(each.replace("$$", "$") for each in [*container.get("command", ()), *container.get("args", ())])

    @property
    def is_control_plane(self) -> bool:
        return "manifest.kube-apiserver" in self.items

    @property
    def has_node_object(self) -> bool:
        return self.has_file("/etc/kubernetes/kubelet.conf")

    @property
    def has_etcd_service(self) -> bool:
        return "etcd.arguments" in self.items

    @property
    def runs_etcd(self) -> bool:
        return self.has_etcd_service or "manifest.etcd" in self.items

    @property
    def has_local_proxy(self) -> bool:
        return self.has_file(f"{MANIFESTS}/nginx-proxy.yml", f"{MANIFESTS}/haproxy.yml")

    @cached_property
    def kubelet_flags(self) -> Flags:
        return flags_in(self.lines("kubelet.arguments"))

    @property
    def node_name(self) -> str:
        return self.kubelet_flags.get("hostname-override", [self.text("hostname")])[-1].strip().lower()

    @cached_property
    def etcd_flags(self) -> Flags:
        if not self.has_etcd_service:
            return self.flags_of("etcd")
        variables = (line.removeprefix("ETCD_").partition("=") for line in self.lines("etcd.variables"))
        given = {name.lower().replace("_", "-"): [value] for name, _, value in variables if value}
        return given | flags_in(self.lines("etcd.arguments"))

    @property
    def etcd_ip(self) -> str:
        return urlsplit(self.etcd_flags.get("initial-advertise-peer-urls", [""])[-1]).hostname or ""

    @property
    def etcd_ca_files(self) -> tuple[str, str]:
        """The certificate and the key."""
        if self.has_etcd_service:
            return "/etc/ssl/etcd/ssl/ca.pem", "/etc/ssl/etcd/ssl/ca-key.pem"
        return f"{PKI}/etcd/ca.crt", f"{PKI}/etcd/ca.key"

    # Only a control plane reports the rest.

    @cached_property
    def nodes(self) -> dict[str, LiveNode]:
        found = {}
        for line in self.lines("nodes"):
            name, ready, ips, taints, labels = line.split("|", 4)
            listed = [Taint(each["key"], each.get("value", ""), each["effect"]) for each in json.loads(taints or "[]")]
            found[name] = LiveNode(ready == "True", ips.split(), listed, json.loads(labels or "{}"))
        return found

    @cached_property
    def members(self) -> list[Member]:
        found = []
        for each in self.document("members").get("members", ()):
            url = next(iter(each.get("clientURLs", ())), "")
            is_healthy = self.document(f"health.{url}").get("health") == "true"
            version = self.document(f"version.{url}").get("etcdserver", "")
            is_learner = bool(each.get("isLearner"))
            found.append(Member(each.get("name", ""), each["peerURLs"][0], url, is_learner, is_healthy, version))
        return found
