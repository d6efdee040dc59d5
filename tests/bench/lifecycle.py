"""Three control planes and two workers, in turns by the bare script and by Slipway, on the same hosts wiped."""

import statistics
from collections import defaultdict

from tests.lab.process import say
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

from .bare import BareCluster
from .empty import EmptyStack
from .figures import Figure, ratio, seconds_of, state_bytes

NODES, ADDED = ("cp1", "cp2", "cp3", "w1", "w2"), "w3"
NEWER = KUBERNETES_VERSIONS[-1]


def measure_building(lab, folder, rounds):
    ours, theirs = in_turns(lab, folder, rounds, build_by_script, build_by_slipway)
    yield ratio("Create 3+2", ours["create"], theirs["create"], 0.9)
    yield ratio("Add one worker", ours["add"], theirs["add"], 1.1, statistics.median(ours["no change"]))
    yield ratio("No-change up", ours["no change"], ours["empty program"], 1.3)
    yield Figure("Hosts that a no-change up connects to", sum(ours["connected"]), "hosts", 0)
    yield Figure("State of the added worker's own resources", statistics.median(ours["state"]) / 1e3, "KB", 50)


def measure_upgrading(lab, folder, rounds):
    ours, theirs = in_turns(lab, folder, rounds, upgrade_by_script, upgrade_by_slipway)
    yield ratio("Upgrade 3+2", ours["upgrade"], theirs["upgrade"], 0.6)
    yield Figure("State that an upgrade adds for each node", statistics.median(ours["state"]) / 1e3, "KB", None)


def in_turns(lab, folder, rounds, by_script, by_slipway):
    ours, theirs = defaultdict(list), defaultdict(list)
    for number in range(rounds):
        cluster = Cluster(lab, folder / str(number), NODES, {})
        for figures, work in ((theirs, by_script), (ours, by_slipway)):
            lab.remove()
            lab.start(*NODES, ADDED)
            for what, value in work(cluster):
                say(f"Round {number + 1}, {work.__name__}, {what}: {value:.1f}")
                figures[what].append(value)
    return ours, theirs


def build_by_script(cluster):
    bare = BareCluster(cluster.lab, cluster.values)
    yield "create", seconds_of(bare.create)
    yield "add", seconds_of(bare.add, ADDED)


def build_by_slipway(cluster):
    yield "create", cluster.up().seconds
    yield from with_no_change(cluster)
    cluster.edit_node(ADDED)
    yield "add", cluster.up().seconds
    yield "state", state_bytes(cluster, of_node=ADDED)


def upgrade_by_script(cluster):
    bare = BareCluster(cluster.lab, cluster.values)
    bare.create()
    yield "upgrade", seconds_of(bare.upgrade, NEWER)


def upgrade_by_slipway(cluster):
    cluster.up()
    before = state_bytes(cluster)
    cluster.edit(kubernetesVersion=NEWER)
    yield "upgrade", cluster.up().seconds
    yield "state", (state_bytes(cluster) - before) / len(NODES)


def with_no_change(cluster):
    empty = EmptyStack(cluster)
    empty.up()
    before = cluster.connections()
    for _ in range(3):
        for what, stack in (("empty program", empty), ("no change", cluster)):
            yield what, stack.time("up", "--yes", "--skip-preview", "--expect-no-changes")
    yield "connected", len(cluster.connected_since(before))
