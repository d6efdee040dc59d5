"""The cluster: every step, in order. Pulumi runs side by side whatever these edges leave free."""

import datetime
import itertools
import secrets
from collections.abc import Mapping

import pulumi

from .. import catalog
from ..config import ClusterConfig, ConfigError, rules
from ..config.stack_file import StackFile
from ..objects import guards as object_guards
from ..objects.ownership import Ownership
from ..objects.sources import read_sources
from ..plan import endpoint, eviction, guards, preflight, restore, security, settings, ssh
from ..plan.attempts import Attempts
from ..plan.encryption import Rotation
from ..plan.history import History, digest, parse_report
from ..plan.kubelet_renewal import KubeletRenewal
from ..plan.roll import Roll
from ..plan.roll_steps import RollSteps
from ..plan.steps import Plan
from ..plan.upkeep import Upkeep
from .addons import Addons, apply_edits_first
from .attempts import AttemptRecord
from .bootstrap import Bootstrap
from .commands import After, Commands
from .encryption import Encryption
from .login import key_of, pin_host_key
from .node import AbsentNode, Machine, Node
from .outputs import veiled
from .roll import Rollout
from .sdk import delete_nothing_unless_done, keep_outputs_on_failure, require_engine, without_stack_traces

_PROTECTION = "Set slipway:protect to false to destroy this."


class Cluster(pulumi.ComponentResource):
    kubeconfig: pulumi.Output[str]
    api_endpoint: pulumi.Output[str]
    kubernetes_version: pulumi.Output[str]
    #: By name: `role`, `address` and `ip`.
    nodes: dict[str, dict[str, pulumi.Input[str]]]

    def __init__(
        self,
        name: str,
        stack: StackFile,
        history: History,
        machines: Mapping[str, Machine],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        require_engine()
        now = datetime.datetime.now(datetime.UTC)
        config, nonce = security.as_founded(stack.config, history), secrets.token_hex(8)
        backup = restore.backup_to_restore(config, history)
        plan = Plan(config, history, pulumi.get_project(), pulumi.get_stack(), name, nonce, backup, stack.secrets)
        self._plan, self._roll, self._upkeep = plan, Roll(plan.membership, plan.proxy_changes), Upkeep(plan, now)
        self._rotation = Rotation(plan, self._roll)
        if refusals := list(guards.refusals(self._roll)) or list(self._rotation.refusals()):
            raise ConfigError(refusals)
        ownership = Ownership(read_sources(config, history), history)
        if refusals := object_guards.refusals(ownership):
            raise ConfigError(refusals)
        for warning in (*rules.warnings(config, now.date()), *guards.warnings(plan.membership)):
            pulumi.log.warn(str(warning))
        for line in (*eviction.summary(plan), *self._rotation.summary()):
            pulumi.log.info(line)
        keep_outputs_on_failure()
        super().__init__("slipway:index:Cluster", name, None, opts)
        self._commands = Commands(self, name)
        with without_stack_traces():
            self._lifecycle(config, machines, ownership)

    def _lifecycle(self, config: ClusterConfig, machines: Mapping[str, Machine], ownership: Ownership) -> None:
        plan = self._plan
        identity = self._commands.record("identity", plan.state_id)
        protection_id = self._commands.record("protection-id", plan.protection.record(), protect=config.protect)
        if not config.protect:
            # It waits for nothing, so one `up` lifts the protection whatever else fails.
            self._commands.record("protection", _PROTECTION, protect=False)

        # Look at every host before any is changed.
        nodes = self._make_contact(machines)
        away = sorted(config.nodes.keys() - nodes.keys())
        absent = [AbsentNode(plan, name, machines.get(name, Machine()), identity, self) for name in away]
        checked = self._judge_preflights(nodes)
        self._attempts = AttemptRecord(Attempts(plan, self._upkeep), self._commands, after=[checked])
        for node in nodes.values():
            node.prepare(identity, checked, self._attempts, after=[protection_id])

        # Found the cluster; or mend it, and change its control planes.
        first = nodes[config.first]
        mended = self._found_or_mend(nodes, first)
        bootstrap = Bootstrap(plan, first, self)
        rollout = Rollout(RollSteps(plan, self._roll, bool(ownership.network_workloads)), nodes, first, self)
        staged = [node.preparation for node in nodes.values() if plan.history.cluster]
        encryption = Encryption(self._rotation, nodes, self._commands)
        renewal = KubeletRenewal(plan, self._upkeep.now, self._roll.reconciles)
        evicted = bootstrap.evict_dead(after=bootstrap.renew_kubelets(renewal, nodes, after=[*staged, mended]))
        edited = apply_edits_first(plan, ownership, first, self._commands, after=rollout.begin(after=evicted))
        has_keys = encryption.before_the_roll(after=edited)
        configured = encryption.after_the_roll(rollout.control_planes(after=has_keys))
        bootstrap.fetch_kubeconfig(self._upkeep.renews_kubeconfig, after=configured)

        joined = self._join(nodes, bootstrap, ownership.network_images, after=configured)
        members = bootstrap.settle_members(self._attempts, after=[*configured, *joined])
        addons = Addons(plan, ownership, first, bootstrap, identity, self)
        network = addons.apply_early(control_planes=[nodes[n].kubeadm for n in config.control_planes if n in nodes])
        # With no worker to roll, the waits that follow run beside `members`.
        usable = rollout.workers(after=[*([members] if self._roll.batches else [*configured, *joined]), *network])
        rolls = self._roll.attempt(plan.nonce)
        signed = bootstrap.sign_kubelets(rolls, after=usable)
        if workloads := addons.network_generations():
            changes: list[pulumi.Input[str]] = [
                *workloads.values(),
                *(node.teardown.id for node in nodes.values()),
                rolls,
            ]
            usable = [bootstrap.await_ready(list(workloads), changes, after=usable)]

        # Those that leave are drained once those that replace them are Ready.
        self._end = addons.apply_the_rest(after=bootstrap.evict_leaving(after=[members, *usable, *signed]))
        bootstrap.await_restored_workloads(after=[self._end])
        last = self._end
        if config.protect:
            # Every step, those kept from earlier runs too: `destroy` starts at once on any that this does not follow.
            guarded = [self._end, bootstrap, rollout, *nodes.values(), *absent, *self._commands.made.values()]
            last = self._commands.record("protection", _PROTECTION, guarded, protect=True)
        if plan.history.cluster:
            delete_nothing_unless_done(last)
        self._export(bootstrap, rollout)

    def _make_contact(self, machines: Mapping[str, Machine]) -> dict[str, Node]:
        plan, of = self._plan, {name: machines.get(name, Machine()) for name in self._plan.config.online}
        after = of[plan.config.first].after
        bastion_key = None
        if plan.config.ssh.bastion:
            bastion_key = key_of(pin_host_key(plan, ssh.BASTION, self._commands, None, after))
        return {name: Node(plan, name, machine, bastion_key, self) for name, machine in of.items()}

    def _judge_preflights(self, nodes: dict[str, Node]) -> pulumi.Resource:
        def verdict(stdouts: list[str]) -> str:
            facts = dict(zip(nodes, map(parse_report, stdouts), strict=True))
            for warning in preflight.warnings(self._plan, facts):
                pulumi.log.warn(str(warning))
            return "\n".join([digest(stdouts), *map(str, preflight.judge(self._plan, facts)), ""])

        for node in nodes.values():
            node.look(nodes)
        # The first line makes it run whenever a preflight has; any further line is a problem.
        stdin = pulumi.Output.all(*(node.preflight.stdout for node in nodes.values())).apply(verdict)
        return self._commands.here("preflight", stdin, run="read -r _; ! grep . >&2")

    def _found_or_mend(self, nodes: dict[str, Node], first: Node) -> pulumi.Resource:
        """Certificates are renewed on one control plane at a time, and before anything needs the API."""
        membership = self._plan.membership
        if first.name in membership.members:
            first.stay(after=[])
        else:
            first.init()
        last = first.keep_up(self._upkeep, self._attempts)
        for name in filter(membership.is_control_plane, membership.reachable[1:]):
            nodes[name].stay(after=[first])
            last = nodes[name].keep_up(self._upkeep, self._attempts, after=[last])
        return last

    def _join(self, nodes: dict[str, Node], bootstrap: Bootstrap, images: list[str], after: After) -> After:
        """Control planes one at a time, since etcd takes one learner; workers beside them."""
        first, joiners = nodes[self._plan.config.first], [nodes[name] for name in self._plan.joiners]
        if not joiners and "credentials" not in self._plan.history.steps:
            self._keep_workers(nodes, after=[first])
            return []
        credentials = bootstrap.mint_credentials(after=[*after, *(node.preparation for node in joiners)])
        self._keep_workers(nodes, after=[first, credentials])
        previous = first
        for node in joiners:
            if self._plan.config.nodes[node.name].is_control_plane:
                node.join(bootstrap.minted, images, after=[first, previous.kubeadm])
                node.keep_up(self._upkeep, self._attempts)
                previous = node
            else:
                node.join(bootstrap.minted, images, after=[first])
        return [node.kubeadm for node in joiners]

    def _keep_workers(self, nodes: dict[str, Node], after: After) -> None:
        """With the edges that they joined with: Pulumi writes the whole state for each resource whose edges change."""
        membership = self._plan.membership
        for name in itertools.filterfalse(membership.is_control_plane, membership.reachable):
            nodes[name].stay(after=[nodes[name].teardown, *after])

    def _export(self, bootstrap: Bootstrap, rollout: Rollout) -> None:
        config = self._plan.config
        self.kubeconfig = bootstrap.kubeconfig
        self.api_endpoint = pulumi.Output.from_input(veiled(endpoint.url(config)))
        # The oldest that a node runs, so that it moves only when an upgrade has ended.
        members = self._plan.membership.members
        reports = [rollout.reports.get(name, self._roll.applied(name)) for name in members]
        versions = [report[settings.VERSION] for report in reports or [bootstrap.founding_report]]
        self.kubernetes_version = pulumi.Output.all(*versions).apply(lambda known: min(known, key=catalog.numbers))
        self.nodes = {
            name: veiled({"role": node.role, "address": node.address, "ip": node.cluster_ip})
            for name, node in sorted(config.nodes.items())
            if name not in config.lost
        }
        self.register_outputs({"apiEndpoint": self.api_endpoint, "kubernetesVersion": self.kubernetes_version})
