"""The code of local steps, kept in files: the state would hold it twice for each node.

They are in Pulumi's home, beside the plugins, which are trusted with the same keys.
"""

import functools
import os
import shlex
import tempfile
from pathlib import Path

from ..plan.ssh import SharedScript


def for_this_run(script: SharedScript) -> str:
    """The stdin of a step that settles, and so may name a path of this machine."""
    file = _shelve(script.id, script.code)
    return script.variables + (f"source {shlex.quote(str(file))}\n" if file else script.code)


def if_shelved(script: SharedScript) -> str:
    """The same stdin on every machine. It does nothing where the file could not be written."""
    _shelve(script.id, script.code)
    return f'{script.variables}source "${{PULUMI_HOME:-$HOME/.pulumi}}/slipway/{script.id}" || true\n'


@functools.cache
def _shelve(name: str, code: str) -> Path | None:
    try:
        folder = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi", "slipway").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(code)
        return Path(draft.name).replace(folder / name)
    except (OSError, RuntimeError):
        return None
