"""Folders that are made once and then kept outside the checkout."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from ..folders import CACHE


def place_of(name: str, recipe: object) -> Path:
    return CACHE / "built" / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"


def cached(name: str, recipe: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills. A changed recipe gives a new folder, and an interrupted build gives none."""
    folder = place_of(name, recipe)
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder
