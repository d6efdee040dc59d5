"""The code of local steps that run for every node, kept in files. The state would hold it twice for each node.

The files are in Pulumi's home, beside the plugins, which are trusted with the same keys.
"""

import functools
import os
import shlex
import tempfile
from pathlib import Path

from .scripts import Code


def cached_for_this_run(code: Code) -> Code:
    """For a step that runs once, and so may name a path of this machine."""
    file = _save(code)
    if file is None:
        return code
    return Code(f"source {shlex.quote(str(file))}\n", code.id)


def cached_or_skipped(code: Code) -> Code:
    """The result is the same on every machine. It does nothing where the file could not be written."""
    _save(code)
    return Code(f'source "${{PULUMI_HOME:-$HOME/.pulumi}}/slipway/{code.id}" || true\n', code.id)


@functools.cache
def _save(code: Code) -> Path | None:
    try:
        directory = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi", "slipway").absolute()
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=directory, delete=False) as draft:
            draft.write(code.text)
        return Path(draft.name).replace(directory / code.id)
    except (OSError, RuntimeError):
        return None
