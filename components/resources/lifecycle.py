"""Every phase of a run, in order. Pulumi runs side by side whatever these dependencies leave free."""

from dataclasses import dataclass

import pulumi

from .phases import (
    api,
    authority,
    etcd,
    hooks,
    hosts,
    join,
    key_rotation,
    maintenance,
    objects,
    protection,
    readiness,
    removal,
    rolling_update,
    takeover,
)
from .run import Run


@dataclass(frozen=True)
class Outcome:
    kubeconfig: pulumi.Output[str]
    #: A resource that comes after every node and every object.
    end: pulumi.CustomResource


def lifecycle(run: Run) -> Outcome:
    # No host is changed before every host has been checked.
    protection_saved = protection.save_protection(run)
    hosts.run_preflights(run)
    surveyed = takeover.survey(run)
    checked = hosts.check_hosts(run, surveyed)
    prepared = hosts.prepare_hosts(run, after=checked, protection=protection_saved)

    # Take the cluster over, bootstrap it, or repair the one that exists.
    taken_over = takeover.take_over(run, surveyed)
    join.bootstrap_first_control_plane(run, after=taken_over)
    maintained = maintenance.maintain_control_planes(run)
    renewed = maintenance.renew_kubelets(run, after=prepared + maintained)
    repaired = removal.remove_dead_nodes(run, after=renewed)
    reissued = authority.sign_with_the_new(run, after=repaired)

    # Update etcd and the control planes.
    begun = rolling_update.begin(run, after=reissued)
    edited = objects.apply_edits_first(run, after=begun)
    has_keys = key_rotation.begin(run, after=edited)
    members = rolling_update.update_etcd(run, after=has_keys)
    voters = etcd.add_members(run, after=members)
    control_planes = rolling_update.update_control_planes(run, after=voters)
    configured = key_rotation.finish(run, after=control_planes)
    access = api.fetch_kubeconfig(run, after=configured)
    dns = api.configure_coredns(run, after=configured)

    # Add nodes, and then update the workers.
    joined = join.join_nodes(run, after=configured)
    labelled = api.apply_labels_and_taints(run, after=configured + joined)
    resources = objects.check_objects(run, access)
    network = resources.apply_early(control_planes=join.control_plane_joins(run))
    # Evicted pods must find the wanted labels and taints. With no worker to update, nothing waits for those.
    schedulable = labelled if run.plan.update.batches else configured + joined
    updated = rolling_update.update_workers(run, after=schedulable + network + dns)
    signed = api.sign_kubelet_certificates(run, after=updated)
    generations = resources.network_generations()
    spread = readiness.spread_dns(run, generations, after=dns)
    ready = readiness.wait_until_ready(run, generations, after=updated + spread)

    # Leaving nodes are drained once those that replace them are Ready.
    welcomed = hooks.after_joins(run, after=labelled + ready + signed)
    released = hooks.before_removals(run, after=welcomed)
    removed = removal.remove_leaving_nodes(run, after=released)
    applied = objects.apply_the_rest(run, resources, after=removed)
    readiness.wait_for_restored_workloads(run, after=[applied])
    ended = authority.drop_the_old(run, after=applied)
    protection.protect(run, after=ended)
    return Outcome(access.kubeconfig, ended)
