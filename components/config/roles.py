"""What a node runs. Ask for the capability that you need, and never for the role."""

from typing import TYPE_CHECKING, Literal

#: A node's role together with its part in etcd. Hosts and states hold these words, and host/lib/capabilities.sh reads
#: them. `control-plane` has stacked etcd. Where etcd is separate, a control plane is an `api-server`.
Duties = Literal["control-plane", "worker", "etcd", "api-server", "api-server+etcd", "worker+etcd"]


class Capabilities:
    """A mixin for whatever has `duties`: a node of the stack file, or the record of one that has joined."""

    if TYPE_CHECKING:

        @property
        def duties(self) -> Duties: ...

    @property
    def runs_etcd(self) -> bool:
        return self.duties == "control-plane" or self.runs_separate_etcd

    @property
    def runs_separate_etcd(self) -> bool:
        """Whether the node is a member that Slipway adds to etcd. kubeadm adds a stacked one."""
        return self.duties.endswith("etcd")

    @property
    def runs_api_server(self) -> bool:
        """A node that runs the API server also runs the controller manager and the scheduler."""
        return self.duties.startswith(("control-plane", "api-server"))

    @property
    def has_node_object(self) -> bool:
        """An etcd host has none. Its kubelet only runs etcd, and knows no API."""
        return self.duties != "etcd"

    @property
    def is_worker(self) -> bool:
        """Whether the node runs pods, and no part of the control plane or of etcd."""
        return self.duties == "worker"

    @property
    def holds_separate_etcd_ca(self) -> bool:
        """Members and API servers issue their own certificates for etcd."""
        return self.duties not in ("control-plane", "worker")
