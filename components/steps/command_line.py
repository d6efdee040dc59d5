"""The steps that the `slipway` command runs over SSH. They are never in the state."""

import base64
import json
from dataclasses import dataclass, field
from typing import Self

from ..config import ClusterConfig
from ..plan import Plan
from ..transport.scripts import Code
from .base import Host, HostStep, InstalledOn
from .files import copy_command, hosts


@dataclass(frozen=True, kw_only=True)
class CommandLineStep(HostStep):
    """Such a step brings its own scripts, because the host's may be those of another release."""

    installed_on = InstalledOn.NONE

    def code(self) -> Code:
        return self.code_that_brings(self.own_bundle())


@dataclass(frozen=True, kw_only=True)
class TakeBackup(CommandLineStep):
    """Prints a fresh backup."""

    name = "backup"
    script = "command_line/backup.sh"

    backup_recipient: str


@dataclass(frozen=True, kw_only=True)
class SignCertificate(CommandLineStep):
    """Has the cluster sign a client certificate."""

    name = "certificate"
    script = "command_line/certificate.sh"

    #: A CertificateSigningRequest, as JSON.
    signing_request: str


@dataclass(frozen=True, kw_only=True)
class AskEtcdMember(CommandLineStep):
    """Reports the EtcdFacts of state/status.py, after its action."""

    name = "etcd"
    script = "command_line/etcd-member.sh"

    #: `status`, `defrag` or `disarm`.
    action: str


@dataclass(frozen=True, kw_only=True)
class CollectSupport(CommandLineStep):
    """Prints a host's versions and logs. Each file follows a line of the separator and its name."""

    name = "support"
    script = "command_line/support.sh"

    separator: str


@dataclass(frozen=True, kw_only=True)
class Status(CommandLineStep):
    """Reports the NodeFacts or the ObjectFacts of state/status.py, and changes nothing."""

    name = "status"
    script = "command_line/status.sh"

    #: `node` or `objects`.
    subject: str
    role: str = ""
    backup_folder: str = ""
    #: The programs that backup.copyCommand runs.
    copy_programs: list[str] = field(default_factory=list)
    token_review: str = ""
    #: The systemd units that must be running, and the kernel settings that must be on.
    services: list[str] = field(default_factory=list)
    forwarding: list[str] = field(default_factory=list)
    #: Each group has `KIND/NAMESPACE` on its first line, and an object's name on each further line.
    groups: list[str] = field(default_factory=list)

    @classmethod
    def of_node(cls, plan: Plan, name: str) -> Self:
        config = plan.config
        services = ["containerd", "kubelet"]
        if config.has_load_balancer(name):
            services += ["slipway-balancer", "slipway-balancer-sync.timer"]
        return cls(
            host=Host.of(plan, name),
            subject="node",
            role=config.nodes[name].duties,
            backup_folder=config.backup.folder,
            copy_programs=copy_command.copy_programs(config),
            token_review=_token_review(config),
            services=services,
            forwarding=hosts.forwarding(config, name),
        )

    @classmethod
    def of_objects(cls, plan: Plan, control_plane: str, names_by_group: dict[str, list[str]]) -> Self:
        groups = ["\n".join([group, *names]) for group, names in names_by_group.items()]
        return cls(host=Host.of(plan, control_plane), subject="objects", groups=groups)


def _token_review(config: ClusterConfig) -> str:
    """Returns a TokenReview of an unsigned token of the OIDC issuer, or an empty string if there is no issuer."""
    flags: dict[str, list[str]] = {}
    oidc = config.security.oidc
    if oidc:
        # With restrictAnonymous these two stand in a file, and not among the API server's flags.
        flags = {"oidc-issuer-url": [oidc.issuer_url], "oidc-client-id": [oidc.client_id]}
    flags |= config.api_server.extra_args
    if not flags.get("oidc-issuer-url") or not flags.get("oidc-client-id"):
        return ""
    algorithm = (flags.get("oidc-signing-algs") or ["RS256"])[0].partition(",")[0]
    header = {"alg": algorithm, "kid": "slipway-status"}
    claims = {"iss": flags["oidc-issuer-url"][-1], "aud": flags["oidc-client-id"][-1], "exp": 2**32}
    token = ".".join(_encoded(part) for part in (header, claims, ""))
    return json.dumps({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}})


def _encoded(part: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
