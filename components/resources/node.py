"""One host. Its steps are added in stages, since those of all nodes meet at barriers."""

import pulumi
from pulumi_command import remote

from ..plan.history import parse_report
from ..plan.steps import Plan
from .commands import After, Commands, Credentials, login


class Node(pulumi.ComponentResource):
    preflight: remote.Command
    teardown: remote.Command
    preparation: remote.Command
    #: The init or the join. It has one name, so that a node's resources do not depend on its place in the cluster.
    kubeadm: remote.Command

    def __init__(self, plan: Plan, name: str, credentials: Credentials, parent: pulumi.Resource) -> None:
        super().__init__("slipway:index:Node", f"{plan.cluster}/{name}", None, pulumi.ResourceOptions(parent=parent))
        self.name, self._plan, self._commands = name, plan, Commands(self, f"{plan.cluster}/{name}")
        self._is_member = name not in plan.pending

        config = plan.config
        first_contact = self._commands.here("host-key", plan.host_key(name), settled=plan.has_seen(name, "host-key"))
        host_key = first_contact.stdout.apply(lambda stdout: parse_report(stdout)["key"])
        self.login = login(config.nodes[name].address, config.port_of(name), config.ssh.user, credentials, host_key)
        checked = self._is_member and plan.has_seen(name, "preflight")
        self.preflight = self._commands.on_host("preflight", self.login, plan.preflight(name), settled=checked)

    def prepare(self, after: After) -> None:
        # Registered first, so that `destroy` also cleans up after a preparation that failed.
        self.teardown = self._commands.on_delete("teardown", self.login, self._plan.teardown(self.name), after)
        stdin = self.teardown.id.apply(lambda teardown_id: self._plan.prepare(self.name, teardown_id))
        self.preparation = self._commands.on_host("prepare", self.login, stdin)

    def init(self) -> None:
        self._run_kubeadm(self.teardown.id.apply(self._plan.init), [])

    def join(self, credentials: pulumi.Output[str], after: After) -> None:
        stdin = pulumi.Output.all(self.teardown.id, credentials).apply(
            lambda known: self._plan.join(self.name, known[0], parse_report(known[1]))
        )
        self._run_kubeadm(pulumi.Output.secret(stdin), after)

    def _run_kubeadm(self, stdin: pulumi.Output[str], after: After) -> None:
        after = [self.preparation, *after]
        self.kubeadm = self._commands.on_host("kubeadm", self.login, stdin, after, settled=self._is_member)
        self.register_outputs({})
