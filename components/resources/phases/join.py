"""Bootstrapping the cluster, and joining nodes to it."""

from functools import partial

from ...steps.join import CreateCredentials
from ..commands import After, Later, sealed_result_of
from ..run import Run
from . import etcd


def bootstrap_first_control_plane(run: Run, after: After) -> None:
    """Whatever needs the cluster depends on `run.first` itself."""
    if run.first.has_joined:
        run.first.stay(after=[])
    else:
        run.first.init(after=etcd.bootstrap(run, after=after + run.first.upload_backup()))


def join_nodes(run: Run, after: After) -> After:
    """Control planes join one at a time, since etcd takes one learner. Workers join beside them."""
    plan, first = run.plan, run.first
    joining = [run.nodes[name] for name in plan.membership.kubernetes_nodes(plan.membership.joining)]
    if not joining and not plan.state.has(CreateCredentials.key_for()):
        _keep_workers(run, after=[first])
        return []

    # One set serves all joins, so the first control plane gets one connection however many there are.
    step = Later.of(CreateCredentials, "", partial(CreateCredentials.planned, plan), run.first_record)
    prepared = [node.preparation for node in joining]
    created = run.on_first(step, [*after, *prepared], is_done=not joining, reports_secret=True)
    credentials = sealed_result_of(created, CreateCredentials.Result)
    _keep_workers(run, after=[first, created])

    previous = first
    for node in joining:
        if plan.config.nodes[node.name].runs_api_server:
            node.join(credentials, run.etcd_ca, after=[first, previous.kubeadm])
            previous = node
        else:
            node.join(credentials, None, after=[first])
        if not plan.config.nodes[node.name].is_worker:
            node.maintain(run.retries, after=[])
    return [node.kubeadm for node in joining]


def control_plane_joins(run: Run) -> After:
    return [run.nodes[name].kubeadm for name in run.plan.config.control_planes if name in run.nodes]


def _keep_workers(run: Run, after: After) -> None:
    """They keep the dependencies that they joined with. Pulumi writes the whole state for each one that changes."""
    for name in run.plan.membership.reachable:
        if run.plan.config.nodes[name].is_worker:
            run.nodes[name].stay(after=[run.nodes[name].teardown, *after])
