"""One host. Its steps are added in stages, since those of all nodes meet at barriers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pulumi
from pulumi_command import local, remote

from ..plan import Plan, settings, summary
from ..plan.preflight import peers_of
from ..state.reports import CredentialsReport, EtcdCaReport, HostSettingsReport, NodeRecord
from ..steps.etcd import JoinEtcd, JoinEtcdHost, UploadSnapshot
from ..steps.host_settings import ConfigureHost
from ..steps.join import Init, Join, UploadBackup
from ..steps.maintenance import Maintain
from ..steps.preflight import Preflight, ScanHostKey
from ..steps.prepare import DeliverScripts, Found, Prepare, StoreSecrets
from ..steps.reset import CheckRemoval, CheckSeparateRemoval, Teardown
from ..steps.session import route_to
from .commands import After, Commands, Later, result_of
from .login import Login, for_a_script
from .retries import RetryRecord

_TYPE = "slipway:index:Node"
#: Only some nodes have these steps.
_BEFORE_KUBEADM = (UploadBackup, UploadSnapshot, JoinEtcd)


@dataclass(frozen=True)
class Machine:
    """What the program around a cluster knows of a host."""

    after: Sequence[pulumi.Resource] = ()
    #: The resource that is the host. When that is deleted too, there is nothing to reset.
    resource: pulumi.Resource | None = None

    def teardown_options(self, after: After) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(depends_on=after, deleted_with=self.resource)

    def check_options(self, teardown: pulumi.Resource, identity: pulumi.Resource) -> pulumi.ResourceOptions:
        """A teardown cannot tell why it is deleted, and the engine can.

        The engine deletes the check first, in a replacement too. It skips the check only when the machine or the whole
        cluster goes.
        """
        return pulumi.ResourceOptions(
            depends_on=[teardown], replace_with=[teardown], deleted_with=self.resource or identity
        )


def scan_host_key(
    plan: Plan, name: str, commands: Commands, bastion_key: pulumi.Output[str] | None, after: Sequence[pulumi.Resource]
) -> local.Command:
    route = route_to(plan, name)
    on_the_way = bastion_key if route.bastion and bastion_key is not None else ""
    step = Later.of(ScanHostKey, name, partial(ScanHostKey.planned, plan, name), for_a_script(route, on_the_way))
    return commands.here(step, after, is_done=ScanHostKey.is_done(plan, name))


class Node(pulumi.ComponentResource):
    preflight: remote.Command
    teardown: remote.Command
    preparation: remote.Command
    #: The init or the join.
    kubeadm: remote.Command

    def __init__(
        self, plan: Plan, name: str, machine: Machine, bastion_key: pulumi.Output[str] | None, parent: pulumi.Resource
    ) -> None:
        # These inputs do nothing. They are what `pulumi preview --diff` shows of the node.
        shown = {"settings": summary.settings_of(plan, name)}
        super().__init__(_TYPE, f"{plan.cluster}/{name}", shown, pulumi.ResourceOptions(parent=parent))
        self.name, self._plan, self._machine = name, plan, machine
        self._commands = Commands(self, plan.state)
        self.has_joined = name not in plan.membership.unjoined
        self.scan = scan_host_key(plan, name, self._commands, bastion_key, machine.after)
        self.login = Login.along(route_to(plan, name), result_of(self.scan, ScanHostKey.Result).public_key, bastion_key)

    def run_preflight(self, nodes: Mapping[str, "Node"]) -> None:
        """It probes the control planes and the members of etcd, so a new one must have booted first."""
        plan, name = self._plan, self.name
        booted = [nodes[peer].scan for peer in sorted(set(peers_of(plan.config, name).values()))]
        scanned = result_of(self.scan, ScanHostKey.Result)
        step = Later.of(Preflight, name, partial(Preflight.planned, plan, name), scanned)
        self.preflight = self._commands.on_host(step, self.login, booted, is_done=Preflight.is_done(plan, name))

    def register_reset(self, identity: pulumi.Resource, after: After) -> None:
        """Call it before `prepare`, so that `destroy` also cleans up after a preparation that failed."""
        plan, name, commands = self._plan, self.name, self._commands
        is_armed = not plan.config.nodes[name].lost and not plan.config.adopt
        options = self._machine.teardown_options([identity, *after])
        self.teardown = commands.on_delete(Teardown.planned(plan, name), self.login, options, is_armed=is_armed)
        options = self._machine.check_options(self.teardown, identity)
        kind = CheckSeparateRemoval if plan.config.nodes[name].holds_separate_etcd_ca else CheckRemoval
        self._check = commands.on_delete(kind.planned(plan, name), self.login, options, is_armed=is_armed)

    def prepare(self, retries: RetryRecord, network_images: list[str], after: After) -> None:
        plan, name, commands = self._plan, self.name, self._commands
        if plan.is_held(name):
            commands.keep(*(kind.key_for(name) for kind in (DeliverScripts, StoreSecrets, ConfigureHost)))
            self.preparation = commands.done_on_host(Prepare.key_for(name), self.login, [self._check, *after])
            return
        found, stored, before = self._deliver_scripts(), None, After()
        if StoreSecrets.is_needed(plan, name) or retries.lists(StoreSecrets.key_for(name)):
            step = Later.of(StoreSecrets, name, partial(StoreSecrets.planned, plan, name), found)
            storing = retries.on_host(commands, step, self.login, [])
            stored, before = result_of(storing, StoreSecrets.Result), [storing]
        if ConfigureHost.is_needed(plan, name) or retries.lists(ConfigureHost.key_for(name)):
            step = Later.of(ConfigureHost, name, partial(ConfigureHost.planned, plan, name), found)
            configured = retries.on_host(commands, step, self.login, [self._check, *before, *after])
            result_of(configured, ConfigureHost.Result).apply(self._warn_of_kept_edits)
            after = [*after, configured]
        step = Later.of(
            Prepare, name, partial(Prepare.planned, plan, name, network_images=network_images), found, stored
        )
        self.preparation = retries.on_host(commands, step, self.login, [self._check, *after])

    def upload_backup(self) -> After:
        if not self._plan.backup:
            return []
        upload = Later.of(UploadBackup, self.name, partial(UploadBackup.planned, self._plan), self.login.keys)
        return [self._commands.here(upload, [self.preparation])]

    def init(self, after: After) -> None:
        step = Later.of(Init, self.name, partial(Init.planned, self._plan), self.teardown.id)
        self._run_kubeadm(step, [self.preparation, *after])

    def join(
        self, credentials: pulumi.Output[CredentialsReport], etcd_ca: pulumi.Output[EtcdCaReport] | None, after: After
    ) -> None:
        build = partial(Join.planned, self._plan, self.name)
        step = Later.of(Join, self.name, build, self.teardown.id, credentials, etcd_ca)
        self._run_kubeadm(step, [self.preparation, *after])

    def join_etcd(
        self, etcd_ca: pulumi.Output[EtcdCaReport], may_bootstrap: pulumi.Input[bool], after: After
    ) -> pulumi.Resource:
        plan, name, after = self._plan, self.name, [self.preparation, *after]
        if plan.backup and name == plan.membership.joining_etcd[0]:
            upload = Later.of(UploadSnapshot, name, partial(UploadSnapshot.planned, plan, name), self.login.keys)
            after.append(self._commands.here(upload, [self.preparation]))
        kind = JoinEtcd if plan.config.nodes[name].has_node_object else JoinEtcdHost
        step = Later.of(kind, name, partial(kind.planned, plan, name), self.teardown.id, etcd_ca, may_bootstrap)
        if kind is JoinEtcd:
            return self._commands.on_host(step, self.login, after)
        self._run_kubeadm(step, after)
        return self.kubeadm

    def stay(self, after: After) -> None:
        """For a node that has joined. Its init or join never runs again."""
        self.kubeadm = self._commands.done_on_host(Join.key_for(self.name), self.login, [self.preparation, *after])
        self._commands.keep(*(kind.key_for(self.name) for kind in _BEFORE_KUBEADM))
        self.register_outputs({})

    def maintain(self, retries: RetryRecord, after: After) -> pulumi.Resource:
        step = Maintain.planned(self._plan, self.name)
        return retries.on_host(self._commands, step, self.login, [self.preparation, self.kubeadm, *after])

    def _deliver_scripts(self) -> pulumi.Output[Found]:
        """Workers may be many, so their scripts stay out of the state. A control plane's come with `prepare`."""
        plan, name = self._plan, self.name
        known = pulumi.Output.all(self.teardown.id, result_of(self.preflight, Preflight.Result))
        found = known.apply(lambda values: Found(*values))
        if not plan.config.nodes[name].is_worker:
            return found
        step = Later.of(DeliverScripts, name, partial(DeliverScripts.planned, plan, name), self.login.keys, found)
        delivery = result_of(self._commands.here(step), DeliverScripts.Result)
        return pulumi.Output.all(found, delivery).apply(lambda values: Found.after_delivery(*values))

    def _run_kubeadm(self, step: Later, after: After) -> None:
        self.kubeadm = self._commands.on_host(step, self.login, after)
        self._commands.keep(*(kind.key_for(self.name) for kind in _BEFORE_KUBEADM))
        result_of(self.kubeadm, NodeRecord).apply(self._warn_if_behind)
        self.register_outputs({})

    def _warn_of_kept_edits(self, report: HostSettingsReport) -> None:
        if report.kept_edits and report != self._plan.state.report(HostSettingsReport, self.name):
            pulumi.log.warn(
                f"Files of hosts.files on {self.name} had been changed by hand. Copies: {report.kept_edits}"
            )

    def _warn_if_behind(self, record: NodeRecord) -> None:
        """The host may have joined already, or begun to, and this run was planned without knowing."""
        keys = settings.differences(record.settings, settings.of_node(self._plan.config, self.name))
        if keys:
            pulumi.log.warn(f"{self.name} still has earlier values of {', '.join(keys)}. Run `pulumi up` again.")


class AbsentNode(pulumi.ComponentResource):
    """A node that no step may connect to. An offline one keeps its steps; a lost one keeps only its teardown."""

    def __init__(
        self, plan: Plan, name: str, machine: Machine, identity: pulumi.Resource, parent: pulumi.Resource
    ) -> None:
        super().__init__(_TYPE, f"{plan.cluster}/{name}", None, pulumi.ResourceOptions(parent=parent))
        commands, is_offline = Commands(self, plan.state), plan.config.nodes[name].offline
        if is_offline:
            kinds = (ScanHostKey, Preflight, DeliverScripts, StoreSecrets, ConfigureHost, Prepare, Join, Maintain)
            commands.keep(*(kind.key_for(name) for kind in (*kinds, JoinEtcd)))
        if plan.state.has(Teardown.key_for(name)):
            # These wait for no host, so that they lose their `delete` whatever else fails.
            is_armed = is_offline and not plan.config.adopt
            teardown = commands.keep_on_delete(Teardown.key_for(name), machine.teardown_options([]), is_armed=is_armed)
            if plan.state.has(CheckRemoval.key_for(name)):
                options = machine.check_options(teardown, identity)
                commands.keep_on_delete(CheckRemoval.key_for(name), options, is_armed=is_armed)
        self.register_outputs({})
