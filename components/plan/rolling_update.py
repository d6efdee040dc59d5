"""Which joined nodes differ from the stack file, and in what order they are updated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .. import catalog
from ..config import ClusterConfig
from ..state import ClusterState, Operation, Settings, records
from ..state.reports import ConfigureReport, PrepareReport, UpdateReport
from . import settings
from .membership import Membership
from .settings import VERSION, differences


@dataclass(frozen=True)
class RollingUpdate:
    membership: Membership
    #: By node, the id of the run that last changed its proxy password.
    proxy_changes: Mapping[str, str] = field(default_factory=dict)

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
        if self._config.reboot > node.reboot:
            changes.append("reboot")
        return changes

    def is_in_progress(self, name: str) -> bool:
        """Whether an earlier run drained the node and did not get to the end."""
        return self._state.node(name).unfinished_drain is not None

    def changes_binaries(self, name: str) -> bool:
        node = self._state.node(name)
        if node.unfinished_drain and node.unfinished_drain.changes_binaries:
            return True
        return bool(differences(node.applied, settings.binaries(self._config)))

    def reboots(self, name: str) -> bool:
        node = self._state.node(name)
        if node.unfinished_drain and node.unfinished_drain.reboot == str(self._config.reboot):
            return True
        return self._config.reboot > node.reboot

    def is_drained(self, name: str) -> bool:
        return self.is_in_progress(name) or self.changes_binaries(name) or self.reboots(name)

    def overwrites(self, name: str) -> bool:
        """Whether the update may write over edits made by hand. `reconcile` permits that until it has succeeded."""
        return self.reconciles or (self._is_pending(name) and name in self._last.overwrites)

    # The order.

    @cached_property
    def nodes(self) -> list[str]:
        """The nodes that this run updates."""
        reachable = self.membership.reachable
        return [name for name in reachable if self._is_pending(name) or self.changes(name) or self.is_in_progress(name)]

    @cached_property
    def control_planes(self) -> list[str]:
        return self._in_progress_first(self.membership.api_servers(self.nodes))

    @cached_property
    def batches(self) -> list[list[str]]:
        workers = self._in_progress_first(self.membership.workers(self.nodes))
        size = self._config.batch_size
        return [workers[start : start + size] for start in range(0, len(workers), size)]

    @cached_property
    def with_new_etcd_settings(self) -> list[str]:
        return [name for name in self.control_planes if "etcd" in self.changes(name)]

    @cached_property
    def below_etcd_minimum(self) -> list[str]:
        """The control planes whose etcd may be too old for the one that the upgrade brings."""
        version = self._config.kubernetes_version
        minimum = catalog.etcd_floor(version)
        if minimum is None:
            return []
        names = []
        for name in self.membership.etcd_members(self.control_planes):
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
    def configures(self) -> bool:
        """Whether this run saves the settings in the cluster's ConfigMaps."""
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
        """Returns what to save before any node is changed. An offline node stays pending until it is back."""
        if not self.nodes and not self.configures:
            return self._last.model_copy(update={"reconcile": self._config.reconcile})
        names = sorted({*self.nodes, *filter(self._is_pending, self.membership.joined)})
        steps = {UpdateReport.key(name): self._state.node(name).generation for name in names}
        if self.configures:
            steps[ConfigureReport.key()] = ""
        overwrites = [name for name in names if self.overwrites(name)]
        return Operation(id=run_id, steps=steps, reconcile=self._config.reconcile, overwrites=overwrites)

    def summary(self) -> Iterator[str]:
        """Yields one line for each set of nodes that changes alike."""
        groups: dict[str, list[str]] = {}
        for name in self.nodes:
            upgrade = f"{VERSION} {self._state.node(name).version} to {self._config.kubernetes_version}"
            changes = [upgrade if key == VERSION else key for key in self.changes(name)]
            keys = ", ".join(changes) or "whatever differs on the host"
            drain = "with a drain" if self.is_drained(name) else "with no drain"
            groups.setdefault(f"{keys}, {drain}", []).append(name)
        for change, names in groups.items():
            yield f"To update on {', '.join(names)}: {change}."

    def _has_old_proxy_password(self, name: str) -> bool:
        node = self._state.node(name)
        if name in self.proxy_changes:
            return node.updated is None or node.updated.proxy_change != self.proxy_changes[name]
        was_adopted_with_another = node.updated is None and node.prepared and node.prepared.proxy == "pending"
        return bool(was_adopted_with_another and self._config.proxy.username)

    def _is_pending(self, name: str) -> bool:
        return self.reconciles or self._state.is_pending(self._last, UpdateReport.key(name))

    def _in_progress_first(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: not self.is_in_progress(name))

    @cached_property
    def _last(self) -> Operation:
        return self._state.operation(records.ROLLING_UPDATE)
