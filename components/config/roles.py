"""What a node of each role runs. Ask for the capability that you need, and never for the role."""

from typing import TYPE_CHECKING


class Capabilities:
    """A mixin for whatever has a `role`: a node of the stack file, or the record of one that has joined."""

    if TYPE_CHECKING:

        @property
        def role(self) -> str: ...

    @property
    def runs_etcd(self) -> bool:
        return self.role == "control-plane"

    @property
    def runs_api_server(self) -> bool:
        """A node that runs the API server also runs the controller manager and the scheduler."""
        return self.role == "control-plane"

    @property
    def runs_kubelet(self) -> bool:
        """Whether the node has a kubelet that registers a Node object."""
        return self.role in ("control-plane", "worker")

    @property
    def is_worker(self) -> bool:
        """Whether the node runs a kubelet and no part of the control plane."""
        return self.runs_kubelet and not self.runs_api_server and not self.runs_etcd
