"""What is done for the whole cluster, on the first control plane."""

from collections.abc import Sequence

import pulumi

from ..plan import kubeconfig
from ..plan.history import parse_report
from ..plan.steps import Plan
from .commands import After, Commands
from .node import Node


class Bootstrap(pulumi.ComponentResource):
    kubeconfig: pulumi.Output[str]

    def __init__(self, plan: Plan, first: Node, parent: pulumi.Resource) -> None:
        super().__init__("slipway:index:Bootstrap", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._plan, self._first, self._commands = plan, first, Commands(self, plan.cluster)
        founded = plan.history.cluster
        self.founding_report = first.kubeadm.stdout.apply(parse_report)
        # The saved one, so that a host with any other is refused.
        self._ca = pulumi.Output.from_input(founded["ca"]) if founded else self.founding_report["ca"]
        self.kubeconfig = self._fetch_kubeconfig()
        self.register_outputs({})

    def mint_credentials(self, after: After) -> pulumi.Output[str]:
        """One set for all the joins of a run, so the first control plane is dialled once however many there are."""
        stdin, settled = self._ca.apply(self._plan.credentials), not self._plan.joiners
        return self._commands.on_host(
            "credentials", self._first.login, stdin, [self._first, *after], settled=settled, reports_secret=True
        ).stdout

    def settle_members(self, after: After) -> pulumi.Resource:
        stdin = self._ca.apply(self._plan.members)
        return self._commands.on_host("members", self._first.login, stdin, [self._first, *after])

    def await_ready(
        self, workloads: Sequence[str], changes: Sequence[pulumi.Input[str]], after: After
    ) -> pulumi.Resource:
        stdin = pulumi.Output.all(*changes).apply(lambda texts: self._plan.ready(workloads, texts))
        return self._commands.on_host("ready", self._first.login, stdin, [self._first, *after])

    def _fetch_kubeconfig(self) -> pulumi.Output[str]:
        plan, stdin = self._plan, self._ca.apply(self._plan.kubeconfig)
        self.fetch = self._commands.on_host("kubeconfig", self._first.login, stdin, [self._first], reports_secret=True)
        saved = plan.history["kubeconfig"].stdout
        # An unknown kubeconfig would show every Kubernetes object as changing.
        admin_conf = pulumi.Output.secret(saved) if saved and pulumi.runtime.is_dry_run() else self.fetch.stdout
        return pulumi.Output.secret(
            admin_conf.apply(lambda text: kubeconfig.for_operator(text, plan.config, plan.history, plan.stack))
        )
