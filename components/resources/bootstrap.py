"""What is done for the whole cluster, on the first control plane."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi_command import remote

from ..plan import (
    endpoint,
    eviction,
    joining,
    kubeconfig,
    kubelet_certificates,
    kubelet_renewal,
    members,
    restore,
    sealing,
    ssh,
)
from ..plan.history import parse_report
from ..plan.steps import Plan
from ..transport import tunnel
from .attempts import AttemptRecord
from .commands import After, Commands
from .node import Node


class Bootstrap(pulumi.ComponentResource):
    kubeconfig: pulumi.Output[str]
    #: The step that fetches it.
    fetch: remote.Command
    #: The report of `credentials`, as plain text.
    minted: pulumi.Output[str]

    def __init__(self, plan: Plan, first: Node, parent: pulumi.Resource) -> None:
        super().__init__("slipway:index:Bootstrap", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._plan, self._first, self._commands = plan, first, Commands(self, plan.cluster)
        founded = plan.history.cluster
        self.founding_report = first.kubeadm.stdout.apply(parse_report)
        # The saved one, so that a host with any other is refused.
        self._ca = pulumi.Output.from_input(founded["ca"]) if founded else self.founding_report["ca"]
        self.register_outputs({})

    def renew_kubelets(self, renewal: kubelet_renewal.KubeletRenewal, nodes: Mapping[str, Node], after: After) -> After:
        """With OpenSSH, since a remote command would fail the run for a node that is still down."""
        if not renewal.due:
            self._commands.keep(self._plan.history, kubelet_renewal.STEP)
            return after

        def warn(stdout: str) -> None:
            for warning in renewal.warnings(parse_report(stdout)):
                pulumi.log.warn(warning)

        pulumi.log.info(f"Kubelet certificates to check, and to renew if they have expired: {len(renewal.due)}.")
        keys = pulumi.Output.all(**{name: nodes[name].login.keys for name in (self._first.name, *renewal.due)})
        step = self._commands.here(kubelet_renewal.STEP, keys.apply(renewal.stdin), after=after)
        step.stdout.apply(warn)
        return [step]

    def evict_dead(self, after: After) -> After:
        after = self._if_needed("recover", eviction.recover(self._plan), after)
        return self._if_needed("evict-dead", eviction.evict_dead(self._plan), after)

    def evict_leaving(self, after: After) -> After:
        return self._if_needed("evict", eviction.evict_leaving(self._plan), after)

    def fetch_kubeconfig(self, renews: bool, after: After) -> None:
        plan, saved = self._plan, self._plan.history["kubeconfig"]
        stdin = self._ca.apply(lambda ca: sealing.with_a_new_pad(kubeconfig.stdin(plan, ca, renews)))
        self.fetch, admin_conf = self._sealed("kubeconfig", stdin, after, settled=kubeconfig.is_current(plan, renews))
        if saved.stdout and pulumi.runtime.is_dry_run():
            # An unknown kubeconfig would show every Kubernetes object as changing.
            admin_conf = pulumi.Output.secret(sealing.unsealed(saved.stdin, saved.stdout))
        self.kubeconfig = pulumi.Output.secret(admin_conf.apply(lambda text: kubeconfig.for_operator(text, plan)))
        if plan.config.tunnels:
            self._open_tunnel()

    def _open_tunnel(self) -> None:
        """It lasts as long as this program, which Pulumi keeps until the deletions too are done."""
        plan = self._plan

        def serve(keys: ssh.Keys) -> None:
            tunnel.serve_in_background(endpoint.tunnel_port(plan.config, plan.cluster_id), ssh.relay_to_api(plan, keys))

        if not pulumi.runtime.is_dry_run():
            self.kubeconfig = pulumi.Output.all(self.kubeconfig, self._first.login.keys.apply(serve))[0]
        elif all((keys := ssh.saved_keys(plan, plan.config.first)).values()):
            serve(keys)

    def mint_credentials(self, after: After) -> remote.Command:
        """One set for all the joins of a run, so the first control plane is dialled once however many there are."""
        known = pulumi.Output.all(self._ca, self.founding_report)
        stdin = known.apply(lambda values: joining.credentials(self._plan, *values))
        step, self.minted = self._sealed("credentials", stdin, after, settled=not self._plan.joiners)
        return step

    def settle_members(self, attempts: AttemptRecord, after: After) -> pulumi.Resource:
        stdin = self._ca.apply(lambda ca: members.stdin(self._plan, ca))
        step = attempts.on_host(self._commands, "members", self._first.login, stdin, [self._first, *after])
        step.stdout.apply(self._name_strangers)
        return step

    def sign_kubelets(self, rolls: str, after: After) -> After:
        """Returns nothing if there is nothing to wait for."""
        if not self._plan.config.signs_kubelets:
            return []
        return [self._on_first("kubelet-certificates", kubelet_certificates.stdin(self._plan, rolls), after)]

    def await_ready(
        self, workloads: Sequence[str], changes: Sequence[pulumi.Input[str]], after: After
    ) -> pulumi.Resource:
        stdin = pulumi.Output.all(*changes).apply(lambda texts: self._plan.ready(workloads, texts))
        ready = self._on_first("ready", stdin, after)
        ready.stdout.apply(self._name_those_down)
        return ready

    def await_restored_workloads(self, after: After) -> None:
        def warn(stdout: str) -> None:
            for warning in restore.warnings(parse_report(stdout)):
                pulumi.log.warn(warning)

        if restore.awaits_workloads(self._plan):
            self._on_first(restore.WORKLOADS_STEP, restore.workloads_stdin(self._plan), after).stdout.apply(warn)
        self._commands.keep(self._plan.history, restore.WORKLOADS_STEP)

    def _sealed(
        self, step: str, stdin: pulumi.Output[str], after: After, *, settled: bool
    ) -> tuple[remote.Command, pulumi.Output[str]]:
        """A step whose stdin has a pad, and its report as plain text."""
        command = self._on_first(step, pulumi.Output.secret(stdin), after, settled=settled, reports_secret=True)
        # The stdin that it ran with, which is a saved one if this run has left the step alone.
        ran = pulumi.Output.all(command.stdin, command.stdout)
        return command, pulumi.Output.secret(ran.apply(lambda texts: sealing.unsealed(*texts)))

    def _on_first(self, step: str, stdin: pulumi.Input[str], after: After, **options: bool) -> remote.Command:
        return self._commands.on_host(step, self._first.login, stdin, [self._first, *after], **options)

    def _if_needed(self, step: str, stdin: str | None, after: After) -> After:
        if stdin:
            return [self._on_first(step, stdin, after)]
        self._commands.keep(self._plan.history, step)
        return after

    def _name_strangers(self, stdout: str) -> None:
        others = set(parse_report(stdout).get("others", "").split())
        others -= {*self._plan.config.nodes, *self._plan.membership.leaving}
        if others and stdout != self._plan.history["members"].stdout and not pulumi.runtime.is_dry_run():
            pulumi.log.warn(f"The stack file does not list these Nodes, which stay: {', '.join(sorted(others))}.")

    def _name_those_down(self, stdout: str) -> None:
        down = parse_report(stdout).get("down", "").split()
        if down and stdout != self._plan.history["ready"].stdout:
            pulumi.log.warn(f"These nodes are down, and were not waited for: {', '.join(down)}.")
