"""Slipway: kubeadm clusters on hosts reachable over SSH. docs/architecture.md is the map of this package."""

import gc
import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .resources.library import Cluster

__all__ = ["Cluster", "deploy"]


def deploy() -> None:
    """Is the whole of a Pulumi program: one cluster, as the stack file describes it."""
    # Modules and CRDs are a great many objects that live to the end, and collecting would walk them over and over.
    gc.set_threshold(200_000)
    # When a step fails the engine interrupts this program, and Python's traceback would bury the step's own message.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    from .resources import deploy_stack

    deploy_stack()
    # Nor need they be walked when the program ends.
    gc.freeze()


def __getattr__(name: str) -> object:
    """Only when it is asked for: the `slipway` command should not wait for Pulumi to load."""
    if name != "Cluster":
        raise AttributeError(name)
    from .resources.library import Cluster

    return Cluster
