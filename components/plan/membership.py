"""Which nodes are in the cluster, which are yet to join, and which must go."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..config import ClusterConfig
from ..config.roles import Capabilities
from ..state import ClusterState
from ..state.reports import ForceRemovalReport, PrepareReport, TeardownReport


def quorum(voters: int) -> int:
    return voters // 2 + 1


@dataclass(frozen=True)
class Membership:
    config: ClusterConfig
    state: ClusterState

    # The nodes that stay or come.

    @cached_property
    def joined(self) -> list[str]:
        """The nodes of the stack file that are in the cluster and stay there. Offline nodes are among them."""
        return sorted((self.state.joined.keys() & self.config.nodes) - {*self.rebuilt, *self.config.lost})

    @cached_property
    def reachable(self) -> list[str]:
        """The joined nodes that are online: the first control plane, the other control planes, then the workers."""
        nodes, first = self.config.nodes, self.config.first
        online = [name for name in self.joined if not nodes[name].offline]
        return sorted(online, key=lambda name: (name != first, not nodes[name].runs_api_server, name))

    @cached_property
    def unjoined(self) -> frozenset[str]:
        """The online nodes on which kubeadm has yet to finish."""
        return frozenset(self.config.online).difference(self.joined)

    @cached_property
    def joining(self) -> list[str]:
        """The nodes that join in this run: with `kubeadm join`, or as etcd hosts."""
        return sorted(self.unjoined - {self.config.first})

    @cached_property
    def joining_etcd(self) -> list[str]:
        """The nodes that become members of a separate etcd in this run, in that order."""
        return sorted(name for name in self.unjoined if self.config.nodes[name].runs_separate_etcd)

    @cached_property
    def wanted(self) -> list[str]:
        """The nodes that are in the cluster at the end of this run."""
        return sorted({*self.joined, *self.unjoined})

    # The nodes that go.

    @cached_property
    def leaving(self) -> list[str]:
        """The joined nodes whose entries have been deleted."""
        return sorted(self.state.joined.keys() - self.config.nodes)

    @cached_property
    def api_servers_to_stop(self) -> list[str]:
        """The control planes that leave, and can be reached. One in `forceDrain` may be down."""
        names = [name for name in self.api_servers(self.leaving) if name not in self.config.force_drain]
        return [name for name in names if self.state.node(name).would_be_reset]

    @cached_property
    def abandoned(self) -> list[str]:
        """Deleted entries whose joins the state lacks. One of them may be a Node or an etcd member all the same."""
        state = self.state
        if not state.has_cluster:
            return []
        # A removal that was refused half-way may have left only the teardown in the state.
        to_reset = [name for name in state.nodes_with(TeardownReport) if state.node(name).would_be_reset]
        return sorted({*state.nodes_with(PrepareReport), *to_reset}.difference(self.config.nodes, self.leaving))

    @cached_property
    def rebuilt(self) -> list[str]:
        """The nodes that joined once, and whose machines have been wiped or reset since."""
        return [name for name in self.config.online if self._is_rebuilt(name)]

    @cached_property
    def dead(self) -> dict[str, str]:
        """The lost and the rebuilt nodes, each with the mark by which the state remembers its removal."""
        marks = {name: self.state.node(name).generation for name in self.rebuilt}
        return marks | {name: f"lost:{name}" for name in self.config.lost}

    @cached_property
    def to_force_remove(self) -> list[str]:
        """The dead nodes that are yet to be removed. A rebuilt one is removed only once: it may have joined again."""
        names = []
        for name, mark in sorted(self.dead.items()):
            is_lost_again = name in self.config.lost and self.state.node(name).prepared is not None
            if mark not in self._removed_marks or is_lost_again:
                names.append(name)
        return names

    def last_ip(self, name: str) -> str:
        """Returns an empty string if neither a step nor the stack file gives one."""
        node = self.state.node(name)
        reported = node.joined or node.prepared
        if reported:
            return reported.ip
        return self.config.nodes[name].cluster_ip if name in self.config.nodes else ""

    # What the nodes run.

    def api_servers(self, names: Iterable[str]) -> list[str]:
        """Returns those of the nodes that run an API server, in the same order."""
        return [name for name, node in self._capabilities(names) if node.runs_api_server]

    def etcd_members(self, names: Iterable[str]) -> list[str]:
        return [name for name, node in self._capabilities(names) if node.runs_etcd]

    def workers(self, names: Iterable[str]) -> list[str]:
        """Those that are members of etcd are among them."""
        return [name for name, node in self._capabilities(names) if node.has_node_object and not node.runs_api_server]

    def kubernetes_nodes(self, names: Iterable[str]) -> list[str]:
        return [name for name, node in self._capabilities(names) if node.has_node_object]

    def etcd_hosts(self, names: Iterable[str]) -> list[str]:
        return [name for name, node in self._capabilities(names) if not node.has_node_object]

    @cached_property
    def has_quorum(self) -> bool:
        """Whether etcd has a quorum, as far as the stack file tells."""
        removed = self.dead.keys() - self.to_force_remove
        voters = self.etcd_members(self.state.joined.keys() - removed)
        return len({*self.reachable, *self.leaving}.intersection(voters)) >= quorum(len(voters))

    @property
    def recovers(self) -> bool:
        """Whether the member of `recoverFrom` is to go on without the others. It does nothing if etcd has a quorum."""
        if self.config.recover_from is None or not self.etcd_members(self.to_force_remove):
            return False
        return self.etcd_members([*self.joined, *self.leaving]) == [self.config.recover_from]

    def _capabilities(self, names: Iterable[str]) -> Iterator[tuple[str, Capabilities]]:
        """A node that has joined runs what it joined with, whatever its entry says now."""
        for name in names:
            yield name, self.state.joined.get(name) or self.config.nodes[name]

    def _is_rebuilt(self, name: str) -> bool:
        node = self.state.node(name)
        if node.joined is None:
            return False
        has_new_id = node.joined.instance_id != (self.config.nodes[name].instance_id or "")
        return has_new_id or node.was_reset or node.generation in self._removed_marks

    @cached_property
    def _removed_marks(self) -> set[str]:
        report = self.state.report(ForceRemovalReport)
        return set(report.marks) if report else set()
