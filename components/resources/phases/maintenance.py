"""Timers and certificates of the nodes that have joined."""

from functools import partial

import pulumi

from ...state.reports import KubeletRenewalReport
from ...steps.maintenance import RenewKubelets
from ..commands import After, Later, result_of
from ..run import Run


def maintain_control_planes(run: Run) -> After:
    """Certificates are renewed on one control plane or member of etcd at a time, and before anything needs the API."""
    last = run.first.maintain(run.retries, after=[])
    for name in run.plan.membership.reachable:
        if name != run.first.name and not run.plan.config.nodes[name].is_worker:
            run.nodes[name].stay(after=[run.first])
            last = run.nodes[name].maintain(run.retries, after=[last])
    return [last]


def renew_kubelets(run: Run, after: After) -> After:
    renewal, commands = run.plan.kubelet_renewal, run.bootstrap.commands
    if not renewal.nodes:
        commands.keep(RenewKubelets.key_for())
        return after

    def warn(report: KubeletRenewalReport) -> None:
        for warning in renewal.warnings(report):
            pulumi.log.warn(warning)

    pulumi.log.info(f"Kubelet certificates to check, and to renew if they have expired: {len(renewal.nodes)}.")
    keys = pulumi.Output.all(**{name: run.nodes[name].login.keys for name in (run.first.name, *renewal.nodes)})
    renewed = commands.here(Later.of(RenewKubelets, "", partial(RenewKubelets.planned, run.plan), keys), after)
    result_of(renewed, RenewKubelets.Result).apply(warn)
    return [renewed]
