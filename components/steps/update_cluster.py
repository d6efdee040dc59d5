"""The steps of a rolling update that come before or between the nodes' own."""

from dataclasses import dataclass, field
from typing import Self

from .. import catalog
from ..plan import Plan, proxy_mode, settings
from ..state import Notes
from ..state.report import as_lines
from ..state.reports import ConfigureReport, DnsCheckReport, EtcdMinimumReport
from .base import Host, HostStep, InstalledOn, NodeStep
from .coredns import resources_patch
from .files import hosts, kubeadm
from .files.needed_files import NeededFiles
from .shared import separate_etcd_config
from .variables import IF_SET, NOT_SENT

#: The keys whose change may loosen the admission of pods.
_ADMISSION = frozenset({"security.podSecurity", "apiServer"})


@dataclass(frozen=True, kw_only=True)
class CheckFiles(NodeStep):
    """Refuses an update that would lose a hand edit, or lack a file or a kernel feature, before any is pending."""

    name = "check-files"
    script = "update/check-files.sh"
    installed_on = InstalledOn.ALL

    overwrites: bool
    files: NeededFiles
    #: The mode that kube-proxy changes to.
    proxy_mode: str = field(metadata=IF_SET)

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self | None:
        """Returns None if nothing could be refused."""
        overwrites, files = plan.update.overwrites(name), NeededFiles.of(plan.config, name)
        mode, notes = plan.update.new_proxy_mode(name), Notes(run_id=plan.run_id)
        if overwrites and not files and not mode:
            return None
        return cls(host=Host.of(plan, name), overwrites=overwrites, files=files, proxy_mode=mode, notes=notes)


@dataclass(frozen=True, kw_only=True)
class RaiseEtcdQuota(NodeStep):
    """Gives an etcd that is at its quota the new settings, since every other step writes to it."""

    name = "etcd-quota"
    script = "update/etcd-quota.sh"

    kubeadm_config: str
    etcd_config: str = field(metadata=IF_SET)
    kubeadm_seconds: int
    overwrites: bool
    is_last: bool

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        return cls(
            host=Host.of(plan, name),
            kubeadm_config=kubeadm.init_configuration(plan.config, name),
            etcd_config=separate_etcd_config(plan.config, name),
            kubeadm_seconds=plan.config.timeouts.kubeadm,
            overwrites=plan.update.overwrites(name),
            is_last=name == plan.update.with_new_etcd_settings[-1],
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class CheckUpdate(HostStep):
    """Checks that the cluster is healthy and that no drain would lose a pod. Before an upgrade it takes a backup."""

    name = "roll-check"
    script = "update/roll-check.sh"

    kubeadm_seconds: int
    awaits_network: bool
    kubernetes_version: str
    #: The nodes that must be healthy.
    nodes: list[str]
    control_plane_ips: list[str]
    #: Those of a separate etcd's members.
    etcd_ips: list[str] = field(metadata=IF_SET)
    to_drain: list[str]
    to_admit: list[str]
    takes_backup: bool

    @classmethod
    def planned(cls, plan: Plan, awaits_network: bool) -> Self:
        config, update = plan.config, plan.update
        to_drain = [name for name in update.nodes if update.is_drained(name) and name not in config.force_drain]
        # This run may be the one that loosens the policy. Each drain still asks, when its turn has come.
        changes_admission = any(_ADMISSION.intersection(update.changes(name)) for name in update.control_planes)
        healthy = [name for name in plan.membership.reachable if not update.is_in_progress(name)]
        return cls(
            host=Host.first(plan),
            kubeadm_seconds=config.timeouts.kubeadm,
            awaits_network=awaits_network,
            kubernetes_version=config.kubernetes_version,
            nodes=plan.membership.kubernetes_nodes(healthy),
            control_plane_ips=[config.nodes[name].cluster_ip for name in plan.membership.api_servers(healthy)],
            etcd_ips=[config.nodes[name].cluster_ip for name in healthy if config.nodes[name].runs_separate_etcd],
            to_drain=to_drain,
            to_admit=[] if changes_admission else to_drain,
            # During an upgrade, another backup would only push that of the old version nearer to being pruned.
            takes_backup=(update.is_upgrade and len(update.versions) == 1) or proxy_mode.has_changed_no_node(plan),
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class RaiseEtcdVersion(NodeStep):
    """Updates an etcd member to the oldest patch that may move to etcd's next minor."""

    Result = EtcdMinimumReport
    name = Result.step
    script = "update/etcd-floor.sh"

    floor: str
    record: str
    kubeadm_seconds: int
    download_seconds: int
    proxy: list[str]
    overwrites: bool

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        config = plan.config
        minimum = catalog.etcd_floor(config.kubernetes_version)
        assert minimum
        record = EtcdMinimumReport(generation=plan.state.node(name).generation, run_id=plan.run_id, minimum=minimum)
        return cls(
            host=Host.of(plan, name),
            floor=minimum,
            record=record.lines(),
            kubeadm_seconds=config.timeouts.kubeadm,
            download_seconds=config.timeouts.download,
            proxy=hosts.proxy_variables(config, name),
            overwrites=plan.update.overwrites(name),
        )


@dataclass(frozen=True, kw_only=True)
class Configure(HostStep):
    """Saves the settings in kubeadm's ConfigMaps, from which later joins and upgrades start, and updates kube-proxy."""

    Result = ConfigureReport
    name = Result.step
    script = "update/configure.sh"

    record: str
    kubeadm_config: str
    is_upgrade: bool
    runs_proxy: bool
    coredns_patch: str
    #: The address of kubeadm's Service, if CoreDNS is handed over to kubeadm.
    takes_coredns_at: str = field(metadata=IF_SET)
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self:
        config = plan.config
        return cls(
            host=Host.first(plan),
            record=as_lines(settings.of_cluster(config)),
            kubeadm_config=kubeadm.init_configuration(config, config.first),
            is_upgrade=plan.update.configured[settings.VERSION] != config.kubernetes_version,
            runs_proxy=config.runs_kube_proxy,
            coredns_patch=resources_patch(config),
            takes_coredns_at=config.network.kubeadms_dns_ip if plan.update.takes_coredns else "",
            kubeadm_seconds=config.timeouts.kubeadm,
            notes=Notes(operation=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class CheckDns(HostStep):
    """Finds out whether a batch of workers has every CoreDNS pod."""

    Result = DnsCheckReport
    name = Result.step
    script = "update/dns-check.sh"

    batch: str
    #: The key of the record that ends the batch.
    batch_key: str = field(metadata=NOT_SENT)

    @classmethod
    def planned(cls, plan: Plan, key: str, batch: list[str]) -> Self:
        return cls(host=Host.first(plan), batch=" ".join(batch), batch_key=key, notes=Notes(run_id=plan.run_id))

    @property
    def key(self) -> str:
        return f"{self.batch_key}-dns"
