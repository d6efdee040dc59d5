"""What the two steps that run when a node leaves the state are sent: `removal-check`, and then `teardown`."""

from . import endpoint
from .bundles import script
from .shell import Value
from .steps import Plan


def removal_check(plan: Plan, name: str) -> str:
    return plan.heading(name, "removal-check") + script("removal-check.sh")


def teardown(plan: Plan, name: str) -> str:
    config = plan.config
    variables: dict[str, Value] = {
        "cni": config.network.cni,
        "pod_subnets": config.network.pod_subnet.split(","),
        "floating_address": endpoint.floating_address(config, name),
        "lifted_protection": plan.protection.lifted_id,
    }
    if config.adopt:
        # The script does not read it. The next run does, to know why this step has no `delete`.
        variables["adopting"] = True
    if config.nodes[name].is_control_plane:
        return plan.with_scripts(name, "teardown", "teardown", backup_folder=config.backup.folder, **variables)
    return plan.heading(name, "teardown", **variables) + script("kept-teardown.sh")
