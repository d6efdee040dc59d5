"""A file that the stack sends to hosts: from the project, or from the stack file itself."""

import functools
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from . import values as v
from .problems import show
from .section import Section

#: The state holds each file twice for each node that gets it.
MAX_BYTES = 2**20


class FileContent(Section):
    source: v.Line | None = None
    """A file of at most 1 MiB, relative to the project."""
    content: v.Text | None = Field(None, repr=False)
    """The text itself, in place of `source`. It may be a Pulumi secret."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.source is None) == (self.content is None):
            raise ValueError("must say what the file holds. Give exactly one of source and content.")
        return self

    @property
    def data(self) -> bytes:
        """Raises ValueError, with a message for the user, if the source cannot be read."""
        return read_project_file(self.source) if self.source else (self.content or "").encode()


def read_project_file(name: str, limit: int = MAX_BYTES) -> bytes:
    """Raises ValueError with a message for the user."""
    try:
        path = Path(name).expanduser().absolute()
        status = path.stat()
        if not path.is_file():
            raise ValueError(f"{show(name)} is not a file. Give the path of one, relative to the project.")
        if status.st_size > limit:
            raise ValueError(f"{show(name)} is larger than {limit // 2**20} MiB, which is the limit. Make it smaller.")
        return _read(path, status.st_mtime_ns, status.st_size)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "not a usable path"
        raise ValueError(f"{show(name)} cannot be read ({cause}). Give a path relative to the project.") from None


@functools.lru_cache(maxsize=256)
def _read(path: Path, *version: int) -> bytes:
    """Every node of a pool names the same file."""
    return path.read_bytes()
