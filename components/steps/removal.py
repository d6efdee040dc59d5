"""The steps that take nodes out of the cluster. `planned` returns None for a step that has nothing to do."""

from dataclasses import dataclass, field, replace
from typing import Self

from ..plan import Plan
from ..state import Notes
from ..state.reports import ForceRemovalReport
from ..transport.scripts import Code
from .base import Host, HostStep, InstalledOn, NodeStep
from .variables import IF_SET


@dataclass(frozen=True, kw_only=True)
class RecoverEtcd(HostStep):
    """Makes the survivor etcd's only member. It does nothing while etcd has a quorum."""

    name = "recover"
    script = "removal/recover.sh"

    lost_ips: list[str]
    backup_folder: str
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        membership = plan.membership
        if not membership.recovers:
            return None
        return cls(
            host=Host.of(plan, plan.config.recover_from or plan.config.first),
            lost_ips=[membership.last_ip(name) for name in membership.etcd_members(membership.to_force_remove)],
            backup_folder=plan.config.backup.folder,
            kubeadm_seconds=plan.config.timeouts.kubeadm,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class RemoveNodes(HostStep):
    """Drains the nodes whose entries were deleted, and removes them from the API and from etcd."""

    name = "evict"
    script = "removal/evict.sh"

    nonce: str
    dead: list[str]
    live: list[str]
    ips: dict[str, str]
    #: The addresses at which rebuilt nodes are now.
    new_ips: dict[str, str]
    forced: str
    marks: str
    #: The members of a separate etcd that no API server may still use.
    forgotten: str = field(metadata=IF_SET)
    #: Only DrainLeavingNodes has any.
    to_stop: str = field(default="", metadata=IF_SET)
    drain_seconds: int
    kubeadm_seconds: int

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        return cls._of(plan, dead=[], live=plan.membership.leaving, marks=[])

    @classmethod
    def _of(cls, plan: Plan, dead: list[str], live: list[str], marks: list[str]) -> Self | None:
        config, joined, names = plan.config, plan.state.joined, [*dead, *live]
        if not names:
            return None
        return cls(
            host=Host.first(plan),
            nonce=plan.run_id,
            dead=dead,
            live=live,
            ips={name: plan.membership.last_ip(name) for name in names},
            new_ips={name: config.nodes[name].cluster_ip for name in dead if name in plan.membership.rebuilt},
            forced=" ".join(name for name in names if name in config.force_drain),
            marks=" ".join(marks),
            forgotten=" ".join(name for name in live if name in joined and joined[name].runs_separate_etcd),
            drain_seconds=config.timeouts.drain,
            kubeadm_seconds=config.timeouts.kubeadm,
        )


@dataclass(frozen=True, kw_only=True)
class DrainLeavingNodes(RemoveNodes):
    """Makes the checks and the drains of RemoveNodes ahead of it, where API servers are to stop between the two."""

    name = "drain-leaving"

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        step, to_stop = super().planned(plan), plan.membership.api_servers_to_stop
        return replace(step, to_stop=" ".join(to_stop)) if step and to_stop else None


@dataclass(frozen=True, kw_only=True)
class StopApiServer(NodeStep):
    """Runs on a control plane that leaves. It brings its code, since such a host may have older scripts."""

    name = "stop-api-server"
    script = "removal/stop-api-server.sh"
    installed_on = InstalledOn.NONE

    nonce: str

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        return cls(host=Host(name, plan.owner(name), InstalledOn.NONE), nonce=plan.run_id)

    def code(self) -> Code:
        return self.code_that_brings(self.own_bundle())


@dataclass(frozen=True, kw_only=True)
class ForceRemoveNodes(RemoveNodes):
    """Removes lost, rebuilt and half-joined nodes. Any of them would keep etcd from taking a new member."""

    Result = ForceRemovalReport
    name = Result.step

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        membership = plan.membership
        return cls._of(plan, membership.to_force_remove, membership.abandoned, sorted(membership.dead.values()))
