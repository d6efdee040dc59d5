"""The keys under `rollout` and `hooks`."""

import re
from typing import Literal

from pydantic import field_validator
from pydantic.alias_generators import to_camel

from . import values as v
from .section import Section


class Rollout(Section):
    only: list[v.NodeName] | None = None
    """The nodes and pools to update. All others stay as they are, and pending."""

    @field_validator("only")
    @classmethod
    def _is_not_empty(cls, names: list[str] | None) -> list[str] | None:
        if names == []:
            raise ValueError("is empty, which could mean no node or all. Name some, or remove it to update all.")
        return names


class Hook(Section):
    command: v.Script
    """Bash commands. If they begin with `./`, that file is in the project, and is sent along to a node."""
    run_on: Literal["local", "node"] = "local"
    """Where it runs: in the project's directory with `KUBECONFIG` set, or as root on the node."""
    timeout: v.Seconds = 600
    """The seconds after which it is killed, and counts as failed."""

    @property
    def script(self) -> str | None:
        """The file of the project that the command begins with."""
        found = re.match(r"\s*(\./[-\w./]+)(\s|;|$)", self.command)
        return found[1] if found else None


class Hooks(Section):
    before_drain: Hook | None = None
    """Runs before a node is drained for an upgrade or a reboot."""
    after_drain: Hook | None = None
    """Runs after that drain, before the node is changed or rebooted."""
    before_uncordon: Hook | None = None
    """Runs when the node is healthy again, before it takes pods."""
    after_join: Hook | None = None
    """Runs once for a new node, when it is Ready."""
    before_remove: Hook | None = None
    """Runs before a node whose entry was deleted is drained. It does not run for a `lost` node."""

    def by_key(self) -> dict[str, Hook]:
        return {to_camel(name): hook for name, hook in self if hook}
