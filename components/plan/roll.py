"""Which members differ from the stack file, and in what order they are changed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .. import catalog
from . import settings
from .history import Report
from .membership import Membership
from .settings import VERSION, differences


@dataclass(frozen=True)
class Roll:
    membership: Membership
    #: From plan/proxy_login.py.
    proxy_changes: Mapping[str, str] = field(default_factory=dict)

    def applied(self, name: str) -> Report:
        """The settings that the member last reported to be in use."""
        history = self.membership.history
        # The first release recorded settings on control planes only, and could not change them.
        founded = history.cluster if history.cluster and "nonce" not in history.members[name] else {}
        return founded | history.members[name] | history.report_of(name, "roll")

    def changes(self, name: str) -> list[str]:
        config, applied = self.membership.config, self.applied(name)
        changes = differences(applied, settings.of_node(config, name))
        if self._has_old_proxy_password(name):
            changes.append("proxyPassword")
        if config.reboot > int(applied.get("reboot", 0)):
            changes.append("reboot")
        return changes

    def overwrites(self, name: str) -> bool:
        """Whether its update may write over edits made by hand. `reconcile` permits that until it has succeeded."""
        attempt = self._last_attempt
        # An update that an earlier release began has left changes of its own, which its hosts cannot tell from edits.
        return self.reconciles or (self._is_owed(name) and name in attempt.get("overwrite", attempt["nodes"]))

    def is_half_way(self, name: str) -> bool:
        """Whether an earlier run drained it and did not get to the end."""
        drained, uncordoned = (self.membership.history.report_of(name, step) for step in ("drain", "uncordon"))
        return bool(drained) and drained["nonce"] != uncordoned.get("nonce")

    def gets_programs(self, name: str) -> bool:
        resumed = self.is_half_way(name) and self._drained_for(name, "programs") == "true"
        return resumed or bool(differences(self.applied(name), settings.programs(self.membership.config)))

    def reboots(self, name: str) -> bool:
        resumed = self.is_half_way(name) and self._drained_for(name, "reboot") == str(self.membership.config.reboot)
        return resumed or "reboot" in self.changes(name)

    def is_drained(self, name: str) -> bool:
        return self.is_half_way(name) or self.gets_programs(name) or self.reboots(name)

    @cached_property
    def due(self) -> list[str]:
        reachable = self.membership.reachable
        return [name for name in reachable if self._is_owed(name) or self.changes(name) or self.is_half_way(name)]

    @cached_property
    def control_planes(self) -> list[str]:
        return self._half_way_first([name for name in self.due if self.membership.is_control_plane(name)])

    @cached_property
    def batches(self) -> list[list[str]]:
        workers = self._half_way_first([name for name in self.due if not self.membership.is_control_plane(name)])
        size = self.membership.config.batch_size
        return [workers[start : start + size] for start in range(0, len(workers), size)]

    @cached_property
    def versions(self) -> list[str]:
        """Those that members run, or may have begun to; oldest first. There are two during an upgrade."""
        members = self.membership.history.members
        found = {self.applied(name)[VERSION] for name in members}
        found |= {self._drained_for(name, VERSION) for name in members if self.is_half_way(name)}
        return sorted(found, key=catalog.numbers)

    @property
    def is_upgrade(self) -> bool:
        return bool(self.versions) and self.versions != [self.membership.config.kubernetes_version]

    @cached_property
    def below_etcd_floor(self) -> list[str]:
        """The control planes whose etcd may be too old for the one that the upgrade brings."""
        version, history = self.membership.config.kubernetes_version, self.membership.history
        floor = catalog.etcd_floor(version)
        return [
            name
            for name in self.control_planes
            if catalog.minor_of(self.applied(name)[VERSION]) != catalog.minor_of(version)
            and floor not in (None, history.report_of(name, "etcd-floor").get("floor"))
        ]

    @cached_property
    def configured(self) -> Report:
        """What the cluster's ConfigMaps were last reported to hold."""
        history = self.membership.history
        return history["configure"].report or history.members.get(self.membership.config.first, {})

    @cached_property
    def configures(self) -> bool:
        membership = self.membership
        if not membership.history.cluster:
            return False
        attempt, reported = self._last_attempt, membership.history["configure"].report
        is_owed = self.reconciles or (attempt["configure"] and reported.get("nonce") != attempt["nonce"])
        # A control plane that joins takes the names for its certificate from there.
        has_new_names = any(map(membership.is_control_plane, membership.joiners))
        return bool(is_owed or has_new_names or differences(self.configured, settings.of_cluster(membership.config)))

    @property
    def reconciles(self) -> bool:
        return bool(self._last_attempt["reconcile"] != self.membership.config.reconcile)

    def attempt(self, nonce: str) -> str:
        """Saved before any node is changed. A step that fails saves nothing, and its host may have moved all the
        same. So each node that this lists is rolled until it has reported this nonce, even if the edit is undone.
        """
        attempt = self._last_attempt
        if self.due or self.configures:
            names = {*self.due, *filter(self._is_owed, self.membership.members)}
            owed = {name: self.membership.history.incarnation(name) for name in names}
            attempt = {"nonce": nonce, "nodes": owed, "configure": self.configures}
            attempt["overwrite"] = sorted(filter(self.overwrites, names))
        return json.dumps(attempt | {"reconcile": self.membership.config.reconcile}, sort_keys=True)

    def _has_old_proxy_password(self, name: str) -> bool:
        history = self.membership.history
        updated = history.report_of(name, "roll")
        if name in self.proxy_changes:
            return updated.get("proxyChange") != self.proxy_changes[name]
        was_adopted_with_another = not updated and history[f"{name}/prepare"].report.get("proxy") == "pending"
        return was_adopted_with_another and bool(self.membership.config.proxy.username)

    def _is_owed(self, name: str) -> bool:
        attempt, history = self._last_attempt, self.membership.history
        is_listed = attempt["nodes"].get(name) == history.incarnation(name)
        return self.reconciles or (is_listed and history.report_of(name, "roll").get("nonce") != attempt["nonce"])

    def _drained_for(self, name: str, key: str) -> str:
        return self.membership.history[f"{name}/drain"].report[key]

    def _half_way_first(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: not self.is_half_way(name))

    @cached_property
    def _last_attempt(self) -> dict[str, Any]:
        history, config = self.membership.history, self.membership.config
        if saved := history["roll-attempt"].stdin:
            return dict(json.loads(saved))
        reconcile = history[f"{config.first}/prepare"].variable("reconcile") or config.reconcile
        return {"nonce": "", "nodes": {}, "configure": False, "reconcile": int(reconcile)}
