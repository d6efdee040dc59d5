"""What the steps of a roll are sent, in the order in which they run."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import catalog
from . import kubeadm, settings
from .history import Report, digest
from .roll import Roll
from .settings import VERSION, as_lines, differences
from .shell import Value
from .steps import Plan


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

    def check(self) -> str:
        config, roll = self.plan.config, self.roll
        well = [name for name in self.plan.membership.reachable if not roll.is_half_way(name)]
        return self.plan.on_first(
            "roll-check",
            **self._waits,
            nonce=self.plan.nonce,
            kubernetes_version=config.kubernetes_version,
            nodes=well,
            control_plane_ips=[config.nodes[name].cluster_ip for name in well if config.nodes[name].is_control_plane],
            to_drain=[name for name in roll.due if roll.is_drained(name) and name not in config.force_drain],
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
        )

    def drain(self, name: str) -> str:
        config, roll = self.plan.config, self.roll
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
        )

    def change(self, name: str) -> str:
        config, is_control_plane = self.plan.config, self.plan.config.nodes[name].is_control_plane
        return self.plan.installed(
            name,
            "roll",
            **self.plan.software(name, self.plan.history[f"{name}/preflight"].report["architecture"]),
            **self._waits,
            applied=as_lines(settings.of_node(config, name) | {"reboot": str(config.reboot)}),
            record=self._record(name, {}),
            is_drained=self.roll.is_drained(name),
            gets_programs=self.roll.gets_programs(name),
            leads=self.roll.control_planes[:1] == [name],
            kubeadm_config=kubeadm.init_configuration(config, name),
            **self.plan.around_kubeadm(name),
            certificate_names=kubeadm.certificate_names(config, [name]) if is_control_plane else [],
            ignored_checks=",".join(sorted(config.preflight.skip)),
        )

    def reboot(self, name: str) -> str:
        return self.plan.installed(name, "reboot", count=self.plan.config.reboot, nonce=self.plan.nonce)

    def uncordon(self, name: str, reboot: Report) -> str:
        node = self.plan.config.nodes[name]
        return self._about(
            name,
            "uncordon",
            **self._waits,
            record=self._record(name, {}),
            kubernetes_version=self.plan.config.kubernetes_version,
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

    def _about(self, name: str, step: str, **variables: Value) -> str:
        config = self.plan.config
        mark = digest([*settings.programs(config).values(), str(config.reboot)])
        return self.plan.on_first(step, target=name, mark=mark, **variables)

    def _record(self, name: str, more: Report) -> str:
        return as_lines({"member": self.plan.history.incarnation(name), "nonce": self.plan.nonce} | more)
