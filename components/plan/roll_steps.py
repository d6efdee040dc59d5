"""What the steps of a roll are sent, in the order in which they run."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import catalog
from . import hosts, kubeadm, needed_files, settings
from .history import Report, digest
from .roll import Roll
from .settings import VERSION, as_lines, differences
from .shell import Value
from .steps import Plan

_ADMISSION = frozenset({"security.podSecurity", "apiServer"})


@dataclass(frozen=True)
class RollSteps:
    plan: Plan
    roll: Roll
    #: Without a pod network that is waited for, a healthy node need not be Ready.
    awaits_network: bool

    def summary(self) -> Iterator[str]:
        """For the operator: a line for each group of nodes that gets the same change."""
        groups: dict[str, list[str]] = {}
        for name in self.roll.due:
            versions = f"{VERSION} {self.roll.applied(name)[VERSION]} to {self.plan.config.kubernetes_version}"
            changes = [versions if key == VERSION else key for key in self.roll.changes(name)]
            keys = ", ".join(changes) or "whatever differs on the host"
            groups.setdefault(f"{keys}, {'with a' if self.roll.is_drained(name) else 'with no'} drain", []).append(name)
        for change, names in groups.items():
            yield f"To roll on {', '.join(names)}: {change}."

    @property
    def checked_ahead(self) -> list[str]:
        """The nodes whose update could be refused for a file. A refusal then leaves no node changed or pending."""
        config, roll = self.plan.config, self.roll
        return [name for name in roll.due if not roll.overwrites(name) or needed_files.variables(config, name)]

    @property
    def with_new_etcd_settings(self) -> list[str]:
        return [name for name in self.roll.control_planes if "etcd" in self.roll.changes(name)]

    def check_files(self, name: str) -> str:
        return self.plan.installed(
            name,
            "check-files",
            nonce=self.plan.nonce,
            overwrites=self.roll.overwrites(name),
            **needed_files.variables(self.plan.config, name),
        )

    def etcd_quota(self, name: str) -> str:
        return self.plan.installed(
            name,
            "etcd-quota",
            nonce=self.plan.nonce,
            kubeadm_config=kubeadm.init_configuration(self.plan.config, name),
            kubeadm_seconds=self.plan.config.timeouts.kubeadm,
            overwrites=self.roll.overwrites(name),
            is_last=name == self.with_new_etcd_settings[-1],
        )

    def check(self) -> str:
        config, roll = self.plan.config, self.roll
        to_drain = [name for name in roll.due if roll.is_drained(name) and name not in config.force_drain]
        # This run may be the one that loosens the policy. Each drain still asks, when its turn has come.
        changes_admission = any(_ADMISSION.intersection(roll.changes(name)) for name in roll.control_planes)
        well = [name for name in self.plan.membership.reachable if not roll.is_half_way(name)]
        return self.plan.on_first(
            "roll-check",
            **self._waits,
            nonce=self.plan.nonce,
            kubernetes_version=config.kubernetes_version,
            nodes=well,
            control_plane_ips=[config.nodes[name].cluster_ip for name in well if config.nodes[name].is_control_plane],
            to_drain=to_drain,
            to_admit=[] if changes_admission else to_drain,
            # Half-way, one would only push that of the old version nearer to its end.
            takes_backup=roll.is_upgrade and len(roll.versions) == 1,
        )

    def etcd_floor(self, name: str) -> str:
        floor = catalog.etcd_floor(self.plan.config.kubernetes_version) or ""
        timeouts = self.plan.config.timeouts
        return self.plan.installed(
            name,
            "etcd-floor",
            floor=floor,
            record=self._record(name, {"floor": floor}),
            kubeadm_seconds=timeouts.kubeadm,
            download_seconds=timeouts.download,
            proxy=hosts.proxy_variables(self.plan.config, name),
            overwrites=self.roll.overwrites(name),
        )

    def dns_check(self, batch: list[str]) -> str:
        return self.plan.on_first("dns-check", batch=" ".join(batch), nonce=self.plan.nonce)

    def drain(self, name: str) -> str:
        config, roll, membership = self.plan.config, self.roll, self.plan.membership
        control_planes = list(filter(membership.is_control_plane, membership.reachable))
        purpose = {
            VERSION: config.kubernetes_version,
            "programs": str(roll.gets_programs(name)).lower(),
            "reboot": str(config.reboot) if roll.reboots(name) else "",
        }
        return self._about(
            name,
            "drain",
            record=self._record(name, purpose),
            force=name in config.force_drain,
            drain_seconds=config.timeouts.drain,
            kubernetes_version=config.kubernetes_version,
            updated_first=[] if name in control_planes else control_planes,
        )

    def change(self, name: str) -> str:
        config, is_control_plane = self.plan.config, self.plan.config.nodes[name].is_control_plane
        return self.plan.installed(
            name,
            "roll",
            **self.plan.software(name, self.plan.history[f"{name}/preflight"].report["architecture"]),
            **self._waits,
            applied=as_lines(settings.of_node(config, name) | {"reboot": str(config.reboot)}),
            record=self._record(name, {"proxyChange": self.roll.proxy_changes.get(name, "")}),
            is_drained=self.roll.is_drained(name),
            mark=self._mark,
            overwrites=self.roll.overwrites(name),
            # After a drain, `uncordon` waits for them.
            awaits_pods=not self.roll.is_drained(name) and name not in config.force_drain,
            ready_seconds=config.timeouts.ready,
            **needed_files.variables(config, name),
            gets_programs=self.roll.gets_programs(name),
            leads=self.roll.control_planes[:1] == [name],
            kubeadm_config=kubeadm.init_configuration(config, name),
            **self.plan.around_kubeadm(name),
            certificate_names=kubeadm.certificate_names(config, [name]) if is_control_plane else [],
            ignored_checks=",".join(sorted(config.preflight.skip)),
        )

    def reboot(self, name: str) -> str:
        config = self.plan.config
        return self.plan.installed(
            name, "reboot", count=config.reboot, nonce=self.plan.nonce, mark=self._mark, role=config.nodes[name].role
        )

    def uncordon(self, name: str, reboot: Report) -> str:
        config, node = self.plan.config, self.plan.config.nodes[name]
        batch = next((each for each in self.roll.batches if name in each), [])
        return self._about(
            name,
            "uncordon",
            **self._waits,
            record=self._record(name, {}),
            kubernetes_version=self.plan.config.kubernetes_version,
            ready_seconds=config.timeouts.ready,
            forced=" ".join(config.force_drain),
            batch=" ".join(each for each in (*batch, *self._drained_later(name)) if each != name),
            old_boot=reboot.get("old_boot", ""),
            api_ip=node.cluster_ip if node.is_control_plane else "",
        )

    def configure(self) -> str:
        config, wanted = self.plan.config, settings.of_cluster(self.plan.config)
        return self.plan.on_first(
            "configure",
            record=as_lines(wanted | {"nonce": self.plan.nonce}),
            kubeadm_config=kubeadm.init_configuration(config, config.first),
            is_upgrade=VERSION in differences(self.roll.configured, wanted),
            runs_proxy=config.runs_kube_proxy,
            kubeadm_seconds=config.timeouts.kubeadm,
        )

    @property
    def _waits(self) -> dict[str, Value]:
        return {"kubeadm_seconds": self.plan.config.timeouts.kubeadm, "awaits_network": self.awaits_network}

    @property
    def _mark(self) -> str:
        """Tells what a node is drained for."""
        return digest([*settings.programs(self.plan.config).values(), str(self.plan.config.reboot)])

    def _drained_later(self, name: str) -> list[str]:
        """The nodes that an earlier run left cordoned, and whose turn comes after this node's."""
        order = [*self.roll.control_planes, *(each for batch in self.roll.batches for each in batch)]
        return list(filter(self.roll.is_half_way, order[order.index(name) + 1 :]))

    def _about(self, name: str, step: str, **variables: Value) -> str:
        return self.plan.on_first(step, target=name, mark=self._mark, **variables)

    def _record(self, name: str, more: Report) -> str:
        return as_lines({"member": self.plan.history.incarnation(name), "nonce": self.plan.nonce} | more)
