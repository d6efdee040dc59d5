"""Taking nodes out of the cluster. Pulumi resets their hosts last, when it deletes their teardowns."""

from ...state.reports import TeardownReport
from ...steps.removal import DrainLeavingNodes, ForceRemoveNodes, RecoverEtcd, RemoveNodes, StopApiServer
from ..commands import After
from ..login import Login
from ..run import Run


def remove_dead_nodes(run: Run, after: After) -> After:
    recover = RecoverEtcd.planned(run.plan)
    if recover:
        after = [run.bootstrap.commands.on_host(recover, run.nodes[recover.host.node].login, [run.first, *after])]
    run.bootstrap.commands.keep(RecoverEtcd.key_for())
    return run.on_first_if_needed(ForceRemoveNodes, ForceRemoveNodes.planned(run.plan), after)


def remove_leaving_nodes(run: Run, after: After) -> After:
    after = run.on_first_if_needed(DrainLeavingNodes, DrainLeavingNodes.planned(run.plan), after)
    after = _stop_api_servers(run, after)
    return run.on_first_if_needed(RemoveNodes, RemoveNodes.planned(run.plan), after)


def _stop_api_servers(run: Run, after: After) -> After:
    plan, commands = run.plan, run.bootstrap.commands
    for name in plan.membership.api_servers_to_stop:
        login = Login.as_saved(name, plan.state.commands[TeardownReport.key(name)])
        after = [commands.on_host(StopApiServer.planned(plan, name), login, after)]
    # The steps stay until the next removal of a control plane, so that the preview after this one is empty.
    if not plan.membership.api_servers_to_stop:
        commands.keep(*(key for key in plan.state.keys if key.endswith(f"/{StopApiServer.name}")))
    return after
