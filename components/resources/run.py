"""What the phases of one run share."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_command import remote

from ..objects.ownership import Ownership
from ..plan import Plan
from ..state import Settings, records
from ..state.reports import EtcdCaReport, KubeconfigReport, NodeRecord
from ..steps.base import Step
from ..steps.files.authorities import Authorities
from ..steps.files.kubeconfig import for_operator
from ..steps.preflight import ScanHostKey
from ..transport.ssh import BASTION
from .commands import After, Commands, Group, Later, result_of
from .node import AbsentNode, Machine, Node, scan_host_key
from .retries import RetryRecord


@dataclass(frozen=True)
class ApiAccess:
    #: The operator's kubeconfig, which is a secret.
    kubeconfig: pulumi.Output[str]
    #: The step that fetches it.
    fetch: pulumi.Resource


class Run:
    """Makes the cluster's components. The phases add their steps to them."""

    #: `prepare_hosts` makes it.
    retries: RetryRecord
    #: `sign_with_the_new` makes it, in a run that changes a node's CAs.
    authorities: pulumi.Output[Authorities]

    def __init__(
        self, plan: Plan, objects: Ownership, machines: Mapping[str, Machine], cluster: pulumi.Resource
    ) -> None:
        self.plan, self.objects, self.cluster = plan, objects, cluster
        self.commands = Commands(cluster, plan.state)
        self.identity = self.commands.record(records.IDENTITY, plan.state_id)
        #: The work that the first control plane does for the whole cluster.
        self.bootstrap = Group("Bootstrap", plan.state, cluster)
        #: The steps of rolling updates. None is a child of its node, since every object depends on all of those.
        self.rollout = Group("Rollout", plan.state, cluster)
        #: By node, the settings that its update in this run reports.
        self.updated: dict[str, pulumi.Output[Settings]] = {}

        #: The CA of a separate etcd, if a node that needs it joins in this run.
        self.etcd_ca: pulumi.Output[EtcdCaReport] | None = None

        #: The kubeconfig for hooks: the saved one, until `fetch_kubeconfig` has put this run's here.
        self.kubeconfig: pulumi.Input[str] = ""
        saved = plan.state.report(KubeconfigReport)
        if saved and plan.config.hooks.by_key():
            self.kubeconfig = pulumi.Output.secret(for_operator(saved.admin_conf, plan))

        config, bastion_key = plan.config, None
        if config.ssh.bastion:
            scan = scan_host_key(plan, BASTION, self.commands, None, machines.get(config.first, Machine()).after)
            bastion_key = result_of(scan, ScanHostKey.Result).public_key
        #: The nodes that are online.
        self.nodes: dict[str, Node] = {}
        self.absent: list[AbsentNode] = []
        online = set(config.online)
        for name in sorted(config.nodes):
            machine = machines.get(name, Machine())
            if name in online:
                self.nodes[name] = Node(plan, name, machine, bastion_key, cluster)
            else:
                self.absent.append(AbsentNode(plan, name, machine, self.identity, cluster))
        self.first = self.nodes[config.first]

    @property
    def first_record(self) -> pulumi.Output[NodeRecord]:
        return result_of(self.first.kubeadm, NodeRecord)

    @property
    def ca(self) -> pulumi.Input[str]:
        """The saved hash if there is one, so that a host with any other CA is refused."""
        saved = self.plan.state.control_plane
        return saved.ca if saved else self.first_record.ca

    def on_first(self, step: Step | Later, after: After, **options: bool) -> remote.Command:
        """Runs a step on the first control plane, once that has bootstrapped the cluster."""
        return self.bootstrap.commands.on_host(step, self.first.login, [self.first, *after], **options)

    def on_first_if_needed(self, kind: type[Step], step: Step | None, after: After) -> After:
        """A step with nothing to do stays in the state as it is, so that no preview lists it as deleted."""
        if step is None:
            self.bootstrap.commands.keep(kind.key_for())
            return after
        return [self.on_first(step, after)]
