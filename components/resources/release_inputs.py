"""The inputs of a Helm release's resource."""

import pulumi

from ..objects import Manifest, adoption, releases
from ..objects.layout import Placement
from .object_check import ObjectCheck
from .sdk import wait_for_output


def release_inputs(
    placement: Placement, options: pulumi.ResourceOptions, check: ObjectCheck, kubeconfig: pulumi.Output[str]
) -> Manifest:
    """This also sets the options that only a release has."""
    release, saved, changes = placement.identity, placement.saved, check.changes
    options.additional_secret_outputs = ["values", "manifest"]
    # Helm refuses to install a release twice, so `--replace` fails before anything is uninstalled.
    options.delete_before_replace = False
    if not placement.source:
        saved = changes.ownership.saved[release]
        inputs = dict(saved.live["__inputs"])
        if releases.has_failed(saved.live):
            # Pulumi upgrades a failed release whatever it is told. Waiting for the release would fail every run.
            options.ignore_changes = None
            inputs |= {"skipAwait": True, "disableCRDHooks": True}
        return _with_secret_values(inputs)

    inputs = releases.inputs_of(release, changes.ownership, changes.edit_mark(release))
    if saved and saved.live["__inputs"].get("allowNullValues") and release not in changes.changed_releases:
        # The provider warns of this input. But taking it away would upgrade the release, so it goes with an upgrade.
        inputs["allowNullValues"] = True
    if release in changes.adoptable_releases and check.found_installed(release):
        options.import_ = f"{inputs['namespace']}/{inputs['name']}"
    try:
        if options.import_ or (saved and releases.is_half_imported(saved.live) and check.has_run):
            installed = adoption.installed_manifest(inputs, wait_for_output(kubeconfig) or "")
            if installed is not None:
                inputs |= adoption.post_renderer(inputs, installed)
        elif saved and saved.live["__inputs"].get("postrender") and release not in changes.changed_releases:
            # Taking these inputs away would upgrade the release, so they stay until something else does.
            inputs |= adoption.post_renderer(inputs)
    except adoption.AdoptionError as error:
        raise pulumi.RunError(f"{release} cannot be adopted: {error}") from None
    return _with_secret_values(inputs)


def _with_secret_values(inputs: Manifest) -> Manifest:
    return inputs | {"values": pulumi.Output.secret(inputs.get("values", {}))}
