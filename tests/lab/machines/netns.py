"""Named network namespaces. A lab's processes are found by their namespace, never by a saved pid."""

import contextlib
import os
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

from ..process import detach, run, wait_for


@dataclass(frozen=True)
class Namespace:
    name: str

    @property
    def path(self) -> Path:
        return Path("/run/netns", self.name)

    def pids(self) -> list[int]:
        return [int(pid) for pid in run("ip", "netns", "pids", self.name).split()] if self.path.exists() else []

    def ip(self, *commands: str) -> None:
        run("ip", "-n", self.name, "-batch", "-", stdin="\n".join(commands) + "\n")

    def create(self) -> None:
        run("ip", "netns", "add", self.name)
        self.ip("link set lo up")

    def spawn(self, *command: str | Path, log: Path, cwd: Path | None = None) -> None:
        detach("nsenter", f"--net={self.path}", *command, log=log, cwd=cwd)

    def remove(self) -> None:
        def kill_what_is_left() -> bool:
            pids = self.pids()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        wait_for(f"the processes of {self.name} to end", kill_what_is_left)
        if self.path.exists():
            run("ip", "netns", "delete", self.name)


def listens(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=1).close()
    except OSError:
        return False
    return True
