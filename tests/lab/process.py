"""Running programs, and telling the developer what is going on."""

import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


class LabError(Exception):
    """A failure that is shown as its message alone."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """The program's stdout. A failure carries the end of what it printed."""
    try:
        result = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True)
    except FileNotFoundError:
        raise LabError(f"{command[0]} is not installed.") from None
    if result.returncode:
        last_lines = "\n".join((result.stdout + result.stderr).splitlines()[-30:])
        raise LabError(f"{shlex.join(map(str, command))} failed with status {result.returncode}:\n{last_lines}")
    return result.stdout


def detach(*command: str | Path, log: Path, cwd: Path | None = None) -> None:
    """Starts a process that outlives this one."""
    with log.open("a") as output:
        detached = ("setsid", "--fork", *command)
        subprocess.run(detached, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=True)


@contextmanager
def progress(title: str) -> Iterator[None]:
    """Announces slow work, and shows every half minute that it is still going."""
    started, finished = time.monotonic(), threading.Event()

    def tick() -> None:
        while not finished.wait(30):
            say(f"    {title}: {time.monotonic() - started:.0f} s so far")

    say(f"==> {title}")
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def wait_for(what: str, holds: Callable[[], object], seconds: float = 60, every: float = 0.2) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise LabError(f"Gave up after {seconds:.0f} s of waiting for {what}.")
        time.sleep(every)
