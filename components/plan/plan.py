"""Everything that a run decides before it connects to a host."""

import datetime
from dataclasses import dataclass, field
from functools import cached_property

from ..config import ClusterConfig
from ..config.backup_file import BackupFile
from ..config.secrets import Secrets
from ..state import ClusterState, Owner, Settings
from ..state.reports import CredentialsReport, NodeObjectsReport
from .authority import AuthorityRotation
from .expiry import Expiry
from .key_rotation import KeyRotation
from .kubelet_renewal import KubeletRenewal
from .membership import Membership
from .protection import Protection
from .proxy_password import last_changes
from .rolling_update import RollingUpdate


@dataclass(frozen=True)
class Plan:
    config: ClusterConfig
    state: ClusterState
    project: str
    stack: str
    #: It is new in each run, so a step that holds it runs again.
    run_id: str
    now: datetime.datetime
    #: The backup that the cluster is to be restored from.
    backup: BackupFile | None = None
    secrets: Secrets = field(default_factory=Secrets)

    @cached_property
    def membership(self) -> Membership:
        return Membership(self.config, self.state)

    @cached_property
    def update(self) -> RollingUpdate:
        return RollingUpdate(self.membership, last_changes(self.membership, self.secrets, self.run_id), self.run_id)

    @cached_property
    def key_rotation(self) -> KeyRotation:
        return KeyRotation(self.membership)

    @cached_property
    def authority(self) -> AuthorityRotation:
        return AuthorityRotation(self.membership)

    @cached_property
    def expiry(self) -> Expiry:
        return Expiry(self.config, self.state, self.now)

    @cached_property
    def kubelet_renewal(self) -> KubeletRenewal:
        return KubeletRenewal(self.membership, self.now, self.update.reconciles)

    @cached_property
    def protection(self) -> Protection:
        return Protection.of(self.config.protect, self.state, self.run_id)

    @property
    def cluster(self) -> str:
        """The name of the Cluster resource."""
        return self.state.name

    @property
    def cluster_id(self) -> str:
        """A new id would replace the Kubernetes provider, and delete its objects."""
        return f"{self._owner.project}/{self._owner.stack}/{self._owner.cluster}"

    @property
    def state_id(self) -> str:
        return self._owner.state_id

    def owner(self, name: str) -> str:
        """Returns the first line of the node's owner file."""
        return self._owner.of_node(name).line

    def may_adopt(self, name: str, found_owner: str) -> bool:
        """The stack may have had another name. The node may not, since it is in the cluster under that one."""
        found = Owner.parse(found_owner)
        return self.config.adopt and found is not None and found.node == name

    def target(self, name: str) -> str:
        """Returns a text that changes when the node's address may lead to another machine."""
        node = self.config.nodes[name]
        return f"{node.address} {self.config.port_of(name)} {node.instance_id or '-'}"

    def joined_in(self, name: str) -> str:
        """Returns the id of the run in which the node joined, or of this run if it has yet to."""
        prepared = self.state.node(name).prepared
        if prepared is None or name in self.membership.unjoined:
            return self.run_id
        return prepared.run_id

    @property
    def last_joins(self) -> str:
        """The id of the last run in which nodes joined, which may be this one."""
        if self.membership.kubernetes_nodes(self.membership.joining):
            return self.run_id
        credentials = self.state.report(CredentialsReport)
        return credentials.run_id if credentials else ""

    @cached_property
    def node_objects_applied(self) -> Settings | None:
        """By node, the labels, annotations and taints of the last run. It is None if the state does not say."""
        return self.state.notes(NodeObjectsReport.key()).settings

    def is_held(self, name: str) -> bool:
        """Whether `rollout.only` keeps this run from changing the node's host."""
        return name not in self.membership.unjoined and not self.config.is_in_rollout(name)

    @cached_property
    def _owner(self) -> Owner:
        return self.state.owner or Owner(self.project, self.stack, self.cluster, "", self.state.state_id or self.run_id)
