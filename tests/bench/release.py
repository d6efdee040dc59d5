"""This code against the last release, in turns. A machine's speed varies by more than most changes do."""

import contextlib
from collections import defaultdict

from tests.engine.api_cluster import api_stacks
from tests.lab.process import say
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.manifests import manifest_mirror

from . import addons, scale
from .figures import Figure, ratio, state_bytes
from .lifecycle import NODES

ADDED, MANY = ("w3", "w4", "w5"), 200
#: Runs of the same code differ by as much.
SAME = 1.1
_NO_CHANGE = ("up", "--yes", "--skip-preview", "--expect-no-changes")


def measure(lab, folder, rounds):
    times = {"release": defaultdict(list), "checkout": defaultdict(list)}

    def take(code, stack, work):
        with stack.running_the_release() if code == "release" else contextlib.nullcontext():
            for what, seconds in work(stack):
                say(f"{code}, {what}: {seconds:.1f}")
                times[code][what].append(seconds)

    for number in range(rounds):
        for code in times:
            lab.remove()
            lab.start(*NODES, *ADDED)
            cluster = Cluster(lab, folder / f"{code}-{number}", NODES, {})
            take(code, cluster, on_real_hosts)
    yield Figure("A worker's own resources in the state", state_bytes(cluster, ADDED[0]) / 1e3, "KB", 50)
    lab.remove()
    with scale.simulated_hosts(folder) as (key, _):
        for number in range(rounds):
            for code in times:
                take(code, scale.stack_of(MANY, folder / f"many-{code}-{number}", key), on_simulated_hosts)
    (folder / "addons").mkdir()
    with api_stacks(folder / "addons") as new_stack:
        stack = new_stack()
        stack.edit(**addons.SETTINGS, mirror=stack.values["mirror"] | {"manifests": str(manifest_mirror())})
        for code in times:
            take(code, stack, with_large_addons)
    for what, ours in times["checkout"].items():
        yield ratio(f"{what}, against the release", ours, times["release"][what], SAME)


def on_real_hosts(cluster):
    yield "Create 3+2", cluster.up().seconds
    for name in ADDED:
        yield "No-change up", cluster.time(*_NO_CHANGE)
        cluster.edit_node(name)
        yield "Add one worker", cluster.up().seconds


def with_large_addons(stack):
    stack.up()
    for _ in range(3):
        yield "No-change preview with large addons", stack.time("preview", "--expect-no-changes")


def on_simulated_hosts(stack):
    """Only a preview: these hosts report in today's format, which the release cannot read."""
    yield f"First preview of {MANY} nodes", stack.preview().seconds
