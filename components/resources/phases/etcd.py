"""Adding members to a separate etcd, one at a time. Nothing here has work where etcd is stacked."""

import pulumi

from ...plan import separate_etcd
from ...state.reports import HostFacts
from ...steps.etcd import ShareEtcdCa
from ..commands import After, result_of, sealed_result_of
from ..run import Run


def bootstrap(run: Run, after: After) -> After:
    """A new cluster's members come before `kubeadm init`. So they wait for a step on the first control plane."""
    if not run.plan.config.has_separate_etcd:
        return after
    facts = {name: result_of(run.nodes[name].preflight, HostFacts) for name in run.plan.membership.joining_etcd}
    may_bootstrap = pulumi.Output.all(**facts).apply(lambda known: separate_etcd.may_bootstrap(run.plan, known))
    return _join(run, may_bootstrap, [run.first.preparation, *after])


def add_members(run: Run, after: After) -> After:
    """This comes before the control planes are updated, which is how the API servers learn of the members."""
    plan = run.plan
    if not plan.config.has_separate_etcd or not plan.state.has_cluster:
        return after
    if not any(plan.config.nodes[name].holds_separate_etcd_ca for name in plan.membership.joining):
        run.bootstrap.commands.keep(ShareEtcdCa.key_for())
        return after
    return _join(run, False, [run.first, *after])


def _join(run: Run, may_bootstrap: pulumi.Input[bool], after: After) -> After:
    plan = run.plan
    last: pulumi.Resource
    last = shared = run.bootstrap.commands.on_host(
        ShareEtcdCa.planned(plan), run.first.login, after, reports_secret=True
    )
    run.etcd_ca = sealed_result_of(shared, ShareEtcdCa.Result)
    for name in plan.membership.joining_etcd:
        last = run.nodes[name].join_etcd(run.etcd_ca, may_bootstrap, [*after, last])
        if not plan.config.nodes[name].has_node_object:
            run.nodes[name].maintain(run.retries, after=[])
    return [last]
