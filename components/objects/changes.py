"""What this run does to objects that the live cluster must be asked about, or that a step must do."""

from dataclasses import dataclass
from functools import cached_property

from ..plan import Plan
from . import Manifest, releases
from .edits_first import EditsFirst
from .guards import bundle_of, versions_of
from .identity import CRD, RELEASE, STATEFUL_SET, Identity, annotations_of
from .ownership import Ownership

#: The annotation that makes the provider apply an object again when `reconcile` changes.
RECONCILE = "slipway/reconcile"


def is_reconcilable(identity: Identity) -> bool:
    """A Job that is gone has done its work, and must not run again. Releases have a step of their own."""
    return identity.kind not in ("Job.batch", RELEASE)


@dataclass(frozen=True)
class Changes:
    plan: Plan
    ownership: Ownership

    @property
    def needs_check(self) -> bool:
        """Whether the step `check-objects` has anything to look at."""
        return any(
            (self.new_objects, self.changed_crds, self.changed_releases, self.reconciled, self.ownership.deleted)
        )

    @property
    def adopts(self) -> bool:
        """Whether the cluster may hold releases that this state should take, as a restored one does."""
        config = self.plan.config
        return config.adopt or bool(config.restore_from and not self.ownership.state.inventory)

    def edit_mark(self, identity: Identity) -> str:
        """Returns the mark that edits_first.py has for the object or release, or an empty string."""
        return self._marks.get(identity.text, "")

    # Objects.

    @cached_property
    def new_objects(self) -> list[Identity]:
        unsaved = sorted(self.ownership.claims.keys() - self.ownership.saved.keys())
        return [each for each in unsaved if each.kind != RELEASE and not each.is_built_in]

    @cached_property
    def changed_crds(self) -> list[Manifest]:
        """The CRDs that are new, or that change their versions or their Gateway API bundle."""
        changed = []
        for identity, claim in sorted(self.ownership.claims.items()):
            if identity.short_kind != CRD:
                continue
            crd = claim.manifest
            saved = self.ownership.saved.get(identity)
            if not saved or bundle_of(saved.live) != bundle_of(crd) or versions_of(saved.live) != versions_of(crd):
                changed.append(crd)
        return changed

    @cached_property
    def removed_by_step(self) -> list[Identity]:
        """The step `remove-objects` deletes these. Pulumi only takes them out of its state."""
        return [each for each in self.ownership.deleted if each.may_own_data]

    # Helm releases.

    @cached_property
    def changed_releases(self) -> list[Identity]:
        """The releases that Helm will install or upgrade."""
        wanted = releases.wanted(self.ownership)
        return [each for each in wanted if releases.is_changed(each, self.ownership, self.edit_mark(each))]

    @cached_property
    def new_releases(self) -> list[Identity]:
        return [each for each in self.changed_releases if each not in self.ownership.saved]

    @cached_property
    def adoptable_releases(self) -> list[Identity]:
        """The new releases that are imported if the cluster has them already."""
        if self.adopts:
            return self.new_releases
        # A release that an earlier run has listed is Slipway's own. That run was killed while Helm installed it.
        listed = {text for record in self.ownership.state.records.values() for text in record.objects}
        return [each for each in self.new_releases if each.text in listed]

    @property
    def claim_templates(self) -> dict[Identity, list[Manifest]]:
        """The volumeClaimTemplates of each StatefulSet in a changed release."""
        found = {}
        for release in self.changed_releases:
            for identity, manifest in self.ownership.objects_of(release).items():
                if identity.kind == STATEFUL_SET and (manifest.get("spec") or {}).get("volumeClaimTemplates"):
                    found[identity] = manifest["spec"]["volumeClaimTemplates"]
        return found

    # `reconcile`.

    @cached_property
    def reconcile_mark(self) -> str | None:
        """The value of the annotation RECONCILE. There is none until `reconcile` is first changed."""
        reconcile = self.plan.config.reconcile
        return None if self.ownership.state.is_first_seen_reconcile(reconcile) else str(reconcile)

    @cached_property
    def reconciled(self) -> frozenset[Identity]:
        """The objects that `reconcile` applies again in this run."""
        if self.reconcile_mark is None:
            return frozenset()
        found = set()
        for identity in self.ownership.claims.keys() & self.ownership.saved.keys():
            saved_mark = annotations_of(self.ownership.saved[identity].live).get(RECONCILE)
            if is_reconcilable(identity) and saved_mark != self.reconcile_mark:
                found.add(identity)
        return frozenset(found)

    @cached_property
    def _marks(self) -> dict[str, str]:
        return EditsFirst(self.plan, self.ownership).marks
