"""Slipway: kubeadm clusters on hosts reachable over SSH. docs/architecture.md is the map of this package."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .resources.library import Cluster

__all__ = ["Cluster"]


def __getattr__(name: str) -> object:
    """Only when it is asked for: the `slipway` command should not wait for Pulumi to load."""
    if name != "Cluster":
        raise AttributeError(name)
    from .resources.library import Cluster

    return Cluster
