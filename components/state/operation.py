"""Work that has begun and must be finished.

Pulumi saves nothing for a command that fails, although the host may have changed. Reverting the edit would then show
no change. So Slipway saves the list of an operation's steps before the first of them runs. Each step is pending until
it has succeeded with the operation's id in its notes.
"""

from pydantic import BaseModel, ConfigDict

from .report import FORMAT


class OwnCounters(BaseModel):
    """The last `reboot` and `reconcile` of one node, each with the id of the run that last saw it incremented."""

    model_config = ConfigDict(frozen=True)

    reboot: int = 0
    reboot_run: str = ""
    reconcile: int = 0
    reconcile_run: str = ""


class Operation(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    #: The id of the run that last worked on it.
    id: str = ""
    #: By the key of each step, the generation of its node. An empty generation stands for any.
    steps: dict[str, str] = {}
    #: The value of `reconcile` when it was saved.
    reconcile: int | None = None
    #: The nodes on which it may write over edits made by hand.
    overwrites: list[str] = []
    #: By node.
    counters: dict[str, OwnCounters] = {}
    #: By node, the id of the run that began its update. Only hooks need it.
    visits: dict[str, str] = {}
    #: The mode that kube-proxy was last told to change to, and the id of the run that began that change.
    proxy_mode: str = ""
    proxy_mode_run: str = ""
    #: The nodes whose update is to make that change.
    proxy_mode_nodes: list[str] = []
    #: The value of `security.encryptionKey` that a key rotation is for, and the name of its new key.
    encryption_key: str = ""
    key_name: str = ""

    def text(self) -> str:
        optional = type(self).model_fields.keys() - {"format", "id", "steps", "reconcile", "overwrites"}
        return self.model_dump_json(exclude={key for key in optional if not getattr(self, key)})
