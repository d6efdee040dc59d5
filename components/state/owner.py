"""Which state owns a host. The first line of the host's owner file says so, and every step compares it."""

import json
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Owner:
    project: str
    stack: str
    cluster: str
    node: str
    #: It tells one state from any other of a stack with the same name.
    state_id: str

    @classmethod
    def parse(cls, line: str) -> "Owner | None":
        try:
            found = json.loads(line)
            return cls(found["project"], found["stack"], found["cluster"], found["node"], found["nonce"])
        except (ValueError, TypeError, KeyError):
            return None

    @property
    def line(self) -> str:
        """Hosts hold this text, so its form never changes."""
        names = {"project": self.project, "stack": self.stack, "cluster": self.cluster, "node": self.node}
        return json.dumps(names | {"nonce": self.state_id}, separators=(",", ":"))

    def of_node(self, name: str) -> "Owner":
        return replace(self, node=name)

    def __str__(self) -> str:
        return f"node {self.node} of {self.project}/{self.stack}, in a state with the id {self.state_id}"
