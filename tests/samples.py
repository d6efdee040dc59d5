"""Stack values for tests that reach no host."""

import datetime

from components.config.stack_file import read_values
from components.plan import Plan
from components.state import ClusterState
from components.state.reports import HostFacts
from components.steps.prepare import Found

NOW = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)
#: What preflight reports of a host that may join.
BLANK_HOST = {
    **dict.fromkeys(("target", "nonce", "machine", "product_uuid", "hostname", "own_addresses", "owner", "ca"), ""),
    **dict.fromkeys(("missing_commands", "missing_features", "traces_of_a_cluster", "services", "unreachable"), ""),
    "architecture": "amd64",
    "system": "rocky rhel",
    "kernel": "5.14.0-el9",
    "cpus": "2",
    "memory_kb": "4000000",
    "free_mb": "9000 9000",
    "cgroup": "2",
    "listening_ports": "22",
    "nameservers": "203.0.113.53",
}


def facts(**changes):
    return HostFacts.from_text("\n".join(f"{key}={value}" for key, value in (BLANK_HOST | changes).items()))


def found(has_scripts=False, **changes):
    """Returns what the steps before `prepare` have found on such a host."""
    return Found("t", facts(**changes), has_scripts)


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


def plan(state=None, **changes):
    stack = read_values(values(**changes))
    return Plan(
        stack.config, state or ClusterState(), "slipway", "test", "0123456789abcdef", NOW, secrets=stack.secrets
    )
