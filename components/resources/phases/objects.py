"""The steps around the Kubernetes objects. resources/objects.py registers the objects themselves."""

import pulumi

from ...objects import guards, inventory, versions
from ...objects.edits_first import EditsFirst
from ...objects.node_manifests import NodeManifests
from ...state.objects import EDITS_ATTEMPT, INVENTORY, NODE_MANIFESTS_ATTEMPT, inventory_text
from ...steps.base import Step
from ...steps.objects import ApplyNodeManifests, EditObjects, RemoveObjects, RestoreReleases
from ..commands import After
from ..objects import Objects
from ..run import ApiAccess, Run


def apply_edits_first(run: Run, after: After) -> After:
    """This phase comes before any drain or wait. objects/edits_first.py says why."""
    edits = EditsFirst(run.plan, run.objects)
    attempt = edits.attempt()
    if attempt:
        after = [run.commands.record(EDITS_ATTEMPT, pulumi.Output.secret(attempt.text()), after)]
    if edits.has_work:
        after = [run.commands.on_host(EditObjects.planned(run.plan, edits), run.first.login, [run.first, *after])]
    run.commands.keep(EDITS_ATTEMPT, EditObjects.key_for())
    return after


def check_objects(run: Run, access: ApiAccess) -> Objects:
    resources = Objects(run, access)
    config, state = run.plan.config, run.plan.state
    for line in (
        *guards.warnings(run.objects),
        *versions.untested_pairs(config, state),
        *versions.missing_typha(config, state),
    ):
        pulumi.log.warn(line)
    for line in versions.newer_versions(config, state):
        pulumi.log.info(line)
    return resources


def apply_the_rest(run: Run, resources: Objects, after: After) -> pulumi.CustomResource:
    """Returns a resource that comes after every object."""
    commands = resources.commands

    def on_first(step: Step, after: After, is_done: bool = False) -> After:
        return [commands.on_host(step, run.first.login, [run.first, *after], is_done=is_done)]

    last = after + resources.apply_late(after)
    restore = RestoreReleases.planned(resources.changes)
    if restore:
        last = on_first(restore, last)
    manifests = NodeManifests(run.plan, run.objects)
    if manifests.is_used:
        saved = commands.record(NODE_MANIFESTS_ATTEMPT, manifests.attempt, last)
        last = on_first(ApplyNodeManifests.planned(manifests), [saved], is_done=not manifests.has_work)
    remove = RemoveObjects.planned(resources.changes)
    if remove:
        last = on_first(remove, last)
    commands.keep(RestoreReleases.key_for(), RemoveObjects.key_for())
    # The inventory is saved last, so that it only says what has happened.
    text = inventory_text(inventory.wanted_records(run.objects))
    return commands.record(INVENTORY, text, [*last, *commands.made.values()])
