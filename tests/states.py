"""States as runs leave them, for tests that reach no host."""

from components.plan.history import History, SavedStep

from components.plan import settings
from tests.samples import FACTS, five_nodes, plan, values


def saved(report):
    return SavedStep(stdout=settings.as_lines(report))


def without(name):
    return {other: node for other, node in five_nodes().items() if other != name}


def record_of(name, **changes):
    config = plan(**changes).config
    record = settings.identity(config, name) | settings.of_node(config, name)
    if config.nodes[name].is_control_plane:
        record |= settings.fixed(config) | settings.of_cluster(config) | {"names": config.nodes[name].address}
        record |= {"defaults": "secure", "encryptionKey": settings.encryption_generation(config)}
    return record | {"teardown": "t", "instanceId": "", "nonce": "n", "ca": "ours"}


def after_a_run(joined=None, version="1.36.4", nodes=None, **reports):
    """A report named `w1_prepare` is that of the step w1/prepare."""
    steps, nodes = {}, nodes or values()["nodes"]
    for name in nodes:
        steps[f"{name}/preflight"] = saved(FACTS)
        steps[f"{name}/teardown"] = SavedStep()
        steps[f"{name}/prepare"] = saved({"machine": name, "instanceId": "", "teardown": "t"})
    for name in nodes if joined is None else joined:
        steps[f"{name}/kubeadm"] = saved(record_of(name, kubernetesVersion=version, nodes=nodes))
    return History(steps | {name.replace("_", "/"): saved(report) for name, report in reports.items()})


def with_steps(history, steps):
    return History({**history.steps, **steps})


def reported(history, name, step, **report):
    """The history after that step of a roll."""
    return with_steps(history, {f"{name}/{step}": saved({"member": history.incarnation(name), "nonce": "r"} | report)})


def half_way(name, **purpose):
    usual = {"kubernetesVersion": "1.36.4", "programs": "true", "reboot": ""}
    return reported(after_a_run(), name, "drain", **usual | purpose)
