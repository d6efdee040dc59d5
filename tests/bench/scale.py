"""50 and 500 nodes, with the real engine, providers and API server, and hosts that only answer."""

import contextlib
from ipaddress import ip_network

from tests.lab.process import run, say
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings
from tests.pulumi_stack import Stack

from .answering_hosts import answering_hosts
from .api_server import api_server
from .empty import EmptyStack
from .figures import Figure, memory_of, ratio, state_bytes

SMALL, LARGE = 50, 500
NO_CHANGE = ("up", "--yes", "--skip-preview", "--expect-no-changes")
#: Routed to loopback, in the benchmark's own network namespace.
NETWORK = ip_network("10.215.0.0/22")


@contextlib.contextmanager
def simulated_hosts(folder):
    """Yields their key's file, and a list that gets each step that they are asked for."""
    run("ip", "route", "replace", "local", str(NETWORK), "dev", "lo")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key := folder / "id_ed25519")
    with api_server(folder, str(NETWORK[1])) as cluster, answering_hosts(f"{key}.pub", *cluster) as asked:
        yield key, asked


def measure(_lab, folder, rounds):
    with simulated_hosts(folder) as (key, asked):
        stacks = {size: stack_of(size, folder / str(size), key) for size in (SMALL, LARGE)}
        yield from compare("First preview", stacks, rounds, "preview")
        for size, stack in stacks.items():
            say(f"Building {size} nodes")
            stack.save_state_only_at_the_end()
            yield Figure(f"First up of {size} nodes, saving the state only at the end", stack.up().seconds, "s", None)
            del stack.environment["PULUMI_SKIP_CHECKPOINTS"]
        built = state_bytes(stacks[LARGE]) - state_bytes(stacks[SMALL])
        asked.clear()
        yield from compare("No-change up", stacks, rounds, *NO_CHANGE)
        yield against_empty_commands(stacks[LARGE], rounds)
        yield Figure("Steps run by a no-change up", len(asked), "steps", 0)
        for size, stack in stacks.items():
            stack.edit(nodes=nodes_of(size + 1))
            yield Figure(f"Adding a worker to {size} nodes, saving at each step", stack.up().seconds, "s", None)
    yield Figure("State for each worker", built / (LARGE - SMALL) / 1e3, "KB", 50)


def against_empty_commands(stack, rounds):
    empty, ours, theirs = EmptyStack(stack), [], []
    empty.save_state_only_at_the_end()
    empty.up()
    del empty.environment["PULUMI_SKIP_CHECKPOINTS"]
    for _ in range(rounds):
        for times, each in ((theirs, empty), (ours, stack)):
            times.append(each.finish(each.start(*NO_CHANGE), ok=True).seconds)
    return ratio(f"No-change up of {LARGE} nodes, against as many empty Commands", ours, theirs, 1.3)


def nodes_of(size, network=NETWORK):
    names = ["cp1", "cp2", "cp3", *(f"w{number}" for number in range(1, size - 2))]
    return {
        name: {"role": "control-plane" if name.startswith("cp") else "worker", "address": str(address)}
        for name, address in zip(names, network.hosts(), strict=False)
    }


def stack_of(size, folder, key):
    settings = lab_settings() | {"nodes": nodes_of(size), "artifacts": artifact_settings()}
    settings["ssh"]["privateKeyFile"] = str(key)
    settings["network"]["podSubnet"] = "10.128.0.0/14"
    return Stack(folder, settings)


def compare(what, stacks, rounds, *command):
    times, peak = {size: [] for size in stacks}, 0
    for _ in range(rounds):
        for size, stack in stacks.items():
            process = stack.start(*command)
            with memory_of(process) as samples:
                times[size].append(stack.finish(process, ok=True).seconds)
            peak = max(peak, *samples)
    yield ratio(f"{what}, {LARGE} nodes against {SMALL}", times[LARGE], times[SMALL], 11)
    yield Figure(f"{what}, memory of all processes at its peak", peak / 1e9, "GB", 1.5)
