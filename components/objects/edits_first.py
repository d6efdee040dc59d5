"""Edits to objects that a drain or a wait may need, and that therefore reach the cluster before any node changes.

Objects are applied after the nodes, since they may need a new node or version. But a disruption budget can block a
drain, and a Corefile the wait for DNS. So the step `edit-objects` applies these edits first:
- always, those to kubeadm's objects;
- with work on nodes, those to disruption budgets;
- when that work is tried again, all that have been made since the last try.
The provider then applies the same objects at their usual place, and waits for them.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..digest import digest
from ..documents import to_yaml
from ..plan import Plan
from ..state import loose
from ..steps.loose import Loose, on_first
from . import Manifest, releases
from .edits import merge
from .identity import BUDGET, CRD, KEPT_KINDS, RELEASE, Identity
from .ownership import Ownership
from .sources import CONTROL_PLANES

STEP, ATTEMPT = "edit-objects", "edit-objects-attempt"
#: On an object that only this step has applied. It goes when the provider applies that object.
_PROVISIONAL = "slipway/provisional"
#: They hold data that `check-objects` must guard first, or they run only once.
_NEVER_FIRST = {CRD, "PersistentVolume", "PersistentVolumeClaim", "Job", "Pod"}
_SCALED = {"Deployment.apps", "StatefulSet.apps"}


class EditsFirst:
    def __init__(self, plan: Plan, ownership: Ownership) -> None:
        self._plan, self._ownership = plan, ownership
        self._last: dict[str, Any] = json.loads(loose.saved(plan.state, ATTEMPT).stdin or "{}")
        self._waits = sorted(self._pending_work()) if plan.state.has_cluster else []
        self._is_retry = not set(self._waits).isdisjoint(self._last.get("waits", ()))

    @cached_property
    def marks(self) -> dict[str, str]:
        """By object or release. A new mark makes the provider apply it, even if the edit has been reverted since."""
        old = {text: mark for text, mark in self._last.get("marks", {}).items() if self._is_in_use(text)}
        touched = {self._applier_of(each).text for each in (*self._to_apply, *self._to_lift)}
        number = max(map(int, old.values()), default=0) + 1
        return old | dict.fromkeys(touched, str(number))

    def attempt(self) -> str | None:
        """Saved before the step runs. It holds checksums of Secrets. None if there is nothing to save."""
        if not self._waits and not self._has_work:
            return None
        sent = [each.text for each in self._to_apply]
        attempt = {"waits": self._waits, "checksums": self._checksums, "sent": sent, "marks": self.marks}
        return json.dumps(attempt | {"files": self._files}, sort_keys=True)

    def stdin(self) -> Loose | None:
        """It may hold Secrets. None if the step has nothing to do."""
        if not self._has_work:
            return None
        return on_first(
            self._plan,
            STEP,
            nonce=self._plan.run_id,
            manifests={each.text: to_yaml(self._as_sent(each)) for each in self._to_apply},
            managers={each.text: self._manager_of(each) for each in self._to_apply},
            lifted=[each.text for each in self._to_lift],
            reverted=[each.text for each in self._reverted],
            files=self._edited_files,
            kept_kinds=KEPT_KINDS,
        )

    @property
    def _has_work(self) -> bool:
        return bool(self._to_apply or self._to_lift or self._reverted or self._edited_files)

    def _pending_work(self) -> Iterator[str]:
        """A name for each piece of work that waits for pods. It is the same in a later run only if that retries it."""
        state, roll = self._plan.state, self._plan.update
        for name in roll.nodes:
            last_step = "uncordon" if roll.is_drained(name) else "roll"
            yield f"update {name} {digest([loose.saved(state, f'{name}/{last_step}').stdout])}"
        for name in self._plan.membership.leaving:
            yield f"remove {name} {state.node(name).generation}"
        if self._ownership.network_workloads:
            seen = loose.saved(state, "ready").report.get("nodes", "").split()
            yield from (f"ready {name}" for name in self._plan.config.online if name not in seen)

    @cached_property
    def _candidates(self) -> dict[Identity, Manifest]:
        """Helm may render other passwords than these, so of a release's objects only budgets and sizes are taken."""
        found = {}
        for identity, claim in self._ownership.claims.items():
            is_ours = claim.source.key == CONTROL_PLANES
            if not is_ours and identity.kind != RELEASE and identity.short_kind not in _NEVER_FIRST:
                found[identity] = claim.manifest
        for release in releases.wanted(self._ownership):
            installed = self._ownership.installed_by(release)
            for identity, manifest in self._ownership.objects_of(release).items():
                if identity in installed and identity.kind == BUDGET:
                    found[identity] = manifest
                elif identity in installed and identity.kind in _SCALED and "replicas" in manifest.get("spec", {}):
                    found[identity] = manifest | {"spec": {"replicas": manifest["spec"]["replicas"]}}
        return found

    @cached_property
    def _checksums(self) -> dict[str, str]:
        return {each.text: digest([json.dumps(it, sort_keys=True)]) for each, it in self._candidates.items()}

    @cached_property
    def _to_apply(self) -> list[Identity]:
        if not self._plan.state.has_cluster:
            return []
        chosen = {each for each in self._candidates if self._is_needed_at_once(each)}
        if self._is_retry:
            old = self._last["checksums"]
            edited = {each for each in self._candidates if self._checksums[each.text] != old.get(each.text)}
            chosen |= edited | {each for each in self._candidates if each.text in self._last["sent"]}
            if edited:
                # An edited workload may need one of these from an earlier edit, which no run has reached.
                settings = (each for each in self._candidates if "." not in each.kind)
                chosen |= {each for each in settings if each not in self._ownership.saved}
        return sorted(chosen)

    def _is_needed_at_once(self, identity: Identity) -> bool:
        if identity in self._ownership.in_releases:
            release = self._applier_of(identity)
            return bool(self._waits) and identity.kind == BUDGET and releases.is_changed(release, self._ownership)
        saved = self._ownership.saved.get(identity)
        if identity.is_rewritten_by_kubeadm or (self._waits and saved and identity.kind == BUDGET):
            old, new = saved.live["__inputs"] if saved else {}, self._candidates[identity]
            return any(
                releases.comparable(old.get(key)) != releases.comparable(new.get(key)) for key in ("spec", "data")
            )
        return False

    @cached_property
    def _to_lift(self) -> list[Identity]:
        """The budgets that this run deletes, which Pulumi does last."""
        if not self._is_retry:
            return []
        doomed = {each for each in self._ownership.leaving if not self._ownership.is_retained(each)}
        for release in (*releases.wanted(self._ownership), *(each for each in doomed if each.kind == RELEASE)):
            doomed |= self._ownership.installed_by(release) - self._ownership.in_releases.keys()
        return sorted(each for each in doomed if each.kind == BUDGET)

    @cached_property
    def _reverted(self) -> list[Identity]:
        """What this step has created, and the stack file no longer has. The state never knew of these."""
        sent = set(map(Identity.parse, self._last.get("sent", ())))
        gone = sent.difference(self._ownership.claims, self._ownership.in_releases, self._ownership.saved)
        return sorted(each for each in gone if not each.is_kept and not each.is_built_in)

    @cached_property
    def _files(self) -> list[str]:
        entries = (entry for entry in self._plan.config.manifests.values() if entry.enabled and entry.managed)
        return sorted(f"{entry.sha256} {entry.node_path}" for entry in entries if entry.node_path)

    @property
    def _edited_files(self) -> list[str]:
        return [each for each in self._files if self._is_retry and each not in self._last["files"]]

    def _as_sent(self, identity: Identity) -> Manifest:
        manifest = self._candidates[identity]
        if identity in self._ownership.claims and identity not in self._ownership.saved:
            return dict(merge(manifest, {"metadata": {"annotations": {_PROVISIONAL: "true"}}}))
        return manifest

    def _manager_of(self, identity: Identity) -> str:
        if identity in self._ownership.in_releases:
            return "slipway-release"
        return "slipway-patch" if identity.is_built_in else "slipway"

    def _applier_of(self, identity: Identity) -> Identity:
        """The release that holds the object, or else the object itself."""
        holders = (each for each in self._ownership.saved if each.kind == RELEASE)
        return next((each for each in holders if identity in self._ownership.installed_by(each)), identity)

    def _is_in_use(self, text: str) -> bool:
        identity = Identity.parse(text)
        return identity in self._ownership.claims or identity in self._ownership.saved
