"""Which joined nodes differ from the stack file, and in what order they are updated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .. import catalog
from ..config import ClusterConfig
from ..state import ClusterState, Operation, Settings, records
from ..state.operation import OwnCounters
from ..state.reports import ConfigureReport, PrepareReport, UpdateReport
from . import settings
from .membership import Membership
from .own_counters import own_counters
from .settings import PROXY_MODE, differences

#: The key under which a host records the last request of its own for a reboot.
OWN_REBOOT = "ownReboot"
_NO_COUNTERS = OwnCounters()


@dataclass(frozen=True)
class RollingUpdate:
    membership: Membership
    #: By node, the id of the run that last changed its proxy password.
    proxy_changes: Mapping[str, str] = field(default_factory=dict)
    run_id: str = ""

    @property
    def _config(self) -> ClusterConfig:
        return self.membership.config

    @property
    def _state(self) -> ClusterState:
        return self.membership.state

    # One node.

    def changes(self, name: str) -> list[str]:
        """Returns the keys of the stack file in which the node differs."""
        node = self._state.node(name)
        changes = differences(node.applied, settings.of_node(self._config, name))
        if self._has_old_proxy_password(name):
            changes.append("proxyPassword")
        if self._is_asked_to_reboot(name):
            changes.append("reboot")
        if self.changes_proxy_mode(name):
            changes.append(PROXY_MODE)
        return changes

    def is_in_progress(self, name: str) -> bool:
        """Whether an earlier run drained the node and did not get to the end."""
        return self._state.node(name).unfinished_drain is not None

    def changes_binaries(self, name: str) -> bool:
        node = self._state.node(name)
        if node.unfinished_drain and node.unfinished_drain.changes_binaries:
            return True
        return bool(differences(node.applied, settings.binaries(self._config)))

    def changes_proxy_mode(self, name: str) -> bool:
        """No node records its mode, so the operation lists those that have yet to change it."""
        if self.begins_proxy_mode:
            return self._config.nodes[name].has_node_object
        return name in self._last.proxy_mode_nodes and self._state.is_pending(self._last, UpdateReport.key(name))

    def new_proxy_mode(self, name: str) -> str:
        """Returns an empty string unless the node's update changes the mode."""
        return self._config.kube_proxy.mode if self.changes_proxy_mode(name) else ""

    def reboots(self, name: str) -> bool:
        node = self._state.node(name)
        if node.unfinished_drain and node.unfinished_drain.reboot == self.reboot_count(name):
            return True
        return self._is_asked_to_reboot(name)

    def reboot_count(self, name: str) -> str:
        """Returns a text that is new for each reboot that the cluster, the pool or the node asks for."""
        own = self.counters_of(name).reboot_run
        return f"{self._config.reboot}+{own}" if own else str(self._config.reboot)

    def counters_of(self, name: str) -> OwnCounters:
        return self.counters.get(name) or _NO_COUNTERS

    def is_unfinished(self, name: str) -> bool:
        """Whether `reconcile` or an earlier run wants the node updated, whatever it has reported."""
        return self._reconciles(name) or self._state.is_pending(self._last, UpdateReport.key(name))

    def is_disruptive(self, name: str) -> bool:
        """Whether the update may stop all that the node runs."""
        reasons = (self.is_in_progress, self.changes_binaries, self.reboots, self.changes_proxy_mode)
        return any(reason(name) for reason in reasons)

    def is_drained(self, name: str) -> bool:
        return self._config.nodes[name].has_node_object and self.is_disruptive(name)

    def overwrites(self, name: str) -> bool:
        """Whether the update may write over edits made by hand. `reconcile` permits that until it has succeeded."""
        return self._reconciles(name) or (self.is_unfinished(name) and name in self._last.overwrites)

    # The order.

    @cached_property
    def nodes(self) -> list[str]:
        """The nodes that this run updates."""
        return [name for name in self._behind if self._config.is_in_rollout(name)]

    @cached_property
    def held(self) -> list[str]:
        """The nodes that `rollout.only` leaves pending."""
        return [name for name in self._behind if not self._config.is_in_rollout(name)]

    @cached_property
    def visits(self) -> dict[str, str]:
        """By node, the id of the run that began its update. It is empty without hooks."""
        if not self._config.hooks.by_key():
            return {}
        visits = {}
        for name in self._behind:
            has_begun = self._state.is_pending(self._last, UpdateReport.key(name)) or self.is_in_progress(name)
            visits[name] = self._last.visits.get(name, self.run_id) if has_begun else self.run_id
        return visits

    @cached_property
    def counters(self) -> dict[str, OwnCounters]:
        return own_counters(self.membership, self._last.counters, self.run_id)

    @cached_property
    def own_reboots(self) -> list[str]:
        """The requests of single nodes and pools for a reboot."""
        return sorted({each.reboot_run for each in self.counters.values()} - {""})

    @cached_property
    def etcd_hosts(self) -> list[str]:
        return self.membership.etcd_hosts(self.nodes)

    @cached_property
    def control_planes(self) -> list[str]:
        return self._in_progress_first(self.membership.api_servers(self.nodes))

    @cached_property
    def batches(self) -> list[list[str]]:
        workers = self._in_progress_first(self.membership.workers(self.nodes))
        members, batches = set(self.membership.etcd_members(workers)), list[list[str]]()
        for name in workers:
            # A member of etcd has a batch to itself.
            if not batches or len(batches[-1]) == self._config.batch_size or members & {name, batches[-1][0]}:
                batches.append([])
            batches[-1].append(name)
        return batches

    @cached_property
    def with_new_etcd_settings(self) -> list[str]:
        members = self.membership.etcd_members(self._in_progress_first(self.nodes))
        return [name for name in members if "etcd" in self.changes(name)]

    @cached_property
    def below_etcd_minimum(self) -> list[str]:
        """The members whose etcd may be too old for the one that the upgrade brings.

        No member may move to the next minor before all have the minimum. So `rollout.only` does not hold this back.
        """
        version = self._config.kubernetes_version
        minimum = catalog.etcd_floor(version)
        if minimum is None or not (self.control_planes or self.membership.etcd_members(self.nodes)):
            return []
        names = []
        for name in self.membership.etcd_members(self._in_progress_first(self._behind)):
            node = self._state.node(name)
            has_minimum = node.etcd_minimum is not None and node.etcd_minimum.minimum == minimum
            if catalog.minor_of(node.version) != catalog.minor_of(version) and not has_minimum:
                names.append(name)
        return names

    def cordoned_beside(self, name: str) -> list[str]:
        """Returns the rest of the node's batch, and the later nodes that an earlier run left cordoned."""
        order, beside = list(self.control_planes), []
        for batch in self.batches:
            order += batch
            if name in batch:
                beside = [other for other in batch if other != name]
        return beside + [later for later in order[order.index(name) + 1 :] if self.is_in_progress(later)]

    # The whole cluster.

    @cached_property
    def versions(self) -> list[str]:
        """The versions that nodes run or may have begun to, oldest first. There are two during an upgrade."""
        found = set()
        for name in self._state.joined:
            node = self._state.node(name)
            found.add(node.version)
            if node.unfinished_drain:
                found.add(node.unfinished_drain.version)
        return sorted(found, key=catalog.numbers)

    @property
    def is_upgrade(self) -> bool:
        return bool(self.versions) and self.versions != [self._config.kubernetes_version]

    @cached_property
    def configured(self) -> Settings:
        """What the cluster's ConfigMaps were last reported to hold."""
        report = self._state.report(ConfigureReport) or self._state.joined.get(self._config.first)
        return report.settings if report else {}

    @cached_property
    def begins_proxy_mode(self) -> bool:
        """Reverting a change of the mode that has begun is another change."""
        was = self._last.proxy_mode or self.configured.get(PROXY_MODE)
        return self._config.runs_kube_proxy and was not in (None, self._config.kube_proxy.mode)

    @property
    def proxy_mode_run(self) -> str:
        """The id of the run that began the last change of kube-proxy's mode, if there was one."""
        return self.run_id if self.begins_proxy_mode else self._last.proxy_mode_run

    @cached_property
    def configures(self) -> bool:
        """Whether this run saves the settings in the cluster's ConfigMaps."""
        return self._needs_configuring and not self.defers_configuring

    @property
    def takes_coredns(self) -> bool:
        """Whether kubeadm's CoreDNS takes the place of the one that another tool made."""
        return bool(self.configured.get(settings.CORE_DNS)) and not self._config.network.core_dns

    @cached_property
    def defers_configuring(self) -> bool:
        """Settings are saved there only once they have worked on every control plane."""
        return self._needs_configuring and bool(self.membership.api_servers(self.held))

    @cached_property
    def _needs_configuring(self) -> bool:
        if not self._state.has_cluster:
            return False
        if self.reconciles or self._state.is_pending(self._last, ConfigureReport.key()):
            return True
        # A control plane that joins takes the names for its certificate from there.
        if self.membership.api_servers(self.membership.joining):
            return True
        return bool(differences(self.configured, settings.of_cluster(self._config)))

    @cached_property
    def reconciles(self) -> bool:
        """Whether `reconcile` has been incremented."""
        last = self._last.reconcile
        if last is None:
            last = self._state.notes(PrepareReport.key(self._config.first)).reconcile
        return last is not None and last != self._config.reconcile

    def operation(self, run_id: str) -> Operation:
        """Returns what to save before any node is changed. An offline or held node stays pending until its turn."""
        counts = {"reconcile": self._config.reconcile, "counters": self.counters}
        if not self.nodes and not self.configures and not any(map(self._reconciles, self.membership.joined)):
            return self._last.model_copy(update=counts)
        changing_mode = list(filter(self.changes_proxy_mode, self.membership.joined))
        names = sorted({*self.nodes, *changing_mode, *filter(self.is_unfinished, self.membership.joined)})
        steps = {UpdateReport.key(name): self._state.node(name).generation for name in names}
        if self.configures or self.reconciles or self._state.is_pending(self._last, ConfigureReport.key()):
            steps[ConfigureReport.key()] = ""
        overwrites = [name for name in names if self.overwrites(name)]
        return Operation(
            id=run_id,
            steps=steps,
            overwrites=overwrites,
            visits=self.visits,
            proxy_mode=self._config.kube_proxy.mode if self.proxy_mode_run else "",
            proxy_mode_run=self.proxy_mode_run,
            proxy_mode_nodes=changing_mode,
        ).model_copy(update=counts)

    @cached_property
    def _behind(self) -> list[str]:
        reachable = self.membership.reachable
        return [
            name for name in reachable if self.is_unfinished(name) or self.changes(name) or self.is_in_progress(name)
        ]

    def _reconciles(self, name: str) -> bool:
        own = self._config.nodes[name].reconcile
        return self.reconciles or own > (self._last.counters.get(name) or _NO_COUNTERS).reconcile

    def _is_asked_to_reboot(self, name: str) -> bool:
        node, own = self._state.node(name), self.counters_of(name).reboot_run
        return self._config.reboot > node.reboot or own not in ("", node.applied.get(OWN_REBOOT))

    def _has_old_proxy_password(self, name: str) -> bool:
        node = self._state.node(name)
        if name in self.proxy_changes:
            return node.updated is None or node.updated.proxy_change != self.proxy_changes[name]
        was_adopted_with_another = node.updated is None and node.prepared and node.prepared.proxy == "pending"
        return bool(was_adopted_with_another and self._config.proxy.username)

    def _in_progress_first(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: not self.is_in_progress(name))

    @cached_property
    def _last(self) -> Operation:
        return self._state.operation(records.ROLLING_UPDATE)
