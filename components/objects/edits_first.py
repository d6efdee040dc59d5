"""Edits to objects that a drain or a wait may need, and that therefore reach the cluster before any node changes.

Objects are applied after the nodes, since they may need a new node or version. But a disruption budget can block a
drain, and a Corefile the wait for DNS. So the step `edit-objects` applies these edits first:
- always, those to kubeadm's objects;
- with work on nodes, those to disruption budgets, and a new DNS cache that the kubelets are about to name;
- when that work is tried again, all that have been made since the last try.
The provider then applies the same objects at their usual place, and waits for them.
"""

import json
from collections.abc import Iterator
from functools import cached_property

from ..digest import digest
from ..plan import Plan
from ..state.objects import EditsAttempt
from ..state.reports import ReadyReport, UncordonReport, UpdateReport
from . import Manifest, releases
from .edits import merge
from .identity import BUDGET, CRD, RELEASE, Identity
from .ownership import Ownership
from .sources import CONTROL_PLANES

#: This annotation marks an object that only the step has applied. It goes when the provider applies that object.
_PROVISIONAL = "slipway/provisional"
#: These kinds hold data that `check-objects` must guard first, or they run only once.
_NEVER_FIRST = {CRD, "PersistentVolume", "PersistentVolumeClaim", "Job", "Pod"}
_SCALED = {"Deployment.apps", "StatefulSet.apps"}


class EditsFirst:
    def __init__(self, plan: Plan, ownership: Ownership) -> None:
        self._plan = plan
        self._ownership = ownership
        self._last = ownership.state.edits_attempt
        self._waits = sorted(self._pending_work()) if plan.state.has_cluster else []
        self._is_retry = not set(self._waits).isdisjoint(self._last.waits)

    @property
    def has_work(self) -> bool:
        return any((self.to_apply, self.to_lift, self.reverted, self.edited_files))

    def attempt(self) -> EditsAttempt | None:
        """Returns what to save before the step runs, or None if the saved attempt can stay."""
        # An object that leaves must leave `sent` too, or the next run would take it for a reverted one.
        sent_object_leaves = any(each.text in self._last.sent for each in self._ownership.leaving)
        if not self._waits and not self.has_work and not sent_object_leaves:
            return None
        sent = [each.text for each in self.to_apply]
        return EditsAttempt(self._waits, self._checksums, sent, self.marks, self._files)

    @cached_property
    def marks(self) -> dict[str, str]:
        """A new mark makes the provider apply the object or release, even if the edit has been reverted since."""
        marks = {text: mark for text, mark in self._last.marks.items() if self._is_in_use(Identity.parse(text))}
        number = max(map(int, marks.values()), default=0) + 1
        for identity in (*self.to_apply, *self.to_lift):
            marks[self._applier_of(identity).text] = str(number)
        return marks

    @cached_property
    def to_apply(self) -> list[Identity]:
        if not self._plan.state.has_cluster:
            return []
        chosen = {each for each in self._candidates if self._is_needed_at_once(each)}
        if self._is_retry:
            old = self._last.checksums
            edited = {each for each in self._candidates if self._checksums[each.text] != old.get(each.text)}
            chosen |= edited | {each for each in self._candidates if each.text in self._last.sent}
            if edited:
                # An edited workload may need a ConfigMap or the like from an earlier edit, which no run has reached.
                core_objects = {each for each in self._candidates if "." not in each.kind}
                chosen |= core_objects - self._ownership.saved.keys()
        return sorted(chosen)

    @cached_property
    def to_lift(self) -> list[Identity]:
        """The disruption budgets that this run deletes. Pulumi deletes last, which is too late for a drain."""
        if not self._is_retry:
            return []
        deleted = set(self._ownership.deleted)
        uninstalled = [each for each in deleted if each.kind == RELEASE]
        for release in (*releases.wanted(self._ownership), *uninstalled):
            deleted |= self._ownership.installed_by(release) - self._ownership.in_releases.keys()
        return sorted(each for each in deleted if each.kind == BUDGET)

    @cached_property
    def reverted(self) -> list[Identity]:
        """The objects that the step has created and the stack file no longer has. The state never knew of them."""
        sent = set(map(Identity.parse, self._last.sent))
        gone = sent.difference(self._ownership.claims, self._ownership.in_releases, self._ownership.saved)
        return sorted(each for each in gone if not each.is_kept and not each.is_built_in)

    @property
    def edited_files(self) -> list[str]:
        if not self._is_retry:
            return []
        return [each for each in self._files if each not in self._last.files]

    def manifest_of(self, identity: Identity) -> Manifest:
        manifest = self._candidates[identity]
        if identity in self._ownership.claims and identity not in self._ownership.saved:
            return dict(merge(manifest, {"metadata": {"annotations": {_PROVISIONAL: "true"}}}))
        return manifest

    def manager_of(self, identity: Identity) -> str:
        return "slipway-release" if identity in self._ownership.in_releases else identity.field_manager

    def _pending_work(self) -> Iterator[str]:
        """Names each piece of work that waits for pods. A later run has the same name only if it retries that work."""
        plan = self._plan
        for name in plan.update.nodes:
            last_step = UncordonReport if plan.update.is_drained(name) else UpdateReport
            yield f"update {name} {self._ownership.state.last_output_of(last_step.key(name))}"
        if plan.authority.drops:
            yield f"restart pods {plan.authority.wanted.trust_from}"
        for name in plan.membership.leaving:
            yield f"remove {name} {plan.state.node(name).generation}"
        if self._ownership.network_workloads:
            ready = plan.state.report(ReadyReport)
            seen = set(ready.nodes) if ready else set()
            for name in set(plan.config.online_kubernetes_nodes) - seen:
                yield f"ready {name}"

    @cached_property
    def _candidates(self) -> dict[Identity, Manifest]:
        found = {}
        for identity, claim in self._ownership.claims.items():
            is_ours = claim.source.key == CONTROL_PLANES
            if not is_ours and identity.kind != RELEASE and identity.short_kind not in _NEVER_FIRST:
                found[identity] = claim.manifest
        # Helm may render other passwords than Slipway has, so a release gives only its budgets and replica counts.
        for release in releases.wanted(self._ownership):
            installed = self._ownership.installed_by(release)
            for identity, manifest in self._ownership.objects_of(release).items():
                if identity not in installed:
                    continue
                if identity.kind == BUDGET:
                    found[identity] = manifest
                elif identity.kind in _SCALED and "replicas" in manifest.get("spec", {}):
                    found[identity] = manifest | {"spec": {"replicas": manifest["spec"]["replicas"]}}
        return found

    @cached_property
    def _checksums(self) -> dict[str, str]:
        return {
            identity.text: digest([json.dumps(manifest, sort_keys=True)])
            for identity, manifest in self._candidates.items()
        }

    @cached_property
    def _files(self) -> list[str]:
        files = []
        for entry in self._plan.config.manifests.values():
            if entry.node_path and entry.enabled and entry.managed:
                files.append(f"{entry.sha256} {entry.node_path}")
        return sorted(files)

    def _is_needed_at_once(self, identity: Identity) -> bool:
        may_block_a_drain = bool(self._waits) and identity.kind == BUDGET
        if identity in self._ownership.in_releases:
            return may_block_a_drain and releases.is_changed(self._applier_of(identity), self._ownership)
        saved = self._ownership.saved.get(identity)
        if self._ownership.claims[identity].source.is_pods_resolver and not saved:
            return bool(self._plan.update.nodes)
        if not identity.is_rewritten_by_kubeadm and not (may_block_a_drain and saved):
            return False
        old = saved.live["__inputs"] if saved else {}
        new = self._candidates[identity]
        return any(releases.comparable(old.get(key)) != releases.comparable(new.get(key)) for key in ("spec", "data"))

    def _applier_of(self, identity: Identity) -> Identity:
        """Returns the release that holds the object, or else the object itself."""
        for saved in self._ownership.saved:
            if saved.kind == RELEASE and identity in self._ownership.installed_by(saved):
                return saved
        return identity

    def _is_in_use(self, identity: Identity) -> bool:
        return identity in self._ownership.claims or identity in self._ownership.saved
