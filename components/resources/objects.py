"""Kubernetes objects and Helm releases, each a resource of its own, applied server-side."""

from functools import cached_property

import pulumi
from pulumi_kubernetes import Provider

from ..objects import inventory
from ..objects.changes import Changes
from ..objects.gates import Gate, gates_of
from ..objects.identity import RELEASE, Identity
from ..objects.layout import Placement, lay_out
from ..objects.sources import CONTROL_PLANES
from ..state.objects import INVENTORY_ATTEMPT
from ..steps.objects import AwaitWebhooks
from .commands import After, Commands
from .object_check import ObjectCheck
from .object_inputs import object_inputs
from .release_inputs import release_inputs
from .run import ApiAccess, Run
from .sdk import output_of


class Objects(pulumi.ComponentResource):
    """Making it registers the provider and the check. The `apply_` methods register the objects."""

    def __init__(self, run: Run, access: ApiAccess) -> None:
        plan = run.plan
        # The type is a part of URNs, so it keeps this name.
        super().__init__("slipway:index:Addons", plan.cluster, None, pulumi.ResourceOptions(parent=run.cluster))
        self.changes = Changes(plan, run.objects)
        self.commands = Commands(self, plan.state)
        self._run = run
        self._kubeconfig = access.kubeconfig
        self._placements = lay_out(run.objects, plan.cluster)
        self._gates = gates_of(run.objects, self._placements)
        self._made: dict[Identity, pulumi.Resource] = {}
        self._provider = Provider(
            plan.cluster,
            kubeconfig=access.kubeconfig,
            # This is constant, or a new address or certificate would replace the provider and delete every object.
            cluster_identifier=plan.cluster_id,
            enable_server_side_apply=True,
            upsert_existing_objects=True,
            enable_config_map_mutable=True,
            enable_secret_mutable=True,
            suppress_helm_hook_warnings=True,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[run.first, access.fetch]),
        )
        self._check = ObjectCheck(self.changes, self.commands, run.first.login, after=[run.first, access.fetch])
        attempt = inventory.attempt(run.objects, plan.config.reconcile)
        self._attempt = self.commands.record(INVENTORY_ATTEMPT, attempt.text(), [self._check.command])
        self.register_outputs({})

    def apply_early(self, control_planes: After) -> After:
        """Applies what the nodes need to become Ready, such as CRDs. Returns the objects that all pods need."""
        network = []
        for placement in self._placements:
            if not placement.is_early:
                continue
            source = placement.source
            made = self._apply(placement, control_planes if source and source.key == CONTROL_PLANES else [])
            if source and source.is_needed_by_pods:
                network.append(made)
        return network

    def apply_late(self, after: After) -> After:
        """Applies all other objects. Returns the objects that no other object waits for."""
        for placement in self._placements:
            if not placement.is_early:
                self._apply(placement, after)
        self.commands.keep(*(key for key in self._run.plan.state.keys if key.endswith(f"/{AwaitWebhooks.name}")))
        awaited = {identity for placement in self._placements for identity in placement.after}
        return [made for identity, made in self._made.items() if identity not in awaited]

    def network_generations(self) -> dict[str, pulumi.Output[str]]:
        """Returns the generation of each awaited workload of the pod network, by NAMESPACE/KIND/NAME."""
        return {
            f"{identity.namespace}/{identity.short_kind}/{identity.name}": _generation(self._made[identity])
            for identity in self._run.objects.network_workloads
        }

    def _apply(self, placement: Placement, after: After) -> pulumi.Resource:
        limit = f"{self._run.plan.config.timeouts.ready}s"
        after = after + [self._await_webhooks(gate) for gate in self._gates if placement.identity in gate.before]
        options = pulumi.ResourceOptions(
            parent=self,
            provider=self._provider,
            depends_on=[self._run.first, self._attempt, *after, *(self._made[each] for each in placement.after)],
            retain_on_delete=placement.retain,
            ignore_changes=None if placement.source else ["*"],
            custom_timeouts=pulumi.CustomTimeouts(create=limit, update=limit, delete=limit),
            # With this, `destroy` needs no API server.
            deleted_with=self._run.identity,
        )
        if not placement.source:
            options.hooks = pulumi.ResourceHookBinding(before_create=[self._never_create])
        saved = placement.saved
        if saved and (saved.type, saved.name) != (placement.type, placement.name):
            options.aliases = [pulumi.Alias(name=saved.name, type_=saved.type)]
        if placement.identity.kind == RELEASE:
            inputs = release_inputs(placement, options, self._check, self._kubeconfig)
        else:
            inputs = object_inputs(placement, options, self._check)
        made = pulumi.CustomResource(placement.type, placement.name, inputs, options)
        self._made[placement.identity] = made
        return made

    @cached_property
    def _never_create(self) -> pulumi.ResourceHook:
        """With `--refresh` the program reads the state from before the refresh, so it may list what has vanished."""
        name = f"{self._run.plan.cluster}/unmanaged"
        return pulumi.ResourceHook(name, _refuse_creation, pulumi.ResourceHookOptions(on_dry_run=True))

    def _await_webhooks(self, gate: Gate) -> pulumi.Resource:
        """The step is made just before the first object that waits for it."""
        step = AwaitWebhooks.planned(self.changes, gate)
        if step.key not in self.commands.made:
            first = self._run.first
            after = [first, *(self._made[each] for each in sorted(gate.after))]
            self.commands.on_host(step, first.login, after, is_done=step.is_done(self.changes, gate))
        return self.commands.made[step.key]


def _refuse_creation(arguments: pulumi.ResourceHookArgs) -> None:
    raise pulumi.RunError(
        f"{arguments.name} has `managed: false`, so it is never created or replaced. "
        "If it is gone from the cluster, run `pulumi refresh` first."
    )


def _generation(workload: pulumi.Resource) -> pulumi.Output[str]:
    generation = output_of(workload, "metadata").apply(lambda metadata: str(metadata.get("generation")))
    return pulumi.Output.unsecret(generation)
