"""The steps that replace the CAs and the service-account key, in their order."""

from dataclasses import dataclass
from typing import ClassVar, Self

from ..plan import Plan
from ..plan.authority import as_settings
from ..state import Notes
from ..state.report import as_lines
from ..state.reports import (
    AuthoritiesReport,
    AuthorityNumbers,
    DroppedReport,
    PublishedReport,
    RestartedPodsReport,
    SignedReport,
    WithdrawnReport,
)
from .base import Host, HostStep, InstalledOn, NodeStep
from .files.authorities import CLUSTER, ETCD, Authorities, Files
from .sealing import new_seal, pad

#: This is enough for four keys of 4096 bits and a staged authority, all in base64.
_ROOM_FOR_KEYS = 32_000


@dataclass(frozen=True, kw_only=True)
class ReadAuthorities(HostStep):
    """Reports the CAs and their keys from the first control plane. Before a rotation begins, it takes a backup."""

    Result = AuthoritiesReport
    name = Result.step
    script = "authority/read-authorities.sh"
    is_secret = True

    ca: str
    takes_backup: bool
    pad: str

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        rotation, cluster, seal = plan.authority, plan.state.control_plane, new_seal()
        assert cluster
        return cls(
            host=Host.first(plan),
            ca=cluster.ca,
            takes_backup=(rotation.signs or rotation.drops) and not rotation.has_begun,
            pad=pad(seal, _ROOM_FOR_KEYS),
            notes=Notes(seal=seal),
        )


@dataclass(frozen=True, kw_only=True)
class TrustAuthority(NodeStep):
    """Adds the new authority to a node's bundles. The later phases have the same script."""

    name = "authority-trust"
    script = "authority/authority.sh"
    installed_on = InstalledOn.ALL
    is_secret = True
    is_compressed = True
    phase_name: ClassVar[str] = "trust"

    phase: str
    ca: str
    files: Files
    next_authority: str
    authority: int
    trust_from: int
    generation: str
    kubelet_client: str = ""
    kubelet_server: str = ""
    #: The other API servers and members, which must work with the new files before this host has them.
    api_ips: list[str]
    etcd_ips: list[str]
    api_probe: str
    etcd_probe: str
    #: Whether the pods of the older authorities must have been restarted.
    needs_new_pods: bool
    awaits_pods: bool
    kubeadm_seconds: int
    ready_seconds: int

    @classmethod
    def planned(cls, plan: Plan, name: str, authorities: Authorities) -> Self:
        node = plan.config.nodes[name]
        staged = authorities.staged() if node.runs_api_server else ""
        return cls._of(plan, name, authorities, authorities.to_trust(node), peers=[], next_authority=staged)

    @classmethod
    def _of(cls, plan: Plan, name: str, authorities: Authorities, files: Files, peers: list[str], **more: str) -> Self:
        config, membership, node = plan.config, plan.membership, plan.config.nodes[name]
        assert plan.state.control_plane
        others = [] if node.is_worker else [peer for peer in peers if peer != name]
        api_ips = [config.nodes[peer].cluster_ip for peer in membership.api_servers(others) if node.has_node_object]
        etcd_ips = [config.nodes[peer].cluster_ip for peer in membership.etcd_members(others)]
        numbers = plan.authority.wanted if cls.phase_name == "drop" else _after_signing(plan)
        return cls(
            host=Host.of(plan, name),
            phase=cls.phase_name,
            ca=plan.state.control_plane.ca,
            files=files,
            next_authority=more.get("next_authority", ""),
            authority=numbers.authority,
            trust_from=numbers.trust_from,
            generation=plan.state.node(name).generation,
            kubelet_client=more.get("kubelet_client", ""),
            kubelet_server=more.get("kubelet_server", ""),
            api_ips=api_ips,
            etcd_ips=etcd_ips,
            api_probe=authorities.probe(CLUSTER) if api_ips else "",
            etcd_probe=authorities.probe(ETCD) if etcd_ips else "",
            needs_new_pods=cls.phase_name == "drop" and node.runs_api_server,
            awaits_pods=node.has_node_object and name not in config.force_drain,
            kubeadm_seconds=config.timeouts.kubeadm,
            ready_seconds=config.timeouts.ready,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class SignWithAuthority(TrustAuthority):
    """Gives a node the live authority, and issues all its certificates again. It needs no API, so it also repairs."""

    Result = SignedReport
    name = Result.step
    phase_name = "sign"

    @classmethod
    def planned(cls, plan: Plan, name: str, authorities: Authorities) -> Self:
        node, kubelet = plan.config.nodes[name], {}
        if node.has_node_object:
            kubelet["kubelet_client"] = authorities.kubelet_client(name)
            kubelet["kubelet_server"] = authorities.kubelet_server(name, node.cluster_ips)
        peers = [] if node.is_worker or not plan.authority.signs else plan.membership.reachable
        return cls._of(plan, name, authorities, authorities.to_sign(node), peers, **kubelet)


@dataclass(frozen=True, kw_only=True)
class DropAuthorities(TrustAuthority):
    """Takes the old authorities out of a node's bundles."""

    Result = DroppedReport
    name = Result.step
    phase_name = "drop"

    @classmethod
    def planned(cls, plan: Plan, name: str, authorities: Authorities) -> Self:
        files = authorities.after_dropping(plan.config.nodes[name], plan.config.certificates.trusted_count)
        return cls._of(plan, name, authorities, files, plan.membership.reachable)


@dataclass(frozen=True, kw_only=True)
class PublishAuthority(HostStep):
    """Brings the cluster's own objects to the first control plane's bundles, and takes a backup."""

    Result: ClassVar[type[AuthorityNumbers]] = PublishedReport
    name = PublishedReport.step
    script = "authority/publish.sh"

    authority: int
    record: str
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        numbers = plan.authority.wanted if cls.Result is WithdrawnReport else _after_signing(plan)
        return cls(
            host=Host.first(plan),
            authority=numbers.authority,
            record=as_lines(as_settings(numbers)),
            kubeadm_seconds=plan.config.timeouts.kubeadm,
        )


@dataclass(frozen=True, kw_only=True)
class RestartOldPods(HostStep):
    """Evicts each pod that holds a token or a CA from before `trustFrom`. It runs again when a node comes back."""

    Result = RestartedPodsReport
    name = Result.step
    script = "authority/old-pods.sh"

    trust_from: int
    offline: str
    forced: str
    ready_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        config = plan.config
        return cls(
            host=Host.first(plan),
            trust_from=config.certificates.trust_from,
            offline=" ".join(name for name in config.kubernetes_nodes if config.nodes[name].offline),
            forced=" ".join(config.force_drain),
            ready_seconds=config.timeouts.ready,
        )


@dataclass(frozen=True, kw_only=True)
class WithdrawAuthorities(PublishAuthority):
    """Does the same once the old authorities have been dropped."""

    Result = WithdrawnReport
    name = Result.step


def _after_signing(plan: Plan) -> AuthorityNumbers:
    return AuthorityNumbers(authority=plan.authority.wanted.authority, trust_from=plan.authority.of_cluster.trust_from)
