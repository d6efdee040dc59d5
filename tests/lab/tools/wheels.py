"""The wheels that the package needs, so that tests can install it with no network."""

from pathlib import Path

from ..folders import CHECKOUT, VIRTUALENV
from ..process import progress, run
from .cache import cached


def wheelhouse() -> Path:
    pinned = CHECKOUT / "requirements.txt"

    def fill(folder: Path) -> None:
        with progress("Fetching the package's dependencies"):
            run(VIRTUALENV / "bin/python", "-m", "pip", "wheel", "--quiet", "-w", folder, "-r", pinned, "setuptools")

    return cached("wheels", (pinned.read_text(), run(VIRTUALENV / "bin/python", "--version")), fill)
