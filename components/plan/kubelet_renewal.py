"""Which nodes may have been off for so long that their kubelets cannot reach the API any more.

A node that runs renews its client certificate, and its load balancer follows the control planes. So the state only
knows a date before which the certificate cannot have expired, and some control planes that the load balancer knows.
A run visits a node once that date has passed or those are all gone, repairs what is really broken, and saves both anew.
"""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..state.reports import KubeletRenewalReport
from .membership import Membership


class LastSeen(NamedTuple):
    #: In seconds since 1970. It is 0 if no step has reported it.
    expires: int
    balances_to: list[str]


@dataclass(frozen=True)
class KubeletRenewal:
    membership: Membership
    now: datetime.datetime
    #: Whether `reconcile` was incremented, which visits every node.
    reconciles: bool = False

    @cached_property
    def nodes(self) -> list[str]:
        """The nodes that this run visits."""
        names = self.membership.kubernetes_nodes(self.membership.reachable)
        return [name for name in names if self.reconciles or self._may_be_cut_off(name)]

    def last_seen(self, name: str) -> LastSeen:
        state = self.membership.state
        seen = self._last_visit.seen.get(name)
        if seen and seen[0] == state.node(name).generation:
            return LastSeen(int(seen[1]), seen[2:])
        return LastSeen(state.joined[name].kubelet_expires, state.joined[name].balances_to)

    @cached_property
    def api_server_ips(self) -> list[str]:
        """Those of the control planes that have joined and stay. It is empty if nodes have no load balancer."""
        config = self.membership.config
        if config.api_endpoint.mode != "local":
            return []
        return [config.nodes[name].cluster_ip for name in self.membership.api_servers(self.membership.joined)]

    def warnings(self, report: KubeletRenewalReport) -> Iterator[str]:
        remedy = "Each `up` tries again until the node is back, or is marked offline."
        for name, cause in sorted(report.failed.items()):
            yield f"{name} may have been off too long to reach the API, and was not repaired: {cause} {remedy}"
        if report.late:
            yield f"These nodes were repaired, and are not Ready yet: {', '.join(report.late)}."

    def _may_be_cut_off(self, name: str) -> bool:
        seen = self.last_seen(name)
        if seen.expires <= self.now.timestamp():
            return True
        return bool(self.api_server_ips) and set(seen.balances_to).isdisjoint(self.api_server_ips)

    @cached_property
    def _last_visit(self) -> KubeletRenewalReport:
        return self.membership.state.report(KubeletRenewalReport) or KubeletRenewalReport()
