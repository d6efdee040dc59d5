"""The inventory that this run saves: which source has which objects, and at which version.

There are two records. `inventory-attempt` is saved before any object changes, and `inventory` after all have. While
they differ, a run is in progress, and the cluster may hold what either of them lists.
"""

from collections import defaultdict

from ..config.addons import Addon
from ..config.problems import dotted
from ..digest import digest
from ..state.objects import InventoryAttempt, SourceRecord, SourceRecords, inventory_text
from . import releases, versions
from .identity import deletes_its_claims
from .ownership import Ownership, helm_keeps


def wanted_records(ownership: Ownership) -> SourceRecords:
    records: SourceRecords = defaultdict(SourceRecord)
    for identity, claim in sorted(ownership.claims.items()):
        records[dotted(claim.source.key)].objects.append(identity.text)
    for identity, claim in sorted(ownership.in_releases.items()):
        record = records[dotted(claim.source.key)]
        if helm_keeps(claim.manifest):
            record.helm_keeps.append(identity.text)
        else:
            record.helm_deletes.append(identity.text)
        if deletes_its_claims(claim.manifest):
            record.deletes_claims.append(identity.text)
    for key, identities in ownership.unmanaged.items():
        records[key] = SourceRecord(unmanaged=[identity.text for identity in identities])
    for source in ownership.sources:
        key = dotted(source.key)
        # An addon with no objects was never Slipway's, so its version is not known.
        if isinstance(source.settings, Addon) and key in records and records[key].all_objects:
            records[key].version = source.settings.resolved_version
            records[key].checksums = versions.checksums_of(source.settings)
    return dict(records)


def attempt(ownership: Ownership, reconcile: int) -> InventoryAttempt:
    state = ownership.state
    wanted = wanted_records(ownership)
    target = digest([inventory_text(wanted)])
    if state.inventory_attempt and state.inventory_attempt.target == target:
        # The record stays as it is, so that a run with no edit changes nothing.
        records = state.inventory_attempt.records
    else:
        records = _joined(state.records, wanted)
    first_seen_reconcile = reconcile if state.is_first_seen_reconcile(reconcile) else None
    return InventoryAttempt(target, records, first_seen_reconcile, releases.first_seen_charts(ownership))


def _joined(saved: SourceRecords, wanted: SourceRecords) -> SourceRecords:
    managed = {text for record in wanted.values() for text in record.objects}
    joined = {}
    for key in saved.keys() | wanted.keys():
        old = saved.get(key, SourceRecord())
        new = wanted.get(key, SourceRecord())
        unmanaged = new.unmanaged
        if old.unmanaged is not None:
            unmanaged = sorted({*old.unmanaged, *(new.unmanaged or ())} - managed)
        versioned = new if new.version else old
        joined[key] = SourceRecord(
            objects=_union(old.objects, new.objects),
            helm_deletes=_union(old.helm_deletes, new.helm_deletes),
            helm_keeps=_union(old.helm_keeps, new.helm_keeps),
            deletes_claims=_union(old.deletes_claims, new.deletes_claims),
            unmanaged=unmanaged,
            version=versioned.version,
            checksums=versioned.checksums,
        )
    return joined


def _union(old: list[str], new: list[str]) -> list[str]:
    return sorted({*old, *new}) if old else new
