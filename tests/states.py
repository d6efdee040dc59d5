"""Small states for tests of one decision. tests/registrations has whole runs, from real states."""

from components.plan import settings
from components.state import ClusterState, Notes, SavedCommand
from components.state.report import as_lines
from tests.samples import BLANK_HOST, five_nodes, plan, values


def saved(report, **notes):
    """Returns a command that has reported this."""
    return SavedCommand(Notes(**notes).line(), as_lines(report))


def sent(step, report=None):
    """Returns the command of a step that has succeeded."""
    return SavedCommand(step.stdin(ClusterState()), as_lines(report or {}))


def without(name):
    return {other: node for other, node in five_nodes().items() if other != name}


def record_of(name, **changes):
    config = plan(**changes).config
    record = settings.identity(config, name) | settings.of_node(config, name)
    if config.nodes[name].runs_api_server:
        record |= settings.immutable(config) | settings.of_cluster(config) | {"names": config.nodes[name].address}
        record["encryptionKey"] = settings.encryption_generation(config)
    return record | {"teardown": "t", "instanceId": "", "nonce": "n", "ca": "ours"}


def prepared(name, **changes):
    return {"machine": name, "instanceId": "", "teardown": "t", "nonce": "n", "ip": "203.0.113.1"} | changes


def after_a_run(joined=None, version="1.36.4", nodes=None, **reports):
    """A report named `w1_prepare` is that of the step w1/prepare."""
    commands, nodes = {}, nodes or values()["nodes"]
    for name in nodes:
        commands[f"{name}/preflight"] = saved(BLANK_HOST)
        commands[f"{name}/teardown"] = saved({})
        commands[f"{name}/prepare"] = saved(prepared(name))
    for name in nodes if joined is None else joined:
        commands[f"{name}/kubeadm"] = saved(record_of(name, kubernetesVersion=version, nodes=nodes))
    return ClusterState(commands | {name.replace("_", "/"): saved(report) for name, report in reports.items()})


def with_steps(state, commands):
    return ClusterState({**state.commands, **commands})


def reported(state, name, step, **report):
    """Returns the state after that step of the rolling update with the id `r`."""
    usual = {"member": state.node(name).generation, "nonce": "r"}
    return with_steps(state, {f"{name}/{step}": saved(usual | report, operation="r")})


def in_progress(name, **purpose):
    usual = {"kubernetesVersion": "1.36.4", "programs": "true", "reboot": ""}
    return reported(after_a_run(), name, "drain", **usual | purpose)
