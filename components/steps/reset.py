"""The two steps that run when a node leaves the state: first the removal check, and then the teardown."""

from dataclasses import dataclass
from typing import Self

from ..plan import Plan, endpoint
from ..state import Notes
from ..state.reports import TeardownReport
from ..transport.scripts import Code, pack
from .base import Host, InstalledOn, NodeStep


@dataclass(frozen=True, kw_only=True)
class CheckRemoval(NodeStep):
    """Fails on a joined host unless the API says that its Node is gone."""

    name = "removal-check"
    script = "reset/removal-check.sh"
    installed_on = InstalledOn.NONE

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        return cls(host=Host.of(plan, name))

    def code(self) -> Code:
        return self.code_in(self.script, runs_bundle=False)


@dataclass(frozen=True, kw_only=True)
class CheckSeparateRemoval(NodeStep):
    """The removal check of a control plane or a member, where etcd is separate. It also asks etcd."""

    name = CheckRemoval.name
    script = "reset/separate-removal-check.sh"
    installed_on = InstalledOn.NONE

    role: str
    ip: str
    member_ips: list[str]

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        config, node = plan.config, plan.config.nodes[name]
        others = [config.nodes[each].cluster_ip for each in config.etcd_members if each != name]
        return cls(
            host=Host.of(plan, name), role=node.duties, ip=node.cluster_ip, member_ips=others if node.runs_etcd else []
        )

    def code(self) -> Code:
        return self.code_that_brings(self.own_bundle())


@dataclass(frozen=True, kw_only=True)
class Teardown(NodeStep):
    """Resets a host. A control plane or a member of etcd first saves etcd's data and its keys as a backup."""

    Result = TeardownReport
    name = Result.step
    script = "teardown.sh"
    installed_on = InstalledOn.WORKERS

    cni: str
    pod_subnets: list[str]
    floating_address: str
    lifted_protection: str
    backup_folder: str

    @classmethod
    def planned(cls, plan: Plan, name: str) -> Self:
        config, host = plan.config, Host.of(plan, name)
        return cls(
            host=host,
            cni=config.network.cni,
            pod_subnets=config.network.pod_subnet.split(","),
            floating_address=endpoint.floating_address(config, name),
            lifted_protection=plan.protection.lifted_id,
            backup_folder="" if config.nodes[name].is_worker else config.backup.folder,
            notes=Notes(owner=host.owner_to_note, adopting=config.adopt),
        )

    def code(self) -> Code:
        if self.host.kind in self.installed_on:
            # Workers may be many, so each keeps its own copy and the state holds none.
            return self.code_in("reset/kept-teardown.sh", runs_bundle=False)
        return self.code_that_brings(pack(self.script, "lib/reset-backup.sh"))
