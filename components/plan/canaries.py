"""What `rollout.only` must not hold back."""

from collections.abc import Iterator

from ..config import Problem
from .plan import Plan
from .settings import VERSION
from .wording import listed

_KEY = ("rollout", "only")


def refusals(plan: Plan) -> Iterator[Problem]:
    membership, update = plan.membership, plan.update
    cordoned = [name for name in update.held if update.is_in_progress(name)]
    if cordoned:
        yield Problem(_KEY, f"leaves out {listed(cordoned)}, whose update has begun and not ended. Add it.")
    behind = membership.api_servers(update.held)
    if not behind:
        return
    remedy = f"Add {listed(behind)}."
    older = [name for name in behind if VERSION in update.changes(name)]
    workers = membership.workers(update.nodes)
    if older and workers:
        text = f"would upgrade {listed(workers)} before every control plane, and no kubelet may be newer than those."
        yield Problem(_KEY, f"{text} Add {listed(older)}.")
    elif membership.joining and update.defers_configuring:
        text = f"holds back settings that {listed(membership.joining)} would need from the cluster to join."
        yield Problem(_KEY, f"{text} {remedy}")
    elif plan.key_rotation.is_pending:
        yield Problem(_KEY, f"leaves out a control plane, and a change of the encryption needs all. {remedy}")
