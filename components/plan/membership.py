"""Who is in the cluster, who is yet to join, and who must go."""

from dataclasses import dataclass
from functools import cached_property

from ..config import ClusterConfig
from .history import History


def quorum(voters: int) -> int:
    return voters // 2 + 1


@dataclass(frozen=True)
class Membership:
    config: ClusterConfig
    history: History

    @cached_property
    def rebuilt(self) -> list[str]:
        """Those that joined once, and whose machines have been wiped or reset since."""
        joined = (name for name in self.config.online if name in self.history.members)
        return [
            name
            for name in joined
            if self.history.members[name]["instanceId"] != (self.config.nodes[name].instance_id or "")
            or self.history.was_reset(name)
            or self.history.incarnation(name) in self._forgotten
        ]

    @cached_property
    def members(self) -> list[str]:
        """Those of the stack file that are in the cluster and stay there, the offline among them."""
        return sorted((self.history.members.keys() & self.config.nodes) - {*self.rebuilt, *self.config.lost})

    @cached_property
    def reachable(self) -> list[str]:
        """The members that may be dialled: the first control plane, the other control planes, the workers."""
        nodes, first = self.config.nodes, self.config.first
        online = (name for name in self.members if not nodes[name].offline)
        return sorted(online, key=lambda name: (name != first, not nodes[name].is_control_plane, name))

    @cached_property
    def pending(self) -> frozenset[str]:
        """The nodes on which kubeadm has yet to finish."""
        return frozenset(self.config.online).difference(self.members)

    @cached_property
    def joiners(self) -> list[str]:
        return sorted(self.pending - {self.config.first})

    @cached_property
    def present(self) -> list[str]:
        """Those that are in the cluster at the end of this run."""
        return sorted({*self.members, *self.pending})

    @cached_property
    def leaving(self) -> list[str]:
        """Members whose entries have been deleted."""
        return sorted(self.history.members.keys() - self.config.nodes)

    @cached_property
    def abandoned(self) -> list[str]:
        """Deleted entries whose joins the state lacks. One of them may be a Node or an etcd member all the same."""
        history = self.history
        if not history.cluster:
            return []
        # A removal that was refused half-way may have left nothing else in the state.
        to_reset = (name for name in history.nodes_with("teardown") if history[f"{name}/teardown"].delete)
        return sorted({*history.nodes_with("prepare"), *to_reset}.difference(self.config.nodes, self.leaving))

    @cached_property
    def dead(self) -> dict[str, str]:
        """The lost and the rebuilt, each with the mark by which the state remembers its eviction."""
        return {name: self.history.incarnation(name) for name in self.rebuilt} | {
            name: f"lost:{name}" for name in self.config.lost
        }

    @cached_property
    def to_forget(self) -> list[str]:
        """The dead that are yet to be evicted. A rebuilt one is so only once: its name may be a newcomer's by now."""
        return sorted(
            name
            for name, mark in self.dead.items()
            if mark not in self._forgotten or (name in self.config.lost and f"{name}/prepare" in self.history.steps)
        )

    def is_control_plane(self, name: str) -> bool:
        if name in self.history.members:
            return self.history.members[name]["role"] == "control-plane"
        return name in self.config.nodes and self.config.nodes[name].is_control_plane

    def last_ip(self, name: str) -> str:
        """Empty if no step has reported it."""
        reported = self.history.members.get(name) or self.history[f"{name}/prepare"].report
        return reported.get("ip") or (self.config.nodes[name].cluster_ip if name in self.config.nodes else "")

    @cached_property
    def has_quorum(self) -> bool:
        """As far as the stack file tells."""
        evicted = self.dead.keys() - self.to_forget
        voters = [name for name in self.history.members if self.is_control_plane(name) and name not in evicted]
        return len({*self.reachable, *self.leaving}.intersection(voters)) >= quorum(len(voters))

    @property
    def recovers(self) -> bool:
        """Whether the first control plane is to go on without the others. It does nothing if etcd has a quorum."""
        survivors = [name for name in (*self.members, *self.leaving) if self.is_control_plane(name)]
        is_asked = self.config.recover_from is not None and any(map(self.is_control_plane, self.to_forget))
        return is_asked and survivors == [self.config.first]

    @cached_property
    def _forgotten(self) -> set[str]:
        return set(self.history["evict-dead"].report.get("marks", "").split())
