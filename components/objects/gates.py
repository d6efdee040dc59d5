"""The objects that must wait until a source's webhooks answer.

A webhook's pod can be Ready before it listens, and before the API server has its CA. The provider does not try again.
So the step `await-webhooks` stands between the source's workloads and the objects that wait for them.
"""

import json
from dataclasses import dataclass, field

from ..digest import digest
from . import Manifest, webhooks
from .identity import CRD, RELEASE, Identity
from .layout import Placement, Stage
from .ownership import Ownership
from .sources import Source


@dataclass
class Gate:
    #: The source that has the webhooks.
    source: Source
    #: What the step waits for.
    after: set[Identity] = field(default_factory=set)
    #: What waits for the step.
    before: set[Identity] = field(default_factory=set)
    #: The objects that the webhooks will be asked about.
    guarded: dict[Identity, Manifest] = field(default_factory=dict)

    @property
    def samples(self) -> dict[Identity, Manifest]:
        """One object of each kind in each namespace, which is enough to reach each webhook."""
        first_of: dict[tuple[str, str], Identity] = {}
        for identity in sorted(self.guarded):
            first_of.setdefault((identity.kind, identity.namespace), identity)
        return {identity: self.guarded[identity] for identity in first_of.values()}

    def checksum(self, ownership: Ownership) -> str:
        """It changes with the webhooks' workloads, and with the objects that wait for them."""
        involved = sorted(each for each in self.after | self.before if each.short_kind != CRD)
        return digest([json.dumps(ownership.claims[each].manifest, sort_keys=True) for each in involved])


def gates_of(ownership: Ownership, placements: list[Placement]) -> list[Gate]:
    by_identity = {each.identity: each for each in placements}
    gates: dict[object, Gate] = {}
    for placement in placements:
        needed = [by_identity[each] for each in placement.after]
        for source in _sources_of_workloads(needed):
            guarded = _guarded_by(source, placement, ownership)
            if not guarded:
                continue
            gate = gates.setdefault(source.key, Gate(source))
            gate.guarded |= guarded
            gate.before.add(placement.identity)
            # Without its CRD and its Namespace, an object would be refused before any webhook is asked.
            gate.after |= {each.identity for each in needed if each.stage is Stage.DEFINITIONS}
            gate.after |= {each.identity for each in needed if each.stage is Stage.WORKLOADS and each.source is source}
    return list(gates.values())


def _sources_of_workloads(placements: list[Placement]) -> list[Source]:
    """Only those that the run waits for. The workloads of any other may never start."""
    sources = {each.source.key: each.source for each in placements if each.source and each.stage is Stage.WORKLOADS}
    return [source for source in sources.values() if source.settings.wait and not source.is_network]


def _guarded_by(source: Source, placement: Placement, ownership: Ownership) -> dict[Identity, Manifest]:
    if placement.identity.kind == RELEASE:
        objects = ownership.objects_of(placement.identity)
    else:
        objects = {placement.identity: ownership.claims[placement.identity].manifest}
    # The core group is left out, so that no Secret is sent.
    return {each: objects[each] for each in objects if each.group and webhooks.guards(source.objects, each)}
