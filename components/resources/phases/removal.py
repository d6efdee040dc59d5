"""Taking nodes out of the cluster. Pulumi resets their hosts last, when it deletes their teardowns."""

from ...steps.removal import ForceRemoveNodes, RecoverEtcd, RemoveNodes
from ..commands import After
from ..run import Run


def remove_dead_nodes(run: Run, after: After) -> After:
    recover = RecoverEtcd.planned(run.plan)
    if recover:
        after = [run.bootstrap.commands.on_host(recover, run.nodes[recover.host.node].login, [run.first, *after])]
    run.bootstrap.commands.keep(RecoverEtcd.key_for())
    return run.on_first_if_needed(ForceRemoveNodes, ForceRemoveNodes.planned(run.plan), after)


def remove_leaving_nodes(run: Run, after: After) -> After:
    return run.on_first_if_needed(RemoveNodes, RemoveNodes.planned(run.plan), after)
