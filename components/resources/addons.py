"""Kubernetes objects, each a resource of its own, applied server-side."""

from typing import Any

import pulumi
from pulumi_kubernetes import Provider

from ..addons import steps
from ..addons.edits import merge
from ..addons.guards import bundle_of
from ..addons.identity import CRD, Identity
from ..addons.layout import Placement, lay_out
from ..addons.ownership import Ownership
from ..addons.sources import CONTROL_PLANES
from ..plan import settings
from ..plan.history import digest
from ..plan.steps import Plan
from .bootstrap import Bootstrap
from .commands import After, Commands
from .node import Node
from .outputs import veiled


class Addons(pulumi.ComponentResource):
    def __init__(
        self,
        plan: Plan,
        ownership: Ownership,
        first: Node,
        bootstrap: Bootstrap,
        lifetime: pulumi.Resource,
        parent: pulumi.Resource,
    ) -> None:
        """`lifetime` is a resource that is deleted only with the whole cluster."""
        super().__init__("slipway:index:Addons", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._plan, self._ownership, self._first, self._lifetime = plan, ownership, first, lifetime
        self._commands = Commands(self, plan.cluster)
        self._placements = lay_out(ownership, plan.cluster)
        self._made: dict[Identity, pulumi.Resource] = {}
        self.provider = Provider(
            plan.cluster,
            kubeconfig=bootstrap.kubeconfig,
            # Constant, or a new address or certificate would replace the provider and delete every object.
            cluster_identifier=plan.cluster_id,
            enable_server_side_apply=True,
            upsert_existing_objects=True,
            enable_config_map_mutable=True,
            enable_secret_mutable=True,
            suppress_helm_hook_warnings=True,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[first, bootstrap.fetch]),
        )
        stdin, has_work = steps.check_objects(plan, ownership)
        self._check = self._commands.on_host(
            "check-objects", first.login, stdin, [first, bootstrap.fetch], settled=not has_work
        )
        self._say_what_stays()
        self.register_outputs({})

    def apply_early(self, control_planes: After) -> list[pulumi.Resource]:
        """CRDs, Namespaces and the pod network. Returns the last, which `ready` waits for."""
        network = []
        for each in (each for each in self._placements if each.is_early):
            made = self._apply(each, control_planes if each.source and each.source.key == CONTROL_PLANES else [])
            network += [made] if each.source and each.source.is_network else []
        return network

    def apply_the_rest(self, after: After) -> pulumi.CustomResource:
        """Returns a resource that comes after every object."""
        for each in (each for each in self._placements if not each.is_early):
            self._apply(each, after)
        awaited = {identity for each in self._placements for identity in each.after}
        last = [*after, *(made for identity, made in self._made.items() if identity not in awaited)]
        if step := steps.node_manifests(self._plan, self._ownership):
            before = [self._first, self._commands.record("node-manifests-attempt", step.attempt, last)]
            login = self._first.login
            last = [self._commands.on_host("node-manifests", login, step.stdin, before, settled=not step.has_work)]
        # Last, so that it only says what has happened.
        return self._commands.record("inventory", self._ownership.record(), last)

    def network_generations(self) -> dict[str, pulumi.Output[str]]:
        """By NAMESPACE/KIND/NAME, for each workload of the pod network that is waited for."""
        return {
            f"{identity.namespace}/{identity.short_kind}/{identity.name}": _generation(self._made[identity])
            for identity in self._ownership.network_workloads
        }

    def _apply(self, placement: Placement, after: After) -> pulumi.Resource:
        saved, limit = placement.saved, f"{self._plan.config.timeouts.ready}s"
        moved = saved and (saved.type, saved.name) != (placement.type, placement.name)
        options = pulumi.ResourceOptions(
            parent=self,
            provider=self.provider,
            depends_on=[self._first, self._check, *after, *(self._made[each] for each in placement.after)],
            aliases=[pulumi.Alias(name=saved.name, type_=saved.type)] if saved and moved else None,
            retain_on_delete=placement.retain,
            ignore_changes=None if placement.source else ["*"],
            custom_timeouts=pulumi.CustomTimeouts(create=limit, update=limit, delete=limit),
            # So `destroy` needs no API server.
            deleted_with=self._lifetime,
        )
        made = pulumi.CustomResource(placement.type, placement.name, self._inputs(placement), options)
        self._made[placement.identity] = made
        return made

    def _inputs(self, placement: Placement) -> dict[str, Any]:
        inputs = dict(placement.inputs)
        if placement.identity.kind == "Secret":
            # The provider does this too, but a first preview runs without it.
            inputs |= {key: pulumi.Output.secret(inputs[key]) for key in ("data", "stringData") if key in inputs}
        elif placement.identity.short_kind == CRD and inputs and not placement.saved and any(bundle_of(inputs)):
            # Unknown in preview, which keeps the provider from a dry run: if the cluster has this CRD already, the API
            # server's refusal would come before that of `check-objects`, which has the remedy.
            force = self._check.stdout.apply(lambda _: "true")
            inputs = merge(inputs, {"metadata": {"annotations": {"pulumi.com/patchForce": force}}})
        elif placement.identity.is_rewritten_by_kubeadm and inputs:
            # So that the patch is applied again after kubeadm has written over it.
            mark = digest([self._plan.config.kubernetes_version, *settings.of_proxy(self._plan.config).values()])
            inputs = merge(inputs, {"metadata": {"annotations": {"slipway/after": mark}}})
        # Only Slipway's own objects can hold a node's address.
        return dict(veiled(inputs)) if placement.identity.namespace == "kube-system" else inputs

    def _say_what_stays(self) -> None:
        staying = [str(each) for each in self._ownership.leaving if self._ownership.is_retained(each)]
        if staying:
            listed = ", ".join(staying)
            pulumi.log.warn(f"These leave the stack and are kept in the cluster, with all that they hold: {listed}.")


def _generation(workload: pulumi.Resource) -> pulumi.Output[str]:
    metadata: pulumi.Output[dict[str, Any]] = vars(workload)["metadata"]
    return metadata.apply(lambda known: str(known.get("generation")))
