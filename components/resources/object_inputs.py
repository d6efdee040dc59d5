"""The inputs of a Kubernetes object's resource."""

import pulumi

from ..digest import digest
from ..objects import Manifest, guards, secrecy
from ..objects.changes import RECONCILE, is_reconcilable
from ..objects.edits import merge
from ..objects.identity import CRD
from ..objects.layout import Placement
from ..plan import settings
from .object_check import ObjectCheck
from .outputs import unknown_in_preview

#: The fields that say which object it is.
_IDENTITY = ("apiVersion", "kind", "metadata")


def object_inputs(placement: Placement, options: pulumi.ResourceOptions, check: ObjectCheck) -> Manifest:
    """This also sets the options that only an object has."""
    identity = placement.identity
    # A replacement has the same name. If the old object were deleted last, as is Pulumi's default, both would be gone.
    options.delete_before_replace = True
    if identity.kind == "Secret":
        # An annotation that kubectl adds to the live Secret holds all of its data.
        options.additional_secret_outputs = ["data", "stringData", "metadata", "__inputs"]
    if not placement.source:
        return {}
    if identity in check.changes.reconciled and not identity.is_built_in and check.found_missing(identity):
        # The provider cannot update an object that is gone.
        options.replace_on_changes = ["metadata"]
    if placement.saved and "ttlSecondsAfterFinished" in placement.saved.live.get("spec", {}):
        # This Job may have deleted itself.
        options.replace_on_changes = ["metadata", "spec"]
    inputs, source = placement.inputs, placement.source
    if identity.namespace == "kube-system":
        # Only Slipway's own objects can hold a node's address, which a library program may not know yet.
        inputs = unknown_in_preview(inputs)
    if source.made_from_secrets or (source.secret_strings and identity.short_kind not in (CRD, "Secret")):
        hidden = secrecy.hidden(inputs, source.secret_strings, source.made_from_secrets, pulumi.Output.secret)
        fields = [key for key in inputs if hidden[key] != inputs[key]]
        if fields and placement.saved and not check.changes.ownership.state.inventory_attempt:
            # A state of format 1 has a chart's values in plain outputs, which only an update would rewrite.
            options.additional_secret_outputs = [*(options.additional_secret_outputs or ()), *fields, "__inputs"]
        inputs = hidden
    if identity.kind == "Secret":
        # The provider hides the data too, but a first preview runs without the provider.
        inputs = inputs | {key: pulumi.Output.secret(inputs[key]) for key in inputs if key not in _IDENTITY}
    return dict(merge(inputs, {"metadata": {"annotations": _annotations(placement, check)}}))


def _annotations(placement: Placement, check: ObjectCheck) -> dict[str, pulumi.Input[str]]:
    identity, changes = placement.identity, check.changes
    annotations: dict[str, pulumi.Input[str]] = {}
    if identity.short_kind == CRD and not placement.saved and any(guards.bundle_of(placement.inputs)):
        # If the cluster has this CRD already, a dry run would fail before `check-objects` could give the remedy.
        annotations["pulumi.com/patchForce"] = check.unknown_until_run("true")
    if not placement.saved and any(placement.source is each for each in changes.ownership.handed_over):
        # So would one of an object that another tool has made.
        annotations["pulumi.com/patchForce"] = check.unknown_until_run("true")
    if identity.is_rewritten_by_kubeadm:
        # A new value makes the provider apply the patch again after kubeadm has written over it.
        config = changes.plan.config
        annotations["slipway/after"] = digest([config.kubernetes_version, *settings.of_proxy(config).values()])
    if changes.edit_mark(identity):
        annotations["slipway/edit"] = changes.edit_mark(identity)
    if changes.reconcile_mark and identity in changes.reconciled:
        # A dry run would fail for an object that is gone.
        annotations[RECONCILE] = check.unknown_until_run(changes.reconcile_mark)
    elif changes.reconcile_mark and is_reconcilable(identity):
        annotations[RECONCILE] = changes.reconcile_mark
    return annotations
