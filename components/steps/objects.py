"""The steps that deal with Kubernetes objects on the first control plane. An object is `KIND/NAMESPACE/NAME`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ..config.problems import dotted
from ..documents import to_yaml
from ..objects import Manifest, releases, rivals
from ..objects.changes import Changes
from ..objects.edits_first import EditsFirst
from ..objects.gates import Gate
from ..objects.guards import bundle_of, versions_of
from ..objects.identity import BUILT_IN, KEPT_KINDS, RELEASE, Identity
from ..objects.node_manifests import NodeManifests
from ..plan import Plan
from ..state import Notes
from ..state.objects import CheckObjectsReport, NodeManifestsReport, RestoreReleasesReport
from .base import Host, HostStep
from .variables import IF_SET


@dataclass(frozen=True, kw_only=True)
class EditObjects(HostStep):
    """Applies the edits that a drain or a wait may need, before any node changes."""

    name = "edit-objects"
    script = "objects/edit-objects.sh"
    # The objects may be Secrets.
    is_secret = True

    #: By object, its YAML and its field manager.
    manifests: dict[str, str]
    managers: dict[str, str]
    #: The disruption budgets that this run will delete. The step makes them cover no pod.
    lifted: list[str]
    #: The objects that this step has created and that the stack file no longer has.
    reverted: list[str]
    #: `SHA256 PATH` for each edited file on the host.
    files: list[str]
    kept_kinds: tuple[str, ...] = KEPT_KINDS

    @classmethod
    def planned(cls, plan: Plan, edits: EditsFirst) -> Self:
        return cls(
            host=Host.first(plan),
            manifests={each.text: to_yaml(edits.manifest_of(each)) for each in edits.to_apply},
            managers={each.text: edits.manager_of(each) for each in edits.to_apply},
            lifted=_texts(edits.to_lift),
            reverted=_texts(edits.reverted),
            files=edits.edited_files,
            notes=Notes(run_id=plan.run_id),
        )


@dataclass(frozen=True, kw_only=True)
class CheckObjects(HostStep):
    """Refuses changes that would lose data on the live cluster, and adopts the objects that it has already."""

    Result = CheckObjectsReport
    name = Result.step
    script = "objects/check-objects.sh"

    nonce: str
    kubeadm_seconds: int
    #: The objects that are new to the state, and that the cluster may have already.
    newcomers: list[str]
    #: `NAME CHANNEL BUNDLE_VERSION API_VERSION...` for each CRD that changes.
    crds: list[str]
    #: The step reports which of these objects are missing.
    reconciled: list[str]
    #: By release that Helm will install or upgrade, the objects that it will hold, one on each line.
    upgraded: dict[str, str]
    #: By StatefulSet, a patch with which the API server can say whether its claim templates change.
    claim_templates: dict[str, str]
    new_releases: list[str]
    adoptable: list[str]
    deleted: list[str]
    uninstalled: list[str]
    # These are for an addon that is handed over. objects/rivals.py describes them.
    rivals: dict[str, str] = field(metadata=IF_SET)
    selectors: dict[str, str] = field(metadata=IF_SET)
    replaceable: list[str] = field(metadata=IF_SET)
    kept_kinds: tuple[str, ...] = KEPT_KINDS

    @classmethod
    def planned(cls, changes: Changes) -> Self:
        plan, ownership = changes.plan, changes.ownership
        may_have_objects = plan.state.has_cluster or changes.adopts
        return cls(
            host=Host.first(plan),
            nonce=plan.run_id,
            kubeadm_seconds=plan.config.timeouts.kubeadm,
            newcomers=_texts(changes.new_objects) if may_have_objects else [],
            crds=[_crd_line(crd) for crd in changes.changed_crds],
            reconciled=_texts(sorted(changes.reconciled)),
            upgraded={each.text: "\n".join(_texts(ownership.objects_of(each))) for each in changes.changed_releases},
            claim_templates={
                identity.text: json.dumps({"spec": {"volumeClaimTemplates": templates}})
                for identity, templates in changes.claim_templates.items()
            },
            new_releases=sorted(_texts(changes.new_releases)),
            adoptable=sorted(_texts(changes.adoptable_releases)),
            deleted=[each.text for each in ownership.deleted if each.kind != RELEASE],
            rivals=rivals.rivals(changes),
            selectors=rivals.selectors(changes),
            replaceable=rivals.replaceable(changes),
            uninstalled=[each.text for each in ownership.deleted if each.kind == RELEASE],
        )


@dataclass(frozen=True, kw_only=True)
class AwaitWebhooks(HostStep):
    """Waits until the webhooks of one source answer. The state has it once for each such source."""

    name = "await-webhooks"
    script = "objects/await-webhooks.sh"
    # The objects may hold a chart's values.
    is_secret = True

    source_key: str
    #: By object, its YAML.
    samples: dict[str, str]
    ready_seconds: int

    @property
    def key(self) -> str:
        return self.key_for(self.source_key)

    @classmethod
    def planned(cls, changes: Changes, gate: Gate) -> Self:
        plan = changes.plan
        return cls(
            host=Host.first(plan),
            source_key=dotted(gate.source.key),
            samples={identity.text: to_yaml(manifest) for identity, manifest in gate.samples.items()},
            ready_seconds=plan.config.timeouts.ready,
            notes=Notes(run_id=plan.run_id, after=gate.checksum(changes.ownership), reconcile=plan.config.reconcile),
        )

    def is_done(self, changes: Changes, gate: Gate) -> bool:
        """Whether this run leaves alone both the webhooks' workloads and the objects that wait for them."""
        saved = changes.plan.state.notes(self.key)
        is_same = (saved.after, saved.reconcile) == (self.notes.after, self.notes.reconcile)
        return is_same and gate.after | gate.before <= changes.ownership.saved.keys()


@dataclass(frozen=True, kw_only=True)
class RestoreReleases(HostStep):
    """For `reconcile`: applies again what Helm last installed."""

    Result = RestoreReleasesReport
    name = Result.step
    script = "objects/restore-releases.sh"

    releases: list[str]
    reconcile: str

    @classmethod
    def planned(cls, changes: Changes) -> Self | None:
        """Returns None if there is nothing to restore."""
        wanted = releases.wanted(changes.ownership)
        mark = changes.reconcile_mark
        last = changes.plan.state.report(RestoreReleasesReport)
        if not mark or not wanted or (last and last.reconcile == mark):
            return None
        return cls(host=Host.first(changes.plan), releases=_texts(wanted), reconcile=mark)


@dataclass(frozen=True, kw_only=True)
class ApplyNodeManifests(HostStep):
    """Applies the manifests that are files on the host, and deletes what they no longer hold."""

    Result = NodeManifestsReport
    name = Result.step
    script = "objects/node-manifests.sh"

    #: `SHA256 WAIT PATH` for each file.
    files: list[str]
    applied_before: list[str]
    of_other_sources: list[str]
    being_deleted: list[str]
    kept_kinds: tuple[str, ...] = (*KEPT_KINDS, "Node")
    built_in: tuple[str, ...] = BUILT_IN
    ready_seconds: int
    attempt: str

    @classmethod
    def planned(cls, manifests: NodeManifests) -> Self:
        return cls(
            host=Host.first(manifests.plan),
            files=manifests.files,
            applied_before=manifests.applied_before,
            of_other_sources=manifests.of_other_sources,
            being_deleted=_texts(manifests.ownership.deleted),
            ready_seconds=manifests.plan.config.timeouts.ready,
            attempt=manifests.attempt,
        )


@dataclass(frozen=True, kw_only=True)
class RemoveObjects(HostStep):
    """Deletes the objects that may own volumes, once the live cluster shows that they own none."""

    name = "remove-objects"
    script = "objects/remove-objects.sh"

    deleted: list[str]
    kept_kinds: tuple[str, ...] = KEPT_KINDS
    ready_seconds: int

    @classmethod
    def planned(cls, changes: Changes) -> Self | None:
        """Returns None if there is nothing to delete."""
        if not changes.removed_by_step:
            return None
        plan = changes.plan
        return cls(
            host=Host.first(plan),
            deleted=_texts(changes.removed_by_step),
            ready_seconds=plan.config.timeouts.ready,
            notes=Notes(run_id=plan.run_id),
        )


def _texts(identities: Iterable[Identity]) -> list[str]:
    return [identity.text for identity in identities]


def _crd_line(crd: Manifest) -> str:
    channel, version = bundle_of(crd)
    return f"{crd['metadata']['name']} {channel or '-'} {version or '-'} {' '.join(versions_of(crd))}"
