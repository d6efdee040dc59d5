"""The steps that update one node, in their order. Only a change of binaries or a reboot needs a drain."""

from dataclasses import dataclass, field
from typing import Self

from ..digest import digest
from ..plan import Plan, settings
from ..plan.rolling_update import OWN_REBOOT
from ..state import Notes
from ..state.report import as_lines
from ..state.reports import DrainReport, RebootReport, UncordonReport, UpdateReport
from ..transport.scripts import Code
from ..transport.ssh import HostKeys
from .base import Host, HostStep, InstalledOn, NodeStep, Step
from .files import kubeadm
from .files.needed_files import NeededFiles
from .session import Session
from .shared import KubeadmPatches, Software, separate_etcd_config
from .variables import IF_SET, Variables


@dataclass(frozen=True, kw_only=True)
class Drain(HostStep):
    """Cordons a node and evicts its pods."""

    Result = DrainReport
    name = Result.step
    script = "update/drain.sh"

    target: str
    mark: str
    record: str
    force: bool
    drain_seconds: int
    kubernetes_version: str
    #: The control planes, which must have the new version before a worker does.
    updated_first: list[str]

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        config = plan.config
        control_planes = plan.membership.api_servers(plan.membership.reachable)
        record = DrainReport(
            generation=plan.state.node(name).generation,
            run_id=plan.run_id,
            version=config.kubernetes_version,
            changes_binaries=plan.update.changes_binaries(name),
            reboot=plan.update.reboot_count(name) if plan.update.reboots(name) else "",
        )
        return cls(
            host=Host.first(plan),
            target=name,
            mark=_mark(plan),
            record=record.lines(),
            force=name in config.force_drain,
            drain_seconds=config.timeouts.drain,
            kubernetes_version=config.kubernetes_version,
            updated_first=[] if name in control_planes else control_planes,
        )

    @property
    def key(self) -> str:
        return self.key_for(self.target)


@dataclass(frozen=True, kw_only=True)
class UpdateNode(NodeStep):
    """Puts the wanted binaries and settings to use. It restarts only what differs, and puts back what fails."""

    Result = UpdateReport
    name = Result.step
    script = "update/roll.sh"
    installed_on = InstalledOn.ALL

    software: Software
    kubeadm_seconds: int
    awaits_network: bool
    applied: str
    record: str
    is_drained: bool
    mark: str
    overwrites: bool
    awaits_pods: bool
    ready_seconds: int
    files: NeededFiles
    gets_programs: bool
    #: Whether this is the first control plane to be updated, which runs `kubeadm upgrade apply`.
    leads: bool
    kubeadm_config: str
    etcd_config: str = field(metadata=IF_SET)
    #: The mode that kube-proxy changes to.
    proxy_mode: str = field(metadata=IF_SET)
    patches: KubeadmPatches
    certificate_names: list[str]
    ignored_checks: str

    @classmethod
    def planned(cls, plan: Plan, name: str, awaits_network: bool) -> Self:
        config, update, node = plan.config, plan.update, plan.state.node(name)
        assert node.facts
        proxy_change = update.proxy_changes.get(name, "")
        record = UpdateReport(generation=node.generation, run_id=plan.run_id, proxy_change=proxy_change, settings={})
        has_pods = config.nodes[name].has_node_object
        reboots = {"reboot": str(config.reboot)}
        if update.counters_of(name).reboot_run:
            reboots[OWN_REBOOT] = update.counters_of(name).reboot_run
        return cls(
            host=Host.of(plan, name),
            software=Software.of(config, name, node.facts.architecture),
            kubeadm_seconds=config.timeouts.kubeadm,
            awaits_network=awaits_network,
            applied=as_lines(settings.of_node(config, name) | reboots),
            record=record.lines(),
            is_drained=update.is_drained(name),
            mark=_mark(plan),
            overwrites=update.overwrites(name),
            # After a drain, Uncordon waits for the pods.
            awaits_pods=has_pods and not update.is_drained(name) and name not in config.force_drain,
            ready_seconds=config.timeouts.ready,
            files=NeededFiles.of(config, name),
            gets_programs=update.changes_binaries(name),
            leads=update.control_planes[:1] == [name],
            kubeadm_config=kubeadm.init_configuration(config, name),
            etcd_config=separate_etcd_config(config, name),
            proxy_mode=update.new_proxy_mode(name),
            patches=KubeadmPatches.of(config, name),
            certificate_names=kubeadm.certificate_names(config, [name]) if config.nodes[name].runs_api_server else [],
            ignored_checks=",".join(sorted(config.preflight.skip)),
            notes=Notes(operation=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class Reboot(NodeStep):
    """Has the host reboot just after the step has ended: once for each `count`, however often it runs."""

    Result = RebootReport
    name = Result.step
    script = "update/reboot.sh"
    installed_on = InstalledOn.ALL

    count: str
    mark: str
    role: str

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        return cls(
            host=Host.of(plan, name),
            count=plan.update.reboot_count(name),
            mark=_mark(plan),
            role=plan.config.nodes[name].duties,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class AwaitReboot(Step):
    """Waits for the host's SSH server to go and to come back."""

    name = "await-reboot"

    session: Session
    node: str
    goes_down: bool
    reboot_seconds: int

    @classmethod
    def planned(cls, plan: Plan, name: str, keys: HostKeys, reboot: RebootReport) -> Self:
        return cls(
            session=Session.to(plan, name, keys),
            node=name,
            goes_down=reboot.goes_down,
            reboot_seconds=plan.config.timeouts.reboot,
            notes=Notes(run_id=plan.run_id),
        )

    @property
    def key(self) -> str:
        return self.key_for(self.node)

    def code(self) -> Code:
        return Code.of("local/ssh.sh", "local/scan.sh", "local/await-reboot.sh")


@dataclass(frozen=True)
class Comeback(Variables):
    """What the cluster must see of a node once it has been updated."""

    target: str
    kubeadm_seconds: int
    awaits_network: bool
    kubernetes_version: str
    #: The boot id that the node must no longer have, if it reboots.
    old_boot: str
    api_ip: str

    @classmethod
    def of(cls, plan: Plan, name: str, awaits_network: bool, reboot: RebootReport | None) -> Self:
        config, node = plan.config, plan.config.nodes[name]
        return cls(
            target=name,
            kubeadm_seconds=config.timeouts.kubeadm,
            awaits_network=awaits_network,
            kubernetes_version=config.kubernetes_version,
            old_boot=reboot.old_boot if reboot else "",
            api_ip=node.cluster_ip if node.runs_api_server else "",
        )


@dataclass(frozen=True, kw_only=True)
class AwaitHealthy(HostStep):
    """Waits until the node is healthy, for the hook `beforeUncordon`."""

    name = "healthy"
    script = "update/healthy.sh"

    comeback: Comeback

    @classmethod
    def planned(cls, plan: Plan, name: str, awaits_network: bool, reboot: RebootReport | None) -> Self:
        comeback = Comeback.of(plan, name, awaits_network, reboot)
        return cls(host=Host.first(plan), comeback=comeback, notes=Notes(run_id=plan.run_id))

    @property
    def key(self) -> str:
        return self.key_for(self.comeback.target)


@dataclass(frozen=True, kw_only=True)
class Uncordon(HostStep):
    """Ends a node's update, once it is healthy and the pods that it had are Ready again."""

    Result = UncordonReport
    name = Result.step
    script = "update/uncordon.sh"

    comeback: Comeback
    mark: str
    record: str
    ready_seconds: int
    forced: str
    #: The other nodes that may be cordoned meanwhile. While one of them is, a pod may have nowhere to go.
    batch: str

    @classmethod
    def planned(cls, plan: Plan, name: str, awaits_network: bool, reboot: RebootReport | None) -> Self:
        return cls(
            host=Host.first(plan),
            comeback=Comeback.of(plan, name, awaits_network, reboot),
            mark=_mark(plan),
            record=UncordonReport(generation=plan.state.node(name).generation, run_id=plan.run_id).lines(),
            ready_seconds=plan.config.timeouts.ready,
            forced=" ".join(plan.config.force_drain),
            batch=" ".join(plan.update.cordoned_beside(name)),
        )

    @property
    def key(self) -> str:
        return self.key_for(self.comeback.target)


def _mark(plan: Plan) -> str:
    """Returns a text that tells what a node is drained for."""
    requests = [*plan.update.own_reboots, *filter(None, [plan.update.proxy_mode_run])]
    return digest([*settings.binaries(plan.config).values(), str(plan.config.reboot), *requests])
