"""Changing members: control planes one at a time, workers in batches. The limits on disruption are these edges."""

import pulumi

from ..plan import ssh
from ..plan.history import Report, parse_report
from ..plan.roll_steps import RollSteps
from .commands import After, Commands
from .node import Node

_PER_NODE = ("etcd-floor", "drain", "roll", "reboot", "await-reboot", "uncordon")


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
        return [self._commands.record("roll-attempt", self._roll.attempt(self._steps.plan.nonce), after)]

    def control_planes(self, after: After) -> After:
        """Returns what must end before the cluster has its new settings. So does `workers`."""
        steps, roll, on_host = self._steps, self._roll, self._commands.on_host
        [last] = after if "roll-attempt" in self._commands.made else self.begin(after)
        if any(map(roll.is_drained, roll.due)):
            last = on_host("roll-check", self._first.login, steps.check(), [self._first, last])
        for name in roll.below_etcd_floor:
            last = on_host(f"{name}/etcd-floor", self._nodes[name].login, steps.etcd_floor(name), [last])
        for name in roll.control_planes:
            last = self._change(name, [last])
        if roll.configures:
            last = on_host("configure", self._first.login, steps.configure(), [self._first, last])
        return [last]

    def workers(self, after: After) -> After:
        for number, batch in enumerate(self._roll.batches, 1):
            after = [self._change(name, after) for name in batch]
            if len(batch) > 1:
                # Or each node of the next batch would need an edge to each of this one.
                after = [self._commands.record(f"batch-{number}", "", after)]
        self._keep_earlier_steps()
        self.register_outputs({})
        return after

    def _change(self, name: str, after: After) -> pulumi.Resource:
        steps, on_host, first, node = self._steps, self._commands.on_host, self._first, self._nodes[name]
        is_drained = self._roll.is_drained(name)
        if is_drained:
            after = [on_host(f"{name}/drain", first.login, steps.drain(name), [first, *after])]
        rolled = on_host(f"{name}/roll", node.login, steps.change(name), [first, *after])
        self.reports[name] = rolled.stdout.apply(parse_report)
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

    def _keep_earlier_steps(self) -> None:
        plan = self._steps.plan
        batches = [name for name in plan.history.steps if name.startswith("batch-") and "/" not in name]
        of_nodes = (
            f"{name}/{step}" for name in plan.config.nodes if name not in plan.config.lost for step in _PER_NODE
        )
        self._commands.keep(plan.history, "roll-check", "configure", *batches, *of_nodes)
