"""The wheels that the package needs, so that tests can install it with no network."""

from pathlib import Path

from ..folders import CHECKOUT, VIRTUALENV
from ..process import progress, run
from .cache import cached

#: `pulumi install` asks for these before the requirements.
_TOOLS = ("setuptools", "wheel")


def wheelhouse() -> Path:
    pinned = CHECKOUT / "requirements.txt"

    def fill(folder: Path) -> None:
        with progress("Fetching the package's dependencies"):
            run(VIRTUALENV / "bin/python", "-m", "pip", "wheel", "--quiet", "-w", folder, "-r", pinned, *_TOOLS)

    return cached("wheels", (pinned.read_text(), *_TOOLS, run(VIRTUALENV / "bin/python", "--version")), fill)
