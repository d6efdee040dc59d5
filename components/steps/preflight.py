"""The steps that look at a host before anything on it changes."""

from dataclasses import dataclass, field
from typing import Self

from ..digest import digest
from ..plan import Plan, endpoint
from ..plan.preflight import peers_of
from ..state import Notes
from ..state.reports import BastionKeyReport, HostFacts, HostKeyReport
from ..transport.script_cache import cached_for_this_run
from ..transport.scripts import Code, script
from ..transport.shell import assignments
from ..transport.ssh import BASTION, HostKeys
from .base import Host, InstalledOn, NodeStep, Step
from .files import hosts
from .session import AsRoot, Session, pinned_key, route_to
from .variables import NOT_SENT


@dataclass(frozen=True, kw_only=True)
class ScanHostKey(Step):
    """Waits for a host's SSH server, reports the key to pin, and tries the login once."""

    Result = HostKeyReport
    name = Result.step

    session: Session
    as_root: AsRoot
    node: str
    target: str
    checking: str
    known_hosts: str
    connect_seconds: int
    nonce: str
    is_bastion: bool = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, name: str, bastion_key: str, leaves_preflight: bool = True) -> Self:
        ssh, pinned = plan.config.ssh, pinned_key(plan, name)
        key = pinned.public_key if pinned and pinned.target == _target(plan, name) else ""
        keys: HostKeys = {BASTION: bastion_key, name: route_to(plan, name).host.host_key or key}
        if name == BASTION:
            as_root = AsRoot(command="", input="")
        else:
            leave_for = name if leaves_preflight and _is_new_worker(plan, name) else ""
            as_root = AsRoot.on(plan, name, "login", assignments({"leave_for": leave_for}))
        return cls(
            session=Session.to(plan, name, keys),
            as_root=as_root,
            node=name.strip("_"),
            target=_target(plan, name),
            checking=ssh.host_key_checking,
            known_hosts=ssh.known_hosts_file,
            connect_seconds=plan.config.timeouts.connect,
            nonce=plan.run_id,
            is_bastion=name == BASTION,
            notes=Notes(credentials=_credentials(plan, name)),
        )

    @classmethod
    def key_for(cls, node: str = "") -> str:
        return BastionKeyReport.key() if node == BASTION else HostKeyReport.key(node)

    @classmethod
    def is_done(cls, plan: Plan, name: str) -> bool:
        """A new password runs the step again, so that it is tried once before any other step gets it."""
        pinned = pinned_key(plan, name)
        if pinned is None or pinned.target != _target(plan, name):
            return False
        return _credentials(plan, name) in ("", plan.state.notes(cls.key_for(name)).credentials)

    @property
    def key(self) -> str:
        return self.key_for(BASTION if self.is_bastion else self.node)

    def code(self) -> Code:
        preflight = assignments({"preflight": Preflight.own_bundle().run_unpacked().text})
        text = assignments({"on_login": preflight + script("preflight/login.sh")})
        text += Code.of("lib/report.sh", "local/ssh.sh", "local/scan.sh", "local/host-key.sh").text
        return cached_for_this_run(Code(text, digest([text])))


@dataclass(frozen=True, kw_only=True)
class Preflight(NodeStep):
    """Reports facts about a host, and changes nothing. plan/preflight.py validates them."""

    Result = HostFacts
    name = Result.step
    script = "preflight/preflight.sh"
    installed_on = InstalledOn.NONE

    target: str
    nonce: str
    commands: list[str]
    features: list[str]
    peers: list[str]
    cluster_dns: list[str]
    images_directory: str
    #: Whether this run's first login has left the script on the host, which keeps it out of the state.
    is_on_the_host: bool = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, name: str, scan: HostKeyReport) -> Self:
        """`scan` may be of an earlier run."""
        config, features = plan.config, []
        if 6 in config.network.pod_subnets:
            features.append("ipv6")
        if hosts.uses_ipvs(config, name):
            features.append("ip_vs")
        return cls(
            host=Host.of(plan, name),
            target=plan.target(name),
            nonce=plan.run_id,
            commands=["ip"] if endpoint.floating_address(config, name) else [],
            features=features,
            peers=list(peers_of(config, name)),
            cluster_dns=hosts.cluster_dns(config),
            images_directory=config.data_directories_of(name).get("containerd", "/var/lib/containerd"),
            is_on_the_host=_is_new_worker(plan, name) and scan.logged_in == plan.run_id,
        )

    @staticmethod
    def is_done(plan: Plan, name: str) -> bool:
        facts = plan.state.node(name).facts
        return name not in plan.membership.unjoined and facts is not None and facts.target == plan.target(name)

    def code(self) -> Code:
        if self.is_on_the_host:
            return self.code_in("preflight/left-preflight.sh")
        return self.code_that_brings(self.own_bundle())


def _is_new_worker(plan: Plan, name: str) -> bool:
    return name in plan.membership.unjoined and plan.config.nodes[name].is_worker


def _target(plan: Plan, name: str) -> str:
    hop = route_to(plan, name).host
    return f"{hop.address} {hop.port}" if name == BASTION else plan.target(name)


def _credentials(plan: Plan, name: str) -> str:
    hop = route_to(plan, name).host
    given = [hop.host_key or "", hop.credentials.password, hop.credentials.sudo_password]
    return digest(given) if any(given) else ""
