"""The cluster: every step, in order. Pulumi runs side by side whatever these edges leave free."""

import datetime
import secrets

import pulumi

from ..addons import guards as object_guards
from ..addons.ownership import Ownership
from ..addons.sources import read_sources
from ..config import ClusterConfig, ConfigError, rules
from ..plan import guards, kubeconfig, preflight
from ..plan.history import parse_report
from ..plan.steps import Plan, digest
from .addons import Addons
from .bootstrap import Bootstrap
from .commands import Commands, Credentials
from .node import Node
from .state import read_history


class Cluster(pulumi.ComponentResource):
    kubeconfig: pulumi.Output[str]
    api_endpoint: str
    kubernetes_version: pulumi.Output[str]
    nodes: dict[str, dict[str, str]]

    def __init__(
        self, name: str, config: ClusterConfig, credentials: Credentials, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        history = read_history(name)
        if refusals := list(guards.refusals(config, history)):
            raise ConfigError(refusals)
        ownership = Ownership(read_sources(config, history), history)
        if refusals := object_guards.refusals(ownership):
            raise ConfigError(refusals)
        for warning in rules.warnings(config, datetime.date.today()):
            pulumi.log.warn(str(warning))
        super().__init__("slipway:index:Cluster", name, None, opts)
        self._plan = Plan(config, history, pulumi.get_project(), pulumi.get_stack(), name, secrets.token_hex(8))
        self._commands = Commands(self, name)
        self._export(self._lifecycle(config, credentials, ownership))

    def _lifecycle(self, config: ClusterConfig, credentials: Credentials, ownership: Ownership) -> Bootstrap:
        plan = self._plan
        identity = self._commands.record("identity", plan.state_id)

        # Look at every host before any is changed.
        nodes = {name: Node(plan, name, credentials, self) for name in sorted(config.nodes)}
        checked = self._judge_preflights(nodes)

        for node in nodes.values():
            node.prepare(after=[identity, checked])
        first = nodes[config.first]
        first.init()
        bootstrap = Bootstrap(plan, first, self)

        self._join(nodes, first, bootstrap)
        members = bootstrap.settle_members(after=[node.kubeadm for node in nodes.values()])

        addons = Addons(plan, ownership, first, bootstrap, identity, self)
        network = addons.apply_early(control_planes=[nodes[name].kubeadm for name in config.control_planes])
        usable = members
        if workloads := addons.network_workloads():
            changes = [*workloads.values(), *(node.teardown.id for node in nodes.values())]
            usable = bootstrap.await_ready(list(workloads), changes, after=[members, *network])
        everything = addons.apply_the_rest(after=[usable])

        if config.protect:
            self._commands.record(
                "protection", "Set slipway:protect to false to destroy this.", [everything], protect=True
            )
        return bootstrap

    def _judge_preflights(self, nodes: dict[str, Node]) -> pulumi.Resource:
        def verdict(stdouts: list[str]) -> str:
            facts = dict(zip(nodes, map(parse_report, stdouts), strict=True))
            return "\n".join([digest(stdouts), *map(str, preflight.judge(self._plan, facts)), ""])

        # The first line makes it run whenever a preflight has; any further line is a problem.
        stdin = pulumi.Output.all(*(node.preflight.stdout for node in nodes.values())).apply(verdict)
        return self._commands.here("preflight", stdin, run="read -r _; ! grep . >&2")

    def _join(self, nodes: dict[str, Node], first: Node, bootstrap: Bootstrap) -> None:
        """Control planes one at a time, since etcd takes one learner; workers beside them."""
        others = [node for node in nodes.values() if node is not first]
        if not others:
            return
        credentials = bootstrap.mint_credentials(after=[nodes[name].preparation for name in self._plan.joiners])
        previous = first
        for node in others:
            if self._plan.config.nodes[node.name].is_control_plane:
                node.join(credentials, after=[first, previous.kubeadm])
                previous = node
            else:
                node.join(credentials, after=[first])

    def _export(self, bootstrap: Bootstrap) -> None:
        config = self._plan.config
        self.kubeconfig = bootstrap.kubeconfig
        self.api_endpoint = kubeconfig.api_endpoint(config)
        self.kubernetes_version = bootstrap.founding_report["kubernetesVersion"]
        self.nodes = {
            name: {"role": node.role, "address": node.address, "ip": node.cluster_ip}
            for name, node in sorted(config.nodes.items())
        }
        self.register_outputs({"apiEndpoint": self.api_endpoint, "kubernetesVersion": self.kubernetes_version})
