"""The objects' part of the plan: each addon that is handed over, and each deletion of an object that holds data."""

from collections.abc import Iterator

from ..config.problems import dotted
from .identity import RELEASE
from .ownership import Ownership

_HOLD_DATA = ("Secret", "ConfigMap", RELEASE)


def handovers_of(ownership: Ownership) -> Iterator[str]:
    for source in ownership.handed_over:
        ours = [each for each, claim in sorted(ownership.claims.items()) if claim.source is source]
        workloads = [str(each) for each in ours if each.kind in ("DaemonSet.apps", "Deployment.apps")]
        yield f"To manage {dotted(source.key)} from now on. Restarts {', '.join(workloads) or 'no pod'}."


def deletions_of(ownership: Ownership) -> Iterator[str]:
    deleted = ownership.deleted
    guarded = [str(each) for each in deleted if each.may_own_data]
    if guarded:
        yield f"To delete, unless a volume would go with them: {', '.join(guarded)}."
    with_data = [str(each) for each in deleted if each.kind in _HOLD_DATA]
    if with_data:
        yield f"To delete, with what they hold: {', '.join(with_data)}."
    others = len(deleted) - len(guarded) - len(with_data)
    if others:
        yield f"To delete {others} {'object' if others == 1 else 'objects'} with no data."
