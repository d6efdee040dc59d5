"""The steps that keep nodes going between runs: timers, and certificates that have not expired."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from ..config.backup_key import recipient_in
from ..plan import Plan
from ..plan.expiry import RENEWAL_DAYS
from ..state import Notes
from ..state.reports import KubeletRenewalReport, MaintenanceReport
from ..transport.scripts import Code, script
from ..transport.shell import assignments
from ..transport.ssh import HostKeys
from .base import Host, InstalledOn, NodeStep, Step
from .files.copy_command import copy_programs
from .session import AsRoot, Session


@dataclass(frozen=True, kw_only=True)
class Maintain(NodeStep):
    """Sets the timers of a control plane or a member of etcd, and renews its certificates if they expire soon."""

    Result = MaintenanceReport
    name = Result.step
    script = "maintenance/upkeep.sh"
    also_needs = ("timer.sh", "timers/*", "etcdctl.sh")

    backup_schedule: str
    backup_folder: str
    backup_keep: int
    backup_copy_command: str
    copy_programs: list[str]
    backup_recipient: str
    auto_renew: bool
    signs_kubelets: bool
    renewal_days: int
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        config = plan.config
        # Only a control plane has all that a backup holds.
        is_control_plane = config.nodes[name].runs_api_server
        encrypt_to = config.backup.encrypt_to if is_control_plane else None
        run_id = plan.run_id if plan.expiry.renews_certificates(name) else plan.state.notes(cls.key_for(name)).run_id
        return cls(
            host=Host.of(plan, name),
            backup_schedule=config.backup.schedule if config.backup.enabled and is_control_plane else "",
            backup_folder=config.backup.folder,
            backup_keep=config.backup.keep,
            backup_copy_command=(config.backup.copy_command or "") if is_control_plane else "",
            copy_programs=copy_programs(config) if is_control_plane else [],
            backup_recipient=recipient_in(encrypt_to) if encrypt_to else "",
            auto_renew=config.certificates.auto_renew,
            signs_kubelets=config.signs_kubelets and is_control_plane,
            renewal_days=RENEWAL_DAYS,
            kubeadm_seconds=config.timeouts.kubeadm,
            # `after` is new for each machine that has this name.
            notes=Notes(
                run_id=run_id,
                reconcile=config.reconcile,
                own_reconcile=plan.update.counters_of(name).reconcile_run,
                after=plan.joined_in(name),
            ),
        )


@dataclass(frozen=True, kw_only=True)
class RenewKubelet(NodeStep):
    """One action in the repair of a kubelet. RenewKubelets runs it, and adds the action and its arguments."""

    name = KubeletRenewalReport.step
    script = "maintenance/kubelet-renewal.sh"
    installed_on = InstalledOn.ALL

    kubeadm_seconds: int
    balance_to: list[str]


@dataclass(frozen=True, kw_only=True)
class RenewKubelets(Step):
    """Repairs the nodes that were off too long. A remote command would fail the run for a node that is still down."""

    Result = KubeletRenewalReport
    name = Result.step
    # The sessions differ in little, and the state keeps them until the next visit.
    is_compressed = True
    is_secret = True

    nodes: list[str]
    generations: list[str]
    #: For each of the nodes, the variables with which to run RenewKubelet there.
    sessions: list[str]
    first_session: str
    #: The lines of the report for all joined nodes, so that those that are not visited keep theirs.
    known: str
    log_in: str

    @classmethod
    def planned(cls, plan: Plan, keys: Mapping[str, HostKeys]) -> Self:
        """`keys` has the host keys on the way to each node that is visited, and to the first control plane."""
        renewal, known = plan.kubelet_renewal, []

        def session(name: str) -> str:
            seconds = plan.config.timeouts.kubeadm
            step = RenewKubelet(host=Host.of(plan, name), kubeadm_seconds=seconds, balance_to=renewal.api_server_ips)
            variables = Session.to(plan, name, keys[name]).variables() | AsRoot.on(plan, name, step.name).variables()
            return assignments(variables | {"step_input": step.body()})

        for name in plan.membership.kubernetes_nodes(plan.membership.joined):
            seen = renewal.last_seen(name)
            known.append(
                f"expires.{name}={plan.state.node(name).generation} {seen.expires} {' '.join(seen.balances_to)}"
            )
        return cls(
            nodes=renewal.nodes,
            generations=[plan.state.node(name).generation for name in renewal.nodes],
            sessions=[session(name) for name in renewal.nodes],
            first_session=session(plan.config.first),
            known="\n".join(known),
            log_in=script("local/ssh.sh"),
            notes=Notes(run_id=plan.run_id),
        )

    def code(self) -> Code:
        return Code.of("lib/report.sh", "local/renew-kubelets.sh")
