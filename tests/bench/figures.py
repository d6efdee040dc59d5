"""What a benchmark yields, and how it is measured."""

import contextlib
import json
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    #: The most that it may be. None for a figure that is only given.
    target: float | None
    detail: str = ""

    @property
    def is_missed(self):
        return self.target is not None and self.value > self.target

    def __str__(self):
        target = f" (target {self.target:g}{', MISSED' if self.is_missed else ''})" if self.target is not None else ""
        return f"{self.what}: {self.value:.2f} {self.unit}{target}{f'; {self.detail}' if self.detail else ''}"


def listed(times):
    return f"{statistics.median(times):.1f} s ({', '.join(f'{each:.1f}' for each in times)})"


def ratio(what, times, against, target, allowance=0.0):
    value = (statistics.median(times) - allowance) / statistics.median(against)
    less = f", less {allowance:.1f} s," if allowance else ""
    return Figure(what, value, "times", target, f"{listed(times)}{less} against {listed(against)}")


def seconds_of(work, *arguments, **named):
    started = time.monotonic()
    work(*arguments, **named)
    return time.monotonic() - started


@contextlib.contextmanager
def memory_of(process):
    """Yields a list that gets, twice a second, the resident bytes of all processes in that one's session."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.5):
            sizes = subprocess.run(["ps", "-o", "rss=", "-s", str(process.pid)], capture_output=True).stdout
            samples.append(sum(map(int, sizes.split())) * 1024)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def state_bytes(stack, of_node=None):
    """Of the backend's checkpoint file."""
    file = next(Path(stack.folder).glob(f"state/.pulumi/stacks/*/{stack.name}.json"))
    if not of_node:
        return file.stat().st_size
    resources = json.loads(file.read_text())["checkpoint"]["latest"]["resources"]
    own = [each for each in resources if f"::cluster/{of_node}/" in f"{each['urn']}/"]
    return len(json.dumps(own, separators=(",", ":")))
