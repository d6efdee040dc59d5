"""One host. Its steps are added in stages, since those of all nodes meet at barriers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi_command import remote

from ..plan import hosts, joining, reset, settings, ssh
from ..plan.history import Report, parse_report
from ..plan.shell import compressed
from ..plan.steps import Plan
from ..plan.upkeep import Upkeep
from . import shelf
from .attempts import AttemptRecord
from .commands import REFUSE_REPLACEMENT, After, Commands
from .login import key_of, log_in, pin_host_key

_TYPE = "slipway:index:Node"
_STEPS = ("host-key", "preflight", "scripts", "secrets", "prepare", "kubeadm", "upkeep")


@dataclass(frozen=True)
class Machine:
    """What the program around a cluster knows of a host."""

    after: After = ()
    #: The resource that is the host. When that is deleted too, there is nothing to reset.
    resource: pulumi.Resource | None = None

    def teardown_options(self, after: After) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(depends_on=list(after), deleted_with=self.resource)

    def check_options(self, teardown: pulumi.Resource, identity: pulumi.Resource) -> pulumi.ResourceOptions:
        """A teardown cannot tell why it is deleted, and the engine can. It deletes the check first, in a replacement
        too, and skips the check only when the machine or the whole cluster goes.
        """
        return pulumi.ResourceOptions(
            depends_on=[teardown], replace_with=[teardown], deleted_with=self.resource or identity
        )


class AbsentNode(pulumi.ComponentResource):
    """One that no step may connect to. An offline one keeps its steps; a lost one keeps only those that are deleted."""

    def __init__(
        self, plan: Plan, name: str, machine: Machine, identity: pulumi.Resource, parent: pulumi.Resource
    ) -> None:
        super().__init__(_TYPE, f"{plan.cluster}/{name}", None, pulumi.ResourceOptions(parent=parent))
        commands = Commands(self, f"{plan.cluster}/{name}")
        is_offline = plan.config.nodes[name].offline
        if is_offline:
            commands.keep(plan.history, *_STEPS)
        if f"{name}/teardown" in plan.history.steps:
            # These wait for no host, so that they lose their `delete` whatever else fails.
            is_armed = is_offline and not plan.config.adopt
            teardown = commands.keep_on_delete("teardown", machine.teardown_options([]), is_armed=is_armed)
            if f"{name}/removal-check" in plan.history.steps:
                commands.keep_on_delete("removal-check", machine.check_options(teardown, identity), is_armed=is_armed)
        self.register_outputs({})


class Node(pulumi.ComponentResource):
    preflight: remote.Command
    teardown: remote.Command
    preparation: remote.Command
    #: The init or the join. It has one name, so that a node's resources do not depend on its place in the cluster.
    kubeadm: remote.Command

    def __init__(
        self, plan: Plan, name: str, machine: Machine, bastion_key: pulumi.Output[str] | None, parent: pulumi.Resource
    ) -> None:
        super().__init__(_TYPE, f"{plan.cluster}/{name}", None, pulumi.ResourceOptions(parent=parent))
        self.name, self._plan, self._commands = name, plan, Commands(self, f"{plan.cluster}/{name}")
        self._is_member, self._machine = name not in plan.pending, machine
        self.contact = pin_host_key(plan, name, self._commands, bastion_key, machine.after)
        self.login = log_in(plan, name, key_of(self.contact), bastion_key)

    def look(self, nodes: Mapping[str, "Node"]) -> None:
        """It probes the control planes, so a new one must have booted first."""
        plan, name = self._plan, self.name
        booted = [nodes[peer].contact for peer in sorted(set(plan.peers(name).values()))]
        is_checked = self._is_member and plan.has_seen(name, "preflight")
        stdin = self.contact.stdout.apply(lambda stdout: plan.preflight(name, parse_report(stdout)))
        self.preflight = self._commands.on_host("preflight", self.login, stdin, booted, settled=is_checked)

    def prepare(
        self, identity: pulumi.Resource, checked: pulumi.Resource, attempts: AttemptRecord, after: After
    ) -> None:
        plan, name, commands = self._plan, self.name, self._commands
        # Lifting the protection must reach a joined node's teardown even if a joining node fails its preflight.
        if not (self._is_member and plan.protection.is_being_lifted):
            after = [*after, checked]
        # Registered first, so that `destroy` also cleans up after a preparation that failed.
        is_armed = not plan.config.nodes[name].lost and not plan.config.adopt
        options = self._machine.teardown_options([identity, *after])
        self.teardown = commands.on_delete(
            "teardown", self.login, reset.teardown(plan, name), options, is_armed=is_armed
        )
        options = self._machine.check_options(self.teardown, identity)
        check = commands.on_delete(
            "removal-check", self.login, reset.removal_check(plan, name), options, is_armed=is_armed
        )
        known: list[pulumi.Output[Any]] = [self.teardown.id, self.preflight.stdout.apply(parse_report)]
        known.append(self._deliver_scripts(*known))
        # Once made it stays, and removes from the host what the stack no longer has.
        secrets = f"{name}/secrets"
        if hosts.secret_files(plan.config, plan.secrets) or secrets in plan.history.steps or attempts.is_due(secrets):
            stdin = pulumi.Output.all(*known).apply(lambda values: plan.store_secrets(name, *values))
            known.append(attempts.on_host(self._commands, secrets, self.login, pulumi.Output.secret(stdin)).stdout)
        stdin = pulumi.Output.all(*known).apply(lambda values: plan.prepare(name, *values))
        self.preparation = attempts.on_host(commands, f"{name}/prepare", self.login, stdin, [check, checked])

    def init(self) -> None:
        uploaded = []
        if self._plan.backup:
            # Not through a remote command, whose stdin would be saved in the state.
            stdin = self.login.keys.apply(lambda keys: ssh.upload_backup(self._plan, keys))
            uploaded = [self._commands.here("upload-backup", stdin, after=[self.preparation])]
        self._run_kubeadm(self.teardown.id.apply(lambda known: joining.init(self._plan, known)), uploaded)

    def join(self, credentials: pulumi.Output[str], network_images: Sequence[str], after: After) -> None:
        def stdin(known: list[str]) -> str:
            return compressed(joining.join(self._plan, self.name, known[0], parse_report(known[1]), network_images))

        self._run_kubeadm(pulumi.Output.secret(pulumi.Output.all(self.teardown.id, credentials).apply(stdin)), after)

    def stay(self, after: After) -> None:
        """For a member, whose init or join is done for good."""
        self._run_kubeadm(REFUSE_REPLACEMENT, after)

    def keep_up(self, upkeep: Upkeep, attempts: AttemptRecord, after: After = ()) -> pulumi.Resource:
        after = [self.preparation, self.kubeadm, *after]
        return attempts.on_host(self._commands, f"{self.name}/upkeep", self.login, upkeep.stdin(self.name), after)

    def _deliver_scripts(self, teardown_id: pulumi.Output[str], facts: pulumi.Output[Report]) -> pulumi.Output[str]:
        """Only to workers, which may be many. A control plane's come with `prepare`, one login sooner."""
        if self._plan.config.nodes[self.name].is_control_plane:
            return pulumi.Output.from_input("")
        stdin = pulumi.Output.all(self.login.keys, teardown_id, facts["owner"]).apply(
            lambda known: shelf.if_shelved(ssh.deliver_scripts(self._plan, self.name, *known))
        )
        return self._commands.here("scripts", stdin).stdout

    def _run_kubeadm(self, stdin: pulumi.Input[str], after: After) -> None:
        after = [self.preparation, *after]
        self.kubeadm = self._commands.on_host("kubeadm", self.login, stdin, after, settled=self._is_member)
        self._commands.keep(self._plan.history, "upload-backup")
        if not self._is_member:
            self.kubeadm.stdout.apply(self._warn_if_behind)
        self.register_outputs({})

    def _warn_if_behind(self, stdout: str) -> None:
        """The host may have been a member already, or half of one, and this run was planned without knowing."""
        if keys := settings.differences(parse_report(stdout), settings.of_node(self._plan.config, self.name)):
            pulumi.log.warn(f"{self.name} still has earlier values of {', '.join(keys)}. Run `pulumi up` again.")
