"""Kubernetes objects, each a resource of its own, applied server-side."""

from functools import cached_property
from typing import Any

import pulumi
from pulumi_kubernetes import Provider

from ..digest import digest
from ..objects import Manifest, adoption, edits_first, guards, inventory, releases, secrecy, steps, versions
from ..objects.edits import merge
from ..objects.edits_first import EditsFirst
from ..objects.identity import CRD, RELEASE, Identity
from ..objects.layout import Placement, lay_out
from ..objects.ownership import Ownership
from ..objects.sources import CONTROL_PLANES
from ..plan import Plan, settings
from ..state import Settings as Report
from ..state import loose
from ..state.loose import parse_report
from .commands import After, Commands
from .node import Node
from .outputs import unknown_in_preview
from .run import ApiAccess
from .sdk import wait_for

#: The fields of an object that say which it is.
_IDENTITY = ("apiVersion", "kind", "metadata")


def apply_edits_first(plan: Plan, ownership: Ownership, first: Node, commands: Commands, after: After) -> After:
    """Call it before any drain or wait. addons/edits_first.py says why."""
    edits = EditsFirst(plan, ownership)
    if attempt := edits.attempt():
        after = [commands.record(edits_first.ATTEMPT, pulumi.Output.secret(attempt), after)]
    if stdin := edits.stdin():
        after = [commands.on_host(stdin, first.login, [first, *after])]
    commands.keep(edits_first.ATTEMPT, edits_first.STEP)
    return after


class Addons(pulumi.ComponentResource):
    def __init__(
        self,
        plan: Plan,
        ownership: Ownership,
        first: Node,
        bootstrap: ApiAccess,
        lifetime: pulumi.Resource,
        parent: pulumi.Resource,
    ) -> None:
        """`lifetime` is a resource that is deleted only with the whole cluster."""
        super().__init__("slipway:index:Addons", plan.cluster, None, pulumi.ResourceOptions(parent=parent))
        self._plan, self._ownership, self._first, self._lifetime = plan, ownership, first, lifetime
        self._commands = Commands(self, plan.state)
        self._placements = lay_out(ownership, plan.cluster)
        self._made: dict[Identity, pulumi.Resource] = {}
        self._kubeconfig = bootstrap.kubeconfig
        self._marks = EditsFirst(plan, ownership).marks
        self._reconcile_mark = steps.reconcile_mark(plan, ownership)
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
        self._asked = steps.check_objects(plan, ownership, self._marks)
        self._check = self._commands.on_host(
            self._asked.stdin, first.login, [first, bootstrap.fetch], is_done=not self._asked.has_work
        )
        charts = releases.first_seen_charts(ownership)
        attempt = ownership.inventory.attempt(ownership.record(), plan.config.reconcile, charts)
        self._attempt = self._commands.record(inventory.ATTEMPT, attempt, [self._check])
        self._tell_the_operator()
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
        plan, ownership, login = self._plan, self._ownership, self._first.login
        for each in (each for each in self._placements if not each.is_early):
            self._apply(each, after)
        awaited = {identity for each in self._placements for identity in each.after}
        last = [*after, *(made for identity, made in self._made.items() if identity not in awaited)]
        if stdin := steps.restore_releases(plan, ownership):
            last = [self._commands.on_host(stdin, login, [self._first, *last])]
        if step := steps.node_manifests(plan, ownership):
            before = [self._first, self._commands.record("node-manifests-attempt", step.attempt, last)]
            last = [self._commands.on_host(step.stdin, login, before, is_done=not step.has_work)]
        if stdin := steps.remove_objects(plan, ownership):
            last = [self._commands.on_host(stdin, login, [self._first, *last])]
        self._commands.keep("restore-releases", "remove-objects")
        # Last, so that it only says what has happened.
        return self._commands.record("inventory", ownership.record(), [*last, *self._commands.made.values()])

    def network_generations(self) -> dict[str, pulumi.Output[str]]:
        """By NAMESPACE/KIND/NAME, for each workload of the pod network that is waited for."""
        return {
            f"{identity.namespace}/{identity.short_kind}/{identity.name}": _generation(self._made[identity])
            for identity in self._ownership.network_workloads
        }

    def _apply(self, placement: Placement, after: After) -> pulumi.Resource:
        identity, saved, limit = placement.identity, placement.saved, f"{self._plan.config.timeouts.ready}s"
        moved = saved and (saved.type, saved.name) != (placement.type, placement.name)
        options = pulumi.ResourceOptions(
            parent=self,
            provider=self.provider,
            depends_on=[self._first, self._attempt, *after, *(self._made[each] for each in placement.after)],
            aliases=[pulumi.Alias(name=saved.name, type_=saved.type)] if saved and moved else None,
            retain_on_delete=placement.retain,
            ignore_changes=None if placement.source else ["*"],
            custom_timeouts=pulumi.CustomTimeouts(create=limit, update=limit, delete=limit),
            # So `destroy` needs no API server.
            deleted_with=self._lifetime,
        )
        if identity.kind == RELEASE:
            inputs = self._release_inputs(placement, options)
        else:
            inputs = self._object_inputs(placement, options)
        self._made[identity] = pulumi.CustomResource(placement.type, placement.name, inputs, options)
        return self._made[identity]

    def _release_inputs(self, placement: Placement, options: pulumi.ResourceOptions) -> dict[str, Any]:
        """Also sets the options that only a release has."""
        release = placement.identity
        options.additional_secret_outputs = ["values", "manifest"]
        # Helm refuses to install a release twice, so `--replace` fails before anything is uninstalled.
        options.delete_before_replace = False
        saved = self._ownership.saved.get(release)
        if saved and not placement.source:
            inputs = dict(saved.live["__inputs"])
            if releases.has_failed(saved.live):
                # Pulumi upgrades a failed release whatever it is told. Waiting for it would fail every run.
                options.ignore_changes = None
                inputs |= {"skipAwait": True, "disableCRDHooks": True}
        else:
            inputs = releases.inputs_of(release, self._ownership, self._marks.get(release.text, ""))
            if release in self._asked.adoptable and f"installed:{release.text}" in self._findings:
                options.import_ = f"{inputs['namespace']}/{inputs['name']}"
            try:
                inputs |= self._adoption_inputs(release, inputs, is_imported=bool(options.import_))
            except adoption.AdoptionError as error:
                raise pulumi.RunError(f"{release} cannot be taken back: {error}") from None
        return inputs | {"values": pulumi.Output.secret(inputs.get("values", {}))}

    def _adoption_inputs(self, release: Identity, inputs: Manifest, is_imported: bool) -> dict[str, Any]:
        saved = self._ownership.saved.get(release)
        if is_imported or (saved and releases.is_half_imported(saved.live) and self._findings):
            manifest = adoption.installed_manifest(inputs, wait_for(self._kubeconfig.future()) or "")
            return {} if manifest is None else adoption.post_renderer(inputs, manifest)
        is_changed = releases.is_changed(release, self._ownership, self._marks.get(release.text, ""))
        if saved and saved.live["__inputs"].get("postrender") and not is_changed:
            # Taking these inputs away would upgrade it, so they stay until something else does.
            return adoption.post_renderer(inputs)
        return {}

    def _object_inputs(self, placement: Placement, options: pulumi.ResourceOptions) -> dict[str, Any]:
        """Also sets the options that only an object has."""
        identity, inputs = placement.identity, placement.inputs
        # The new object is the old one. Deleted last, as is Pulumi's default, it would be gone after a `--replace`.
        options.delete_before_replace = True
        if identity.kind == "Secret":
            # An annotation that kubectl adds to the live Secret holds all of its data.
            options.additional_secret_outputs = ["data", "stringData", "metadata", "__inputs"]
        if not placement.source:
            return {}
        if (
            identity in self._asked.reconciled
            and not identity.is_built_in
            and f"missing:{identity.text}" in self._findings
        ):
            # The provider cannot update an object that is gone.
            options.replace_on_changes = ["metadata"]
        # Only Slipway's own objects can hold a node's address.
        inputs = unknown_in_preview(inputs) if identity.namespace == "kube-system" else inputs
        if identity.kind == "Secret":
            # The provider hides the data too, but a first preview runs without it.
            inputs = inputs | {key: pulumi.Output.secret(inputs[key]) for key in inputs if key not in _IDENTITY}
        elif placement.source.secret_strings and identity.short_kind != CRD:
            inputs = self._with_secret_values(placement, inputs, placement.source.secret_strings, options)
        return dict(merge(inputs, {"metadata": {"annotations": self._annotations(placement)}}))

    def _with_secret_values(
        self, placement: Placement, inputs: Manifest, strings: frozenset[str], options: pulumi.ResourceOptions
    ) -> Manifest:
        hidden = secrecy.hidden(inputs, strings, pulumi.Output.secret)
        fields = [key for key in inputs if hidden[key] != inputs[key]]
        if fields and placement.saved and not loose.saved(self._plan.state, inventory.ATTEMPT).stdin:
            # A state from before values were secret has them in its outputs, which only an update would rewrite.
            options.additional_secret_outputs = [*fields, "__inputs"]
        return hidden

    def _annotations(self, placement: Placement) -> dict[str, pulumi.Input[str]]:
        identity = placement.identity
        annotations: dict[str, pulumi.Input[str]] = {}
        if identity.short_kind == CRD and not placement.saved and any(guards.bundle_of(placement.inputs)):
            # If the cluster has this CRD already, the API server's refusal would come before that of `check-objects`,
            # which has the remedy.
            annotations["pulumi.com/patchForce"] = self._without_a_dry_run("true")
        if identity.is_rewritten_by_kubeadm:
            # So that the patch is applied again after kubeadm has written over it.
            config = self._plan.config
            annotations["slipway/after"] = digest([config.kubernetes_version, *settings.of_proxy(config).values()])
        if mark := self._marks.get(identity.text):
            annotations["slipway/edit"] = mark
        if self._reconcile_mark and identity in self._asked.reconciled:
            # A dry run would fail for an object that is gone.
            annotations[steps.RECONCILE] = self._without_a_dry_run(self._reconcile_mark)
        elif self._reconcile_mark and steps.is_reconcilable(identity):
            annotations[steps.RECONCILE] = self._reconcile_mark
        return annotations

    def _without_a_dry_run(self, value: str) -> pulumi.Output[str]:
        """The value is unknown in preview, and the provider tries no object that has an unknown part."""
        return self._check.stdout.apply(lambda _: value)

    @cached_property
    def _findings(self) -> Report:
        """What `check-objects` has found in this run; nothing in a preview.

        The program waits for it here, because it decides options of resources, which cannot be Outputs.
        """
        if pulumi.runtime.is_dry_run():
            return {}
        try:
            report = parse_report(wait_for(self._check.stdout.future()) or "")
        except Exception:
            # The step has failed, and Pulumi has said why.
            return {}
        return report if report.get("nonce") == self._plan.run_id else {}

    def _tell_the_operator(self) -> None:
        for line in guards.warnings(self._ownership):
            pulumi.log.warn(line)
        if removed := steps.removed_by_step(self._ownership):
            pulumi.log.info(f"To delete, unless a volume would go with them: {', '.join(map(str, removed))}.")
        for line in versions.newer_versions(self._plan.config, self._plan.state):
            pulumi.log.info(line)


def _generation(workload: pulumi.Resource) -> pulumi.Output[str]:
    metadata: pulumi.Output[dict[str, Any]] = vars(workload)["metadata"]
    return pulumi.Output.unsecret(metadata.apply(lambda known: str(known.get("generation"))))
