"""The Cluster component: it plans the run, refuses what cannot be done, and makes the outputs."""

import datetime
import secrets
from collections.abc import Mapping

import pulumi

from .. import catalog
from ..config import ConfigError, rules
from ..config.stack_file import StackFile
from ..objects import guards as object_guards
from ..objects import summary as object_summary
from ..objects.ownership import Ownership
from ..objects.sources import read_sources
from ..plan import Plan, endpoint, guards, restore, summary
from ..plan.settings import VERSION
from ..state import ClusterState
from ..steps.prepare import held_with_old_scripts
from .backend import warn_of_a_costly_run
from .lifecycle import lifecycle
from .node import Machine
from .outputs import unknown_in_preview
from .run import Run
from .sdk import is_mocked, keep_outputs_on_failure, require_engine, without_stack_traces

_TYPE = "slipway:index:Cluster"
_EMPTY_KUBECONFIG = "apiVersion: v1\nkind: Config\n"


class Cluster(pulumi.ComponentResource):
    kubeconfig: pulumi.Output[str]
    api_endpoint: pulumi.Output[str]
    kubernetes_version: pulumi.Output[str]
    #: By name: `role`, `address` and `ip`.
    nodes: dict[str, dict[str, pulumi.Input[str]]]
    #: By the name of each node that `rollout.only` holds back: its `kubernetesVersion`, and the keys of its `changes`.
    pending_nodes: dict[str, dict[str, str | list[str]]]

    def __init__(
        self,
        stack: StackFile,
        state: ClusterState,
        machines: Mapping[str, Machine],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        if is_mocked():
            self._without_hosts(stack, state, opts)
            return
        require_engine()
        self._plan = _plan_for(stack, state)
        objects = _validated_objects(self._plan)
        _tell_the_operator(self._plan, objects)
        keep_outputs_on_failure()
        super().__init__(_TYPE, state.name, None, opts)
        with without_stack_traces():
            run = Run(self._plan, objects, machines, self)
            self._save_arguments(run)
            outcome = lifecycle(run)
        self._ended, self.kubeconfig = outcome.end.id, outcome.kubeconfig
        self._export(_oldest_version(run))

    def _save_arguments(self, run: Run) -> None:
        """The `slipway` command can read a stack file by itself."""

    def _without_hosts(self, stack: StackFile, state: ClusterState, opts: pulumi.ResourceOptions | None) -> None:
        """A user's mocks cannot answer as hosts do. So the arguments are checked, and no step is registered."""
        self._plan = _plan_for(stack, state)
        super().__init__(_TYPE, state.name, None, opts)
        self._ended, self.kubeconfig = pulumi.Output.from_input(""), pulumi.Output.secret(_EMPTY_KUBECONFIG)
        self._export(pulumi.Output.from_input(stack.config.kubernetes_version))

    def _export(self, version: pulumi.Output[str]) -> None:
        config = self._plan.config
        self.api_endpoint = pulumi.Output.from_input(unknown_in_preview(endpoint.url(config)))
        self.kubernetes_version = version
        self.nodes = {
            name: unknown_in_preview({"role": node.role, "address": node.address, "ip": node.cluster_ip})
            for name, node in sorted(config.nodes.items())
            if name not in config.lost
        }
        self.pending_nodes = {
            name: {VERSION: self._plan.state.node(name).version, "changes": keys}
            for name, keys in summary.held_back(self._plan).items()
        }
        self.register_outputs({"apiEndpoint": self.api_endpoint, "kubernetesVersion": self.kubernetes_version})


def _plan_for(stack: StackFile, state: ClusterState) -> Plan:
    plan = Plan(
        config=stack.config,
        state=state,
        project=pulumi.get_project(),
        stack=pulumi.get_stack(),
        run_id=secrets.token_hex(8),
        now=datetime.datetime.now(datetime.UTC),
        backup=restore.backup_to_restore(stack.config, state),
        secrets=stack.secrets,
    )
    problems = guards.refusals(plan) or list(held_with_old_scripts(plan))
    if problems:
        raise ConfigError(problems)
    return plan


def _validated_objects(plan: Plan) -> Ownership:
    objects = Ownership(read_sources(plan.config, plan.state, plan.secrets), plan.state)
    problems = [*object_guards.errors(objects), *object_guards.rivals_for_the_corefile(objects, plan.config)]
    if problems:
        raise ConfigError(problems)
    return objects


def _tell_the_operator(plan: Plan, objects: Ownership) -> None:
    for warning in (*rules.warnings(plan.config, plan.now.date()), *guards.warnings(plan)):
        pulumi.log.warn(str(warning))
    warn_of_a_costly_run(plan)
    lines = [*summary.changes_of(plan), *object_summary.handovers_of(objects)]
    lines += [*summary.deletions_of(plan), *object_summary.deletions_of(objects)]
    if lines:
        pulumi.log.info("\n".join(lines))


def _oldest_version(run: Run) -> pulumi.Output[str]:
    """The output moves only when the last node has been upgraded."""
    applied = [run.updated.get(name, run.plan.state.node(name).applied) for name in run.plan.membership.joined]
    if not applied:
        return run.first_record.version
    return pulumi.Output.all(*applied).apply(lambda known: min((each[VERSION] for each in known), key=catalog.numbers))
