"""A lab host's power supply: boots it, and does so again when it reboots. It ends when the host stops otherwise."""

import contextlib
import ctypes
import os
import signal
import sys
import time

from .lab import Lab

_PR_SET_CHILD_SUBREAPER = 36


def _ends_in_a_reboot() -> bool:
    """In a PID namespace, the kernel's reboot ends process 1 as if by SIGHUP."""
    statuses = []
    with contextlib.suppress(ChildProcessError):
        while True:
            statuses.append(os.waitstatus_to_exitcode(os.wait()[1]))
    return -signal.SIGHUP in statuses


def main(lab: str, name: str) -> None:
    host = Lab(lab).host(name)
    # So that the host's process 1 becomes a child of this one when its own parent ends.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    host.boot()
    while _ends_in_a_reboot():
        host.stop()
        # A real machine is away for longer, which is how a client notices that it has gone down.
        time.sleep(3)
        host.boot()


if __name__ == "__main__":
    main(*sys.argv[1:])
