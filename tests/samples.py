"""Stack values for tests that reach no host."""

from components.plan.history import History
from components.plan.security import as_founded
from components.plan.steps import Plan

from components.config.stack_file import read_values

#: What `prepare` reads of preflight's report.
FACTS = {"owner": "", "architecture": "amd64", "services": "firewalld"}


def node(role, last_octet, **more):
    return {"role": role, "address": f"203.0.113.{last_octet}", **more}


def control_plane(last_octet, **more):
    return node("control-plane", last_octet, **more)


def worker(last_octet, **more):
    return node("worker", last_octet, **more)


def five_nodes(**changes):
    return {
        "cp1": control_plane(11),
        "cp2": control_plane(12),
        "cp3": control_plane(13),
        "w1": worker(101),
        "w2": worker(102),
    } | changes


def values(**changes):
    """A valid stack of five nodes. A change to None removes the key."""
    usual = {
        "kubernetesVersion": "1.36.4",
        "firstControlPlane": "cp1",
        "nodes": five_nodes(),
        "network": {"cni": "kube-router"},
    }
    return {key: value for key, value in (usual | changes).items() if value is not None}


def plan(history=None, **changes):
    stack, history = read_values(values(**changes)), history or History()
    config = as_founded(stack.config, history)
    return Plan(config, history, "slipway", "test", "cluster", "0123456789abcdef", secrets=stack.secrets)
