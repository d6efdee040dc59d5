"""Which source has which object, now and at the end of the last run."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..config import ConfigError, Problem
from ..config.addons import Addon
from ..config.problems import dotted
from ..state import ClusterState, SavedObject
from . import Manifest, versions
from .identity import CLUSTER_SCOPED, CRD, RELEASE, Identity, annotations_of, deletes_its_claims, kind_defined_by
from .images import images_in
from .inventory import OBJECT_GROUPS, Entries, Inventory
from .sources import Source

#: What the API server writes itself. An exported object still has them.
_SERVER_FIELDS = {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True)
class Claim:
    source: Source
    manifest: Manifest


def release_identity(release: Manifest) -> Identity:
    return Identity.of({"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": release})


def helm_keeps(manifest: Manifest) -> bool:
    return annotations_of(manifest).get("helm.sh/resource-policy") == "keep"


class Ownership:
    def __init__(self, sources: list[Source], state: ClusterState) -> None:
        self.saved: dict[Identity, SavedObject] = {Identity.of(each.live): each for each in state.objects}
        self.inventory = Inventory(state)
        #: What `record` returned in the last run that finished, and in those that have failed since.
        self.recorded = self.inventory.entries
        self._unscoped = self._cluster_scoped(sources)
        self.sources = [
            replace(source, objects=[_normalised(each, source, self._unscoped) for each in source.objects])
            for source in sources
        ]
        #: What Slipway applies, a release being one object; and what Helm applies.
        self.claims: dict[Identity, Claim] = {}
        self.in_releases: dict[Identity, Claim] = {}
        if problems := list(self._claim()):
            raise ConfigError(problems)
        self._claim_namespaces()
        #: By the key of each source that is not managed.
        self.unmanaged = {dotted(s.key): self._objects_left_to(s) for s in sources if not s.settings.managed}

    @property
    def leaving(self) -> list[Identity]:
        """What this run takes out of the state."""
        return sorted(set(self.saved).difference(self.claims, *self.unmanaged.values()))

    @property
    def network_workloads(self) -> list[Identity]:
        """Those of the pod network that are waited for."""
        awaited = (
            each for each, claim in self.claims.items() if claim.source.is_network and claim.source.settings.wait
        )
        return [each for each in awaited if each.kind in ("DaemonSet.apps", "Deployment.apps")]

    @property
    def network_images(self) -> list[str]:
        """Those that every node needs before it is Ready."""
        everywhere = [self.claims[each].manifest for each in self.network_workloads if each.kind == "DaemonSet.apps"]
        return sorted(set(images_in(everywhere)))

    @property
    def deleted(self) -> list[Identity]:
        """What this run deletes from the cluster."""
        return [each for each in self.leaving if not self.is_retained(each)]

    def objects_of(self, release: Identity) -> dict[Identity, Manifest]:
        """What the release is to hold; nothing if it leaves."""
        source = self.claims[release].source if release in self.claims else None
        return {each: claim.manifest for each, claim in self.in_releases.items() if claim.source is source}

    def installed_by(self, release: Identity) -> set[Identity]:
        """What the release holds. The provider saves this with the release itself, even if Helm failed."""
        found = set()
        saved = self.saved.get(release)
        for key, names in saved.live["resourceNames"].items() if saved else ():
            kind = key.partition("/")[0]
            for namespace, _, name in (each.rpartition("/") for each in names):
                namespace = "" if kind in self._unscoped else namespace or release.namespace
                found.add(Identity(kind, "" if namespace == "default" else namespace, name))
        return found

    def listed_as(self, group: str) -> set[Identity]:
        return {Identity.parse(text) for entry in self.recorded.values() for text in entry.get(group, ())}

    def is_retained(self, identity: Identity) -> bool:
        """Whether it stays in the cluster when it leaves the state."""
        was_handed_over = any(identity.text in entry.get("handedOver", ()) for entry in self.recorded.values())
        return (
            identity.is_kept or identity.is_built_in or was_handed_over or helm_keeps(dict(self.saved[identity].live))
        )

    def record(self) -> str:
        entries: Entries = {}

        def note(key: str, group: str, identity: Identity) -> None:
            entries.setdefault(key, {}).setdefault(group, []).append(identity.text)

        for identity, claim in sorted(self.claims.items()):
            note(dotted(claim.source.key), "objects", identity)
        for identity, claim in sorted(self.in_releases.items()):
            note(dotted(claim.source.key), "helmKeeps" if helm_keeps(claim.manifest) else "helmDeletes", identity)
            if deletes_its_claims(claim.manifest):
                note(dotted(claim.source.key), "deletesClaims", identity)
        for key, identities in self.unmanaged.items():
            entries[key] = {"handedOver": [identity.text for identity in identities]}
        for source in self.sources:
            # Of one that was never Slipway's, the version is not known.
            if isinstance(source.settings, Addon) and any(entries.get(dotted(source.key), {}).values()):
                entries[dotted(source.key)] |= versions.entry_of(source.settings)
        return json.dumps(entries, indent=0, sort_keys=True)

    def _cluster_scoped(self, sources: list[Source]) -> set[str]:
        crds = [each for source in sources for each in source.objects if each["kind"] == CRD]
        defined = {kind_defined_by(crd) for crd in crds if crd["spec"].get("scope") == "Cluster"}
        seen = {identity.kind for identity, each in self.saved.items() if not each.live["metadata"].get("namespace")}
        return CLUSTER_SCOPED | defined | seen

    def _claim(self) -> Iterator[Problem]:
        for source in self.sources:
            wanted = [(Identity.of(each), each) for each in source.objects]
            if source.release:
                wanted.insert(0, (release_identity(source.release), source.release))
            clashes = []
            for identity, manifest in wanted:
                if other := self.claims.get(identity) or self.in_releases.get(identity):
                    clashes.append((identity, other.source.key))
                is_helms = source.release and identity.kind != RELEASE
                (self.in_releases if is_helms else self.claims)[identity] = Claim(source, manifest)
            if clashes:
                (identity, other_key), more = clashes[0], len(clashes) - 1
                where = "twice" if other_key == source.key else f"as {dotted(other_key)} does"
                yield Problem(source.key, f"defines {identity}{f' and {more} more' if more else ''} {where}. Keep one.")

    def _claim_namespaces(self) -> None:
        for source in self.sources:
            identity = Identity("Namespace", "", source.namespace or "default")
            if source.objects and not identity.is_built_in:
                manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": identity.name}}
                self.claims.setdefault(identity, Claim(source, manifest))

    def _objects_left_to(self, source: Source) -> list[Identity]:
        """Its files are not read, so the record says. In doubt, more is kept: nothing can be lost by that."""
        entry = self.recorded.get(dotted(source.key), {})
        texts = {*entry.get("objects", ()), *entry.get("handedOver", ())}
        if "handedOver" not in entry:
            # What a run that failed has made is in no record.
            texts |= {each.text for each in self.saved} - self._recorded_for(self.recorded)
        if not entry and not source.is_built_in:
            # It may have been renamed in the same edit.
            gone = self.recorded.keys() - {dotted(each.key) for each in self.sources}
            texts |= self._recorded_for(key for key in gone if key.startswith(f"{source.key[0]}."))
        return sorted(each for each in self.saved if each.text in texts and each not in self.claims)

    def _recorded_for(self, keys: Iterable[str]) -> set[str]:
        return {text for key in keys for group in OBJECT_GROUPS for text in self.recorded[key].get(group, ())}


def _normalised(manifest: Manifest, source: Source, cluster_scoped: set[str]) -> Manifest:
    metadata = {key: value for key, value in manifest["metadata"].items() if value and key not in _SERVER_FIELDS}
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    if Identity.of(manifest).kind in cluster_scoped:
        metadata.pop("namespace", None)
    else:
        metadata.setdefault("namespace", source.namespace or "default")
    return {key: value for key, value in manifest.items() if key != "status"} | {"metadata": metadata}
