"""Which state owns a host. The first line of the host's owner file says so, and every step compares it."""

import json
import re
from dataclasses import asdict, dataclass, replace

from .history import History


@dataclass(frozen=True)
class Owner:
    project: str
    stack: str
    cluster: str
    node: str
    #: Tells one state from any other of a stack with the same name.
    nonce: str

    @classmethod
    def parse(cls, line: str) -> "Owner | None":
        try:
            return cls(**json.loads(line))
        except (ValueError, TypeError):
            return None

    @property
    def line(self) -> str:
        """Hosts hold this text, so its form never changes."""
        return json.dumps(asdict(self), separators=(",", ":"))

    def of_node(self, name: str) -> "Owner":
        return replace(self, node=name)

    def __str__(self) -> str:
        return f"node {self.node} of {self.project}/{self.stack}, in a state with the id {self.nonce}"


def saved_owner(history: History) -> Owner | None:
    """The names that the cluster was made with. They outlast a rename of the stack or the project.

    A `prepare` comes first, since it is saved only once a host has accepted its owner.
    """
    for step in ("prepare", "teardown"):
        for name in history.nodes_with(step):
            if found := re.search(r"(?m)^owner='(.+)'$", history[f"{name}/{step}"].stdin):
                return Owner.parse(found[1])
    return None
