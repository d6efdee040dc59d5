"""Changing members: control planes one at a time, workers in batches. The limits on disruption are these edges."""

import functools
from typing import cast

import pulumi

from ..plan import ssh
from ..plan.history import Report, parse_report
from ..plan.roll_steps import RollSteps
from .commands import After, Commands
from .node import Node

_PER_NODE = ("check-files", "etcd-quota", "etcd-floor", "drain", "roll", "reboot", "await-reboot", "uncordon")


class Rollout(pulumi.ComponentResource):
    """A step is made when it first has work, and from then on is kept for its report.

    They are not children of the Nodes, since depending on a Node must not mean waiting for its roll.
    """

    def __init__(self, steps: RollSteps, nodes: dict[str, Node], first: Node, parent: pulumi.Resource) -> None:
        plan = steps.plan
        super().__init__("slipway:index:Rollout", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._steps, self._roll, self._nodes, self._first = steps, steps.roll, nodes, first
        self._commands = Commands(self, plan.cluster)
        #: What each node that is rolled reports.
        self.reports: dict[str, pulumi.Output[Report]] = {}
        for line in steps.summary():
            pulumi.log.info(line)

    def begin(self, after: After) -> After:
        """What must come before any step that writes to the cluster, since etcd may be at its quota."""
        steps, on_host = self._steps, self._commands.on_host
        checks = [
            on_host(f"{name}/check-files", self._nodes[name].login, steps.check_files(name), after)
            for name in steps.checked_ahead
        ]
        attempt = self._roll.attempt(steps.plan.nonce)
        last: pulumi.Resource = self._commands.record("roll-attempt", attempt, [*after, *checks])
        for name in steps.with_new_etcd_settings:
            last = on_host(f"{name}/etcd-quota", self._nodes[name].login, steps.etcd_quota(name), [last])
        return [last]

    def control_planes(self, after: After) -> After:
        """Returns what must end before the cluster has its new settings. So does `workers`."""
        steps, roll, on_host = self._steps, self._roll, self._commands.on_host
        if "roll-attempt" not in self._commands.made:
            after = self.begin(after)
        if any(map(roll.is_drained, roll.due)):
            after = [on_host("roll-check", self._first.login, steps.check(), [self._first, *after])]
        for name in roll.below_etcd_floor:
            after = [on_host(f"{name}/etcd-floor", self._nodes[name].login, steps.etcd_floor(name), after)]
        for name in roll.control_planes:
            after = [self._change(name, after)]
        if roll.configures:
            after = [on_host("configure", self._first.login, steps.configure(), [self._first, *after])]
        return after

    def workers(self, after: After) -> After:
        for number, batch in enumerate(self._roll.batches, 1):
            # A drain moves CoreDNS away by itself.
            if len(batch) > 1 and not all(map(self._roll.is_drained, batch)):
                after = self._change_sparing_dns(number, batch, after)
            else:
                after = [self._change(name, after) for name in batch]
            if len(batch) > 1:
                # Or each node of the next batch would need an edge to each of this one.
                after = [self._commands.record(f"batch-{number}", "", after)]
        self._keep_earlier_steps()
        self.register_outputs({})
        return after

    def _change_sparing_dns(self, number: int, batch: list[str], after: After) -> After:
        """If the batch has every CoreDNS pod, the others wait for one node. Only the live cluster can tell which."""
        stdin = self._steps.dns_check(batch)
        check = self._commands.on_host(f"batch-{number}-dns", self._first.login, stdin, [self._first, *after])
        ends: dict[str, pulumi.Resource] = {}

        def predecessor(name: str, stdout: str) -> pulumi.Resource:
            first = parse_report(stdout).get("first", "")
            return check if first == name else ends.get(first, check)

        for name in batch:
            # Pulumi takes an Output for a dependency. It is resolved only after this loop has ended.
            waits_for = cast(pulumi.Resource, check.stdout.apply(functools.partial(predecessor, name)))
            ends[name] = self._change(name, [check, waits_for])
        return list(ends.values())

    def _change(self, name: str, after: After) -> pulumi.Resource:
        steps, on_host, first, node = self._steps, self._commands.on_host, self._first, self._nodes[name]
        is_drained = self._roll.is_drained(name)
        if is_drained:
            after = [on_host(f"{name}/drain", first.login, steps.drain(name), [first, *after])]
        rolled = on_host(f"{name}/roll", node.login, steps.change(name), [first, *after])
        self.reports[name] = rolled.stdout.apply(parse_report)
        self.reports[name].apply(functools.partial(self._warn_of_kept_edits, name))
        if not is_drained:
            return rolled
        last: pulumi.Resource = rolled
        stdin: pulumi.Input[str] = steps.uncordon(name, {})
        if self._roll.reboots(name):
            reboot = on_host(f"{name}/reboot", node.login, steps.reboot(name), [rolled]).stdout.apply(parse_report)
            waiting = pulumi.Output.all(node.login.keys, reboot).apply(
                lambda it: ssh.await_reboot(steps.plan, name, *it)
            )
            last = self._commands.here(f"{name}/await-reboot", waiting)
            stdin = reboot.apply(lambda report: steps.uncordon(name, report))
        return on_host(f"{name}/uncordon", first.login, stdin, [last])

    def _warn_of_kept_edits(self, name: str, report: Report) -> None:
        if copies := report.get("keptEdits"):
            pulumi.log.warn(f"Files on {name} that had been changed by hand were written over. Copies: {copies}")

    def _keep_earlier_steps(self) -> None:
        plan = self._steps.plan
        batches = [name for name in plan.history.steps if name.startswith("batch-") and "/" not in name]
        of_nodes = (
            f"{name}/{step}" for name in plan.config.nodes if name not in plan.config.lost for step in _PER_NODE
        )
        self._commands.keep(plan.history, "roll-check", "configure", *batches, *of_nodes)
