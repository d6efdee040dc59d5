"""The first work on a running API: the kubeconfig, CoreDNS, the Nodes' labels, and the kubelets' certificates."""

from functools import partial

import pulumi

from ...plan import endpoint
from ...state.reports import NodeObjectsReport
from ...steps.cluster import ApplyNodeObjects, FetchKubeconfig, SignKubeletCertificates
from ...steps.coredns import ConfigureCoreDns
from ...steps.files.kubeconfig import for_operator
from ...steps.sealing import new_seal
from ...steps.session import relay_to_api, saved_keys
from ...transport import tunnel
from ...transport.ssh import HostKeys
from ..commands import After, Later, result_of, sealed_result_of
from ..run import ApiAccess, Run


def fetch_kubeconfig(run: Run, after: After) -> ApiAccess:
    plan = run.plan
    step = Later.of(FetchKubeconfig, "", partial(FetchKubeconfig.planned, plan, seal=new_seal()), run.ca)
    fetch = run.on_first(step, after, is_done=FetchKubeconfig.is_done(plan), reports_secret=True)
    report, saved = sealed_result_of(fetch, FetchKubeconfig.Result), plan.state.report(FetchKubeconfig.Result)
    if saved and pulumi.runtime.is_dry_run():
        # An unknown kubeconfig would show every Kubernetes object as changing.
        report = pulumi.Output.secret(saved)
    kubeconfig = report.apply(lambda known: for_operator(known.admin_conf, plan))
    if plan.config.tunnels:
        kubeconfig = _through_a_tunnel(run, kubeconfig)
    run.kubeconfig = kubeconfig
    return ApiAccess(kubeconfig, fetch)


def configure_coredns(run: Run, after: After) -> After:
    """This comes before the workers join, while a new cluster has no CoreDNS pod to restart."""
    if not ConfigureCoreDns.is_needed(run.plan) and not run.retries.lists(ConfigureCoreDns.key_for()):
        return []
    step = ConfigureCoreDns.planned(run.plan)
    return [run.retries.on_host(run.bootstrap.commands, step, run.first.login, [run.first, *after])]


def apply_labels_and_taints(run: Run, after: After) -> After:
    plan = run.plan

    def warn_of_unmanaged_nodes(report: NodeObjectsReport) -> None:
        others = sorted(set(report.others) - {*plan.config.nodes, *plan.membership.leaving})
        if others and report != plan.state.report(NodeObjectsReport) and not pulumi.runtime.is_dry_run():
            pulumi.log.warn(f"The stack file does not list these Nodes, which stay: {', '.join(others)}.")

    step = Later.of(ApplyNodeObjects, "", partial(ApplyNodeObjects.planned, plan), run.ca)
    applied = run.retries.on_host(run.bootstrap.commands, step, run.first.login, [run.first, *after])
    result_of(applied, ApplyNodeObjects.Result).apply(warn_of_unmanaged_nodes)
    return [applied]


def sign_kubelet_certificates(run: Run, after: After) -> After:
    """Returns nothing if there is nothing to wait for."""
    if not run.plan.config.signs_kubelets:
        return []
    return [run.on_first(SignKubeletCertificates.planned(run.plan), after)]


def _through_a_tunnel(run: Run, kubeconfig: pulumi.Output[str]) -> pulumi.Output[str]:
    """The tunnel lasts as long as this program, which Pulumi keeps until the deletions too are done."""
    plan = run.plan

    def serve(keys: HostKeys) -> None:
        tunnel.serve_in_background(endpoint.tunnel_port(plan.config, plan.cluster_id), relay_to_api(plan, keys))

    if not pulumi.runtime.is_dry_run():
        return pulumi.Output.all(kubeconfig, run.first.login.keys.apply(serve))[0]
    keys = saved_keys(plan, plan.config.first)
    if all(keys.values()):
        serve(keys)
    return kubeconfig
