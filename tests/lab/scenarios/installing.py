"""Installs the package outside the checkout, with no network."""

import shutil
import sys

from tests.lab.folders import CHECKOUT
from tests.lab.process import run
from tests.lab.tools.wheels import wheelhouse


def install(environment, how, work):
    """From a copy that has only what git would have."""
    source = work / "source"
    shutil.copytree(CHECKOUT / "components", source / "components", ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, source)
    run(sys.executable, "-m", "venv", environment)
    pip, offline = environment / "bin/pip", ("--isolated", "--quiet", "--no-index", "--find-links", wheelhouse())
    if how == "wheel":
        run(pip, "wheel", *offline, "--no-deps", "-w", work, source)
        [package] = work.glob("*.whl")
    else:
        run(
            "sh",
            "-ec",
            "git init; git add .; git -c user.name=test -c user.email=test@example.org commit -m all",
            cwd=source,
        )
        package = f"git+{source.as_uri()}"
    run(pip, "install", *offline, "--no-compile", package)
    shutil.rmtree(source)
