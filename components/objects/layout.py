"""Each object as a resource: its name, its options, and what it waits for."""

import graphlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from ..digest import digest
from ..state import SavedObject
from . import Manifest, rbac, releases, webhooks
from .edits import merge
from .identity import CRD, RELEASE, Identity, annotations_of, kind_defined_by
from .ownership import Claim, Ownership, helm_keeps
from .sources import CONTROL_PLANES, GATEWAY_API, Source

RELEASE_TYPE = "kubernetes:helm.sh/v3:Release"
_WORKLOADS = {"Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "Job.batch", "Pod", RELEASE}
_API_SERVICE, _INGRESS = "APIService.apiregistration.k8s.io", "Ingress.networking.k8s.io"
#: The provider would wait for these too, and in vain: they are ready only once a workload that needs them runs.
_NEVER_AWAITED = {"Service", "PersistentVolume", "PersistentVolumeClaim", _INGRESS}


class Stage(IntEnum):
    """The order within one source."""

    DEFINITIONS = 0
    SETTINGS = 1
    WORKLOADS = 2
    #: These objects need the source's workloads to answer.
    SERVED = 3


@dataclass
class Placement:
    identity: Identity
    type: str
    name: str
    inputs: Manifest
    #: The source is None for an object that Slipway has stopped managing.
    source: Source | None
    stage: Stage = Stage.DEFINITIONS
    after: list[Identity] = field(default_factory=list)
    retain: bool = True
    #: The same object in the state, perhaps under another type or name.
    saved: SavedObject | None = None
    #: Whether the object is applied before the nodes are Ready.
    is_early: bool = True


def lay_out(ownership: Ownership, cluster: str) -> list[Placement]:
    """Returns the placements so that each comes after all that it waits for."""
    placements = {each: _place(each, claim, ownership, cluster) for each, claim in ownership.claims.items()}
    order = _Order(ownership, placements)
    for placement in placements.values():
        placement.stage = order.stage_of(placement)
    for placement in placements.values():
        placement.after = list(dict.fromkeys(order.needs(placement)))
    in_order = _sorted(placements)
    for placement in in_order:
        if placement.stage is not Stage.DEFINITIONS:
            source = ownership.claims[placement.identity].source
            is_wanted = source.is_needed_first and placement.stage is not Stage.SERVED
            placement.is_early = is_wanted and all(placements[needed].is_early for needed in placement.after)
    return [*_unmanaged(ownership), *in_order]


def _unmanaged(ownership: Ownership) -> list[Placement]:
    """These stay in the state as they are. Two sources may list the same object."""
    placements = {}
    for identities in ownership.unmanaged.values():
        for identity in identities:
            saved = ownership.saved[identity]
            placements[identity] = Placement(identity, saved.type, saved.name, inputs={}, source=None)
    return list(placements.values())


def _place(identity: Identity, claim: Claim, ownership: Ownership, cluster: str) -> Placement:
    manifest = claim.manifest
    if identity.kind == RELEASE:
        resource_type = RELEASE_TYPE
        inputs = manifest
        # This is saved with the release itself, so no flag and no other state can have Helm uninstall its data.
        retain = releases.holds_data(identity, ownership)
    else:
        resource_type = _resource_type(identity, manifest)
        # The user's own annotations win, so that they can say how to wait.
        annotations = _annotations(identity, claim) | dict(annotations_of(manifest))
        inputs = merge(manifest, {"metadata": {"annotations": annotations}})
        # An object that may own data is deleted by the step `remove-objects`, which checks the live cluster first.
        retain = identity.is_kept or identity.is_built_in or identity.may_own_data or helm_keeps(manifest)
    name = "/".join(part for part in (cluster, identity.namespace, identity.name) if part)
    saved = ownership.saved.get(identity)
    return Placement(identity, resource_type, name, inputs, claim.source, retain=retain, saved=saved)


def _resource_type(identity: Identity, manifest: Manifest) -> str:
    group_version = manifest["apiVersion"] if "/" in manifest["apiVersion"] else f"core/{manifest['apiVersion']}"
    suffix = "Patch" if identity.is_built_in else ""
    return f"kubernetes:{group_version}:{manifest['kind']}{suffix}"


def _annotations(identity: Identity, claim: Claim) -> dict[str, str]:
    # The provider's own manager has a random suffix, so an adopted object would conflict with itself.
    annotations = {"pulumi.com/patchFieldManager": identity.field_manager, "pulumi.com/patchForce": "true"}
    source = claim.source
    # The `ready` step waits for the pod network, and can say what is wrong with it.
    waits = source.settings.wait and not source.is_needed_by_pods
    unawaited = identity.kind in _NEVER_AWAITED or (identity.kind in _WORKLOADS and not waits)
    if identity.short_kind == CRD:
        annotations |= _wait_for("condition=Established", claim.manifest)
    elif identity.kind == _API_SERVICE and waits:
        annotations |= _wait_for("condition=Available", claim.manifest)
    elif identity.kind in webhooks.KINDS and waits and source.is_built_in and not webhooks.is_optional(claim.manifest):
        # The API server cannot call the webhook until its controller has set the caBundle.
        annotations |= _wait_for("jsonpath={.webhooks[0].clientConfig.caBundle}", claim.manifest)
    elif unawaited and "pulumi.com/waitFor" not in annotations_of(claim.manifest):
        annotations["pulumi.com/skipAwait"] = "true"
    elif identity.kind == "Job.batch" and source.is_built_in:
        # A Job that has failed stays failed, and would fail every later run. An addon's Jobs are safe to run again.
        annotations["pulumi.com/replaceUnready"] = "true"
    return annotations


def _wait_for(condition: str, manifest: Manifest) -> dict[str, str]:
    """The provider saves the object that met the condition, and takes it from a cache. After a change of metadata
    alone that can be the old object, which would show as a change in the next run. So it also waits for a new mark.
    """
    mark = digest([json.dumps(manifest["metadata"], sort_keys=True)])
    conditions = [condition, f"jsonpath={{.metadata.annotations.slipway_revision}}={mark}"]
    return {"slipway_revision": mark, "pulumi.com/waitFor": json.dumps(conditions)}


class _Order:
    """Sources are applied in parallel. One waits for another only where an object needs that."""

    def __init__(self, ownership: Ownership, placements: dict[Identity, Placement]) -> None:
        self._ownership, self._placements = ownership, placements
        self._position = {source.key: number for number, source in enumerate(ownership.sources)}
        self._of_source: dict[object, list[Placement]] = {source.key: [] for source in ownership.sources}
        for identity, claim in ownership.claims.items():
            self._of_source[claim.source.key].append(placements[identity])
        self._crds = {
            kind_defined_by(c.manifest): each for each, c in ownership.claims.items() if each.short_kind == CRD
        }
        self._releases = [identity for identity in placements if identity.kind == RELEASE]
        defined = {kind_defined_by(c.manifest) for each, c in ownership.in_releases.items() if each.short_kind == CRD}
        defined |= {kind_defined_by(saved.live) for each, saved in ownership.saved.items() if each.short_kind == CRD}
        undefined = {each.kind for each in placements if each.is_custom} - defined - self._crds.keys()
        #: By kind, the operators that it waits for although they do not have its CRD. They may make that CRD.
        self._operators = {kind: _operators_of(kind, ownership.sources) for kind in undefined}
        # An Ingress has no CRD that would name its controller. No workload needs one to start, so it can always wait.
        self._operators[_INGRESS] = [each for each in ownership.sources if webhooks.guards_ingresses(each.objects)]

    def stage_of(self, placement: Placement) -> Stage:
        identity = placement.identity
        if identity.short_kind == CRD or identity.kind == "Namespace":
            return Stage.DEFINITIONS
        if identity.kind in webhooks.KINDS and webhooks.is_optional(placement.inputs):
            # It can block nothing, and a workload may need it: Envoy Gateway's Job fails unless it can patch this.
            return Stage.SETTINGS
        if identity.kind in _WORKLOADS | webhooks.KINDS:
            return Stage.WORKLOADS
        if identity.kind == _API_SERVICE or self._may_come_from_a_release(identity.kind):
            return Stage.SERVED
        if self._operators.get(identity.kind):
            return Stage.SERVED
        server = self._webhook_source(identity.kind)
        if server and not self._is_before(server, self._source_of(identity)):
            return Stage.SERVED
        return Stage.SETTINGS

    def needs(self, placement: Placement) -> Iterator[Identity]:
        identity, source = placement.identity, self._source_of(placement.identity)
        if source.key not in (GATEWAY_API, CONTROL_PLANES) and self._is_first(placement):
            yield from self._last_before(Stage.SETTINGS, GATEWAY_API)
        # A workload may need what another source makes of this object, as it needs the Secret of a Certificate.
        own_stage = Stage.WORKLOADS if self._is_served_by_another_source(placement) else placement.stage
        yield from self._last_before(own_stage, source.key)
        account = self._account_of_token(placement)
        if account and account in self._placements:
            yield account
        namespace = Identity("Namespace", "", identity.namespace)
        if namespace in self._placements:
            yield namespace
        created = self._ownership.objects_of(identity) if identity.kind == RELEASE else [identity]
        for kind in (each.kind for each in created):
            if kind in self._crds:
                yield self._crds[kind]
            server = self._webhook_source(kind)
            if server and (placement.stage is Stage.SERVED or self._is_before(server, source)):
                yield from self._last_before(Stage.SERVED, server.key)
        if self._may_come_from_a_release(identity.kind):
            yield from self._releases
        for operator in self._operators.get(identity.kind, []):
            yield from self._last_before(Stage.SERVED, operator.key)

    def _source_of(self, identity: Identity) -> Source:
        return self._ownership.claims[identity].source

    def _is_served_by_another_source(self, placement: Placement) -> bool:
        if placement.stage is not Stage.SERVED or placement.identity.kind == _API_SERVICE:
            return False
        source, server = self._source_of(placement.identity), self._webhook_source(placement.identity.kind)
        if server:
            return server.key != source.key
        # No source has the CRD. The object waits for the releases and operators that may bring it.
        return True

    def _account_of_token(self, placement: Placement) -> Identity | None:
        """Kubernetes deletes a token's Secret at once if its ServiceAccount does not exist."""
        if placement.identity.kind != "Secret":
            return None
        name = annotations_of(placement.inputs).get("kubernetes.io/service-account.name")
        return Identity("ServiceAccount", placement.identity.namespace, name) if name else None

    def _is_before(self, one: Source, other: Source) -> bool:
        return self._position[one.key] < self._position[other.key]

    def _is_first(self, placement: Placement) -> bool:
        """Whether the object is in its source's first stage after the definitions. Later stages wait for that one."""
        stages = {each.stage for each in self._of_source[self._source_of(placement.identity).key]}
        return placement.stage == min(stages - {Stage.DEFINITIONS}, default=None)

    def _last_before(self, stage: Stage, key: object) -> list[Identity]:
        earlier = [each for each in self._of_source.get(key, []) if each.stage < stage]
        last = max((each.stage for each in earlier), default=None)
        return [each.identity for each in earlier if each.stage == last]

    def _webhook_source(self, kind: str) -> Source | None:
        """Returns the source whose webhooks must answer before an object of this kind can be created."""
        if kind not in self._crds:
            return None
        source = self._source_of(self._crds[kind])
        if source.is_network or not source.settings.wait:
            return None
        has_webhooks = any(each.identity.kind in webhooks.KINDS for each in self._of_source[source.key])
        return source if has_webhooks else None

    def _may_come_from_a_release(self, kind: str) -> bool:
        """Whether the kind is a custom resource whose CRD no source has, so that a Helm release may bring it."""
        return bool(self._releases) and Identity(kind, "", "").is_custom and kind not in self._crds


def _operators_of(kind: str, sources: list[Source]) -> list[Source]:
    group = Identity(kind, "", "").group
    return [source for source in sources if rbac.may_define(source.objects, group)]


def _sorted(placements: dict[Identity, Placement]) -> list[Placement]:
    graph = {identity: placement.after for identity, placement in placements.items()}
    return [placements[identity] for identity in graphlib.TopologicalSorter(graph).static_order()]
