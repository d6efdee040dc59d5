"""What a stack downloads, and copies of it for a site with no internet."""

from dataclasses import dataclass
from typing import Literal


class MirrorError(Exception):
    """The command prints this error's message, with no traceback."""


@dataclass(frozen=True, order=True)
class Need:
    kind: Literal["file", "manifest", "chart", "image", "plugin"]
    #: A URL, or an image's name. A chart's is its repository and then `NAME-VERSION.tgz`.
    source: str
    sha256: str | None = None
    #: For a chart, its name and version; for a plugin, the URL of its maker's checksums.
    detail: tuple[str, ...] = ()
