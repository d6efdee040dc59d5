"""Which source has which object, now and at the end of the last run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..config import ConfigError, Problem
from ..config.problems import dotted
from ..state import ClusterState, SavedObject
from ..state.objects import ObjectState, SourceRecord
from . import Manifest
from .identity import CLUSTER_SCOPED, CRD, RELEASE, Identity, annotations_of, kind_defined_by
from .images import images_in
from .nulls import without_empty_keys
from .sources import Source

#: The API server writes these fields itself. An exported object still has them.
_SERVER_FIELDS = {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True)
class Claim:
    source: Source
    manifest: Manifest


def release_identity(release: Manifest) -> Identity:
    return Identity.of({"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": release})


def objects_in_release(resource_names: Mapping[str, list[str]], release_namespace: str) -> Iterator[Identity]:
    """Reads a release's output `resourceNames`. An object with no namespace gets the release's, whatever its kind."""
    for kind_and_version, names in resource_names.items():
        for qualified_name in names:
            namespace, _, name = qualified_name.rpartition("/")
            yield Identity.named(kind_and_version.partition("/")[0], namespace or release_namespace, name)


def helm_keeps(manifest: Mapping[str, Any]) -> bool:
    return annotations_of(manifest).get("helm.sh/resource-policy") == "keep"


class Ownership:
    def __init__(self, sources: list[Source], state: ClusterState) -> None:
        self.state = ObjectState(state)
        self.saved: dict[Identity, SavedObject] = {Identity.of(each.live): each for each in state.objects}
        self._crds = {kind_defined_by(each): each for one in sources for each in one.objects if each["kind"] == CRD}
        self._cluster_scoped = self._cluster_scoped_kinds()
        self.sources = [self._as_applied(source) for source in sources]
        #: The objects that Slipway applies. A Helm release counts as one.
        self.claims: dict[Identity, Claim] = {}
        #: The objects that Helm applies.
        self.in_releases: dict[Identity, Claim] = {}
        problems = list(self._claim_objects())
        if problems:
            raise ConfigError(problems)
        self._claim_namespaces()
        #: By the key of each source with `managed: false`, the objects that stay in the state unchanged.
        self.unmanaged = {
            dotted(each.key): self._unmanaged_objects(each) for each in sources if not each.settings.managed
        }

    @property
    def leaving(self) -> list[Identity]:
        """The objects that this run takes out of the state."""
        return sorted(set(self.saved).difference(self.claims, *self.unmanaged.values()))

    @property
    def handed_over(self) -> list[Source]:
        """The sources that had `managed: false` before Slipway ever applied them, and are managed now."""
        records = self.state.records
        return [
            source
            for source in self.sources
            if source.settings.managed and records.get(dotted(source.key), SourceRecord()).unmanaged == []
        ]

    @property
    def network_workloads(self) -> list[Identity]:
        """The workloads that the step `ready` waits for. Without those of a pod network, that step does not run."""
        workloads = []
        for identity, claim in self.claims.items():
            is_awaited = claim.source.is_needed_by_pods and claim.source.settings.wait
            if is_awaited and identity.kind in ("DaemonSet.apps", "Deployment.apps"):
                workloads.append(identity)
        return workloads if any(self.claims[each].source.is_network for each in workloads) else []

    @property
    def network_images(self) -> list[str]:
        """The images that every node needs before it is Ready."""
        everywhere = [self.claims[each].manifest for each in self.network_workloads if each.kind == "DaemonSet.apps"]
        return sorted(set(images_in(everywhere)))

    @property
    def deleted(self) -> list[Identity]:
        """The objects that this run deletes from the cluster."""
        return [each for each in self.leaving if not self.is_retained(each)]

    def objects_of(self, release: Identity) -> dict[Identity, Manifest]:
        """Returns what the release will hold after this run. A release that is leaving will hold nothing."""
        source = self.claims[release].source if release in self.claims else None
        return {each: claim.manifest for each, claim in self.in_releases.items() if claim.source is source}

    def installed_by(self, release: Identity) -> set[Identity]:
        """Returns what the release holds. The provider saves this with the release, even if Helm failed."""
        if release not in self.saved:
            return set()
        installed = set()
        for each in objects_in_release(self.saved[release].live["resourceNames"], release.namespace):
            installed.add(each._replace(namespace="") if each.kind in self._cluster_scoped else each)
        return installed

    def is_retained(self, identity: Identity) -> bool:
        """Whether the object stays in the cluster when it leaves the state."""
        if identity.is_kept or identity.is_built_in or helm_keeps(self.saved[identity].live):
            return True
        return any(identity.text in (record.unmanaged or ()) for record in self.state.records.values())

    def _as_applied(self, source: Source) -> Source:
        objects = []
        for each in source.objects:
            manifest = _normalised(each, source, self._cluster_scoped)
            objects.append(without_empty_keys(manifest, self._crds.get(Identity.of(each).kind), source.is_handwritten))
        return replace(source, objects=objects)

    def _cluster_scoped_kinds(self) -> set[str]:
        defined = {kind for kind, crd in self._crds.items() if crd["spec"].get("scope") == "Cluster"}
        seen = {identity.kind for identity, each in self.saved.items() if not each.live["metadata"].get("namespace")}
        return CLUSTER_SCOPED | defined | seen

    def _claim_objects(self) -> Iterator[Problem]:
        for source in self.sources:
            wanted = [(Identity.of(each), each) for each in source.objects]
            if source.release:
                wanted.insert(0, (release_identity(source.release), source.release))
            clashes = []
            for identity, manifest in wanted:
                other = self.claims.get(identity) or self.in_releases.get(identity)
                if other:
                    clashes.append((identity, other.source.key))
                if source.release and identity.kind != RELEASE:
                    self.in_releases[identity] = Claim(source, manifest)
                else:
                    self.claims[identity] = Claim(source, manifest)
            if clashes:
                identity, other_key = clashes[0]
                more = f" and {len(clashes) - 1} more" if len(clashes) > 1 else ""
                where = "twice" if other_key == source.key else f"as {dotted(other_key)} does"
                yield Problem(source.key, f"defines {identity}{more} {where}. Keep one.")

    def _claim_namespaces(self) -> None:
        for source in self.sources:
            identity = Identity("Namespace", "", source.namespace or "default")
            if source.objects and not identity.is_built_in:
                manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": identity.name}}
                self.claims.setdefault(identity, Claim(source, manifest))

    def _unmanaged_objects(self, source: Source) -> list[Identity]:
        """The source's files are not read, so its record decides. In doubt more is kept, which loses nothing."""
        records = self.state.records
        record = records.get(dotted(source.key), SourceRecord())
        kept = {*record.objects, *(record.unmanaged or ())}
        if record.unmanaged is None:
            # What a failed run has created may be in no record.
            recorded = {text for each in records.values() for text in each.all_objects}
            kept |= {each.text for each in self.saved} - recorded
        if dotted(source.key) not in records and not source.is_built_in:
            # The source may have been renamed in the same edit.
            for old_key in records.keys() - {dotted(each.key) for each in self.sources}:
                if old_key.startswith(f"{source.key[0]}."):
                    kept |= records[old_key].all_objects
        return sorted(each for each in self.saved if each.text in kept and each not in self.claims)


def _normalised(manifest: Manifest, source: Source, cluster_scoped: set[str]) -> Manifest:
    metadata = {key: value for key, value in manifest["metadata"].items() if value and key not in _SERVER_FIELDS}
    if "annotations" in metadata:
        metadata["annotations"] = {key: value for key, value in metadata["annotations"].items() if key != _LAST_APPLIED}
    if Identity.of(manifest).kind in cluster_scoped:
        metadata.pop("namespace", None)
    else:
        metadata.setdefault("namespace", source.namespace or "default")
    return {key: value for key, value in manifest.items() if key != "status"} | {"metadata": metadata}
