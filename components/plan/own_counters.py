"""`reboot` and `reconcile` of one node or pool.

The state keeps the last value of each, so that one can be removed and set again. An increment becomes a request, which
is named by its run and lasts until the node has honoured it.
"""

from collections.abc import Mapping

from ..state.operation import OwnCounters
from .membership import Membership


def own_counters(membership: Membership, last: Mapping[str, OwnCounters], run_id: str) -> dict[str, OwnCounters]:
    """Returns what to save, by node. A node that has never had a counter is left out."""
    joined, found = set(membership.joined), {}
    for name, node in sorted(membership.config.nodes.items()):
        seen, reboot_run, reconcile_run = last.get(name, OwnCounters()), "", ""
        if name in joined:
            reconcile_run = run_id if node.reconcile > seen.reconcile else seen.reconcile_run
            # Putting `reboot` back withdraws the request.
            if node.reboot >= seen.reboot:
                reboot_run = run_id if node.reboot > seen.reboot else seen.reboot_run
        if node.reboot or node.reconcile or reconcile_run:
            found[name] = OwnCounters(
                reboot=node.reboot, reboot_run=reboot_run, reconcile=node.reconcile, reconcile_run=reconcile_run
            )
    return found
