"""What a file or object-store backend costs a large cluster."""

import pulumi

from ..plan import Plan

#: Pulumi gives this name to the organization of every backend but Pulumi Cloud.
_SELF_MANAGED = "organization"
_MANY_NODES = 100


def warn_of_a_costly_run(plan: Plan) -> None:
    """The engine saves the whole state at each step, and keeps in memory each secret that it encrypts for that."""
    nodes = len(plan.membership.unjoined) + len(plan.update.nodes)
    if nodes > _MANY_NODES and pulumi.get_organization() == _SELF_MANAGED:
        pulumi.log.warn(
            f"This run adds or updates {nodes} nodes. With this backend, that is slow and takes gigabytes of memory. "
            'See "Choose a backend" in docs/operations.md.'
        )
