"""Repairing a node that was off for so long that its kubelet cannot reach the API any more.

A node that runs renews its client certificate, and its load balancer follows the control planes. So the state only
knows a date before which the certificate cannot have expired, and some control planes that the load balancer knows.
A run visits a node once that date has passed or those are all gone, repairs what is really broken, and saves both anew.
"""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from . import ssh
from .bundles import script
from .history import Report
from .shell import assignments, compressed
from .steps import Plan

STEP = "kubelet-renewal"


@dataclass(frozen=True)
class KubeletRenewal:
    plan: Plan
    now: datetime.datetime
    #: Whether `reconcile` was incremented, which looks at every node.
    reconciles: bool = False

    @cached_property
    def due(self) -> list[str]:
        reachable = self.plan.membership.reachable
        return [name for name in reachable if self.reconciles or self._may_be_cut_off(name)]

    def stdin(self, keys: Mapping[str, ssh.Keys]) -> str:
        """`keys` has the host keys on the way to each node that is due, and to the first control plane."""
        plan, history = self.plan, self.plan.history
        joined = plan.membership.members
        known = (f"expires.{name}={history.incarnation(name)} {self._last_seen(name)}" for name in joined)
        variables = assignments(
            {
                "nodes": self.due,
                "generations": [history.incarnation(name) for name in self.due],
                "sessions": [self._session(name, keys) for name in self.due],
                "first_session": self._session(plan.config.first, keys),
                "known": "\n".join(known),
                "nonce": plan.nonce,
                "log_in": script("local/ssh.sh"),
            }
        )
        # The sessions differ in little, and the state keeps them until the next visit.
        return compressed(variables + script("local/renew-kubelets.sh"))

    def warnings(self, report: Report) -> Iterator[str]:
        for name in self.due:
            if cause := report.get(f"failed.{name}"):
                remedy = "Each `up` tries again until the node is back, or is marked offline."
                yield f"{name} may have been off too long to reach the API, and was not repaired: {cause} {remedy}"
        if late := report.get("late"):
            yield f"These nodes were repaired, and are not Ready yet: {', '.join(late.split())}."

    def _may_be_cut_off(self, name: str) -> bool:
        expires, *balances_to = self._last_seen(name).split()
        if int(expires) <= self.now.timestamp():
            return True
        return bool(self._control_plane_ips) and set(balances_to).isdisjoint(self._control_plane_ips)

    def _last_seen(self, name: str) -> str:
        """The date, in seconds since 1970 or 0 if no step has reported it, and then the control planes' addresses."""
        history = self.plan.history
        generation, _, seen = history[STEP].report.get(f"expires.{name}", "").partition(" ")
        if generation == history.incarnation(name):
            return seen
        joined = history.members[name]
        return f"{joined.get('kubeletExpires', 0)} {joined.get('balancesTo', '')}"

    @cached_property
    def _control_plane_ips(self) -> list[str]:
        """Of those that have joined and stay. Empty if nodes have no load balancer of their own."""
        config, membership = self.plan.config, self.plan.membership
        if config.api_endpoint.mode != "local":
            return []
        return [config.nodes[name].cluster_ip for name in membership.members if membership.is_control_plane(name)]

    def _session(self, name: str, keys: Mapping[str, ssh.Keys]) -> str:
        plan = self.plan
        seconds = plan.config.timeouts.kubeadm
        step_input = plan.installed(name, STEP, kubeadm_seconds=seconds, balance_to=self._control_plane_ips)
        return ssh.login_for_step(plan, name, STEP, keys[name]) + assignments({"step_input": step_input})
