"""Work that has begun and must be finished.

Pulumi saves nothing for a command that fails, although the host may have changed. Reverting the edit would then show
no change. So Slipway saves the list of an operation's steps before the first of them runs. Each step is pending until
it has succeeded with the operation's id in its notes.
"""

from pydantic import BaseModel, ConfigDict

from .report import FORMAT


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

    def text(self) -> str:
        return self.model_dump_json()
