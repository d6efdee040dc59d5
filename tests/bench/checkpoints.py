"""The runs that change every node, at 50 and 500 nodes, with a file backend that saves the state at each step."""

from tests.lab.process import say
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

from .empty import EmptyStack
from .figures import Figure, memory_of, ratio, state_bytes
from .scale import LARGE, NO_CHANGE, SMALL, simulated_hosts, stack_of

WORK = FIRST, UPGRADE, AFTERWARDS = "First up", "Upgrade", "No-change up after the upgrade"


def measure(_lab, folder, _rounds):
    """Each is run once, since the large ones take hours together."""
    ours, empty = {}, {}
    with simulated_hosts(folder) as (key, _):
        for size in (SMALL, LARGE):
            stack = stack_of(size, folder / str(size), key)
            for work, ours[work, size], empty[work, size], memory in in_turns(stack):
                yield ratio(f"{work}, {size} nodes, against empty Commands", ours[work, size], empty[work, size], 1.3)
                yield Figure(f"{work}, {size} nodes, memory of all processes at its peak", memory / 1e9, "GB", 2)
                yield Figure(f"{work}, {size} nodes, state", state_bytes(stack) / 1e6, "MB", None)
    for work in WORK:
        for whose, times, target in (("Slipway", ours, 15), ("empty Commands", empty, None)):
            yield ratio(
                f"{work} of {whose}, {LARGE} nodes against {SMALL}", times[work, LARGE], times[work, SMALL], target
            )


def in_turns(stack):
    """Yields the work, Slipway's times, those of the empty Commands, and Slipway's memory."""
    built, memory = watched(stack, "up", "--yes", "--skip-preview")
    empty = EmptyStack(stack)
    yield FIRST, [built.seconds], [watched(empty, "up", "--yes", "--skip-preview")[0].seconds], memory

    stack.edit(kubernetesVersion=KUBERNETES_VERSIONS[-1])
    upgraded, memory = watched(stack, "up", "--yes", "--skip-preview")
    empty.follow(upgraded.changes)
    yield UPGRADE, [upgraded.seconds], [watched(empty, "up", "--yes", "--skip-preview")[0].seconds], memory

    unchanged, memory = watched(stack, *NO_CHANGE)
    yield AFTERWARDS, [unchanged.seconds], [watched(empty, *NO_CHANGE)[0].seconds], memory


def watched(stack, *command):
    process = stack.start(*command)
    with memory_of(process) as samples:
        run = stack.finish(process, ok=True, seconds=3 * 3600)
    say(f"{stack.folder.name}: {len(run.changes)} changes in {run.seconds:.0f} s")
    return run, max(samples)
