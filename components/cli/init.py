"""slipway init."""

import argparse
import importlib.metadata
import json
import os
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .. import catalog
from ..config.json_schema import stack_file_schema
from .stack import CommandError, require_stack_name

_TEMPLATE = Path(__file__).with_name("template")
_PACKAGE = "pulumi-slipway"


def run(arguments: argparse.Namespace) -> int:
    directory: Path = arguments.directory
    stack = require_stack_name(arguments.stack)
    with tempfile.TemporaryDirectory() as scratch:
        files = _files(stack)
        taken = [str(directory / name) for name in files if os.path.lexists(directory / name) and name != ".gitignore"]
        if taken:
            raise CommandError(f"{taken[0]} exists, and is never overwritten. Name another directory.")
        requirement, wheel = _pin(Path(scratch))
        files["requirements.txt"] += f"{requirement}\n"
        try:
            _write(directory, files, wheel)
        except OSError as error:
            raise CommandError(
                f"{error.filename} cannot be written ({error.strerror}). Name another directory."
            ) from None
    steps = [
        f"pulumi install && pulumi stack init {stack}",
        f"Put your hosts in stacks/Pulumi.{stack}.yaml",
        "pulumi up",
    ]
    print(f"Made a project in {directory}, with Slipway pinned in requirements.txt. Next, in that directory:")
    print(*(f"  {step}" for step in steps), sep="\n")
    return 0


def _files(stack: str) -> dict[str, str]:
    names = {
        "Pulumi.yaml": "project.yaml",
        "__main__.py": "program.txt",
        "requirements.txt": "requirements.txt",
        ".gitignore": "gitignore.txt",
        f"stacks/Pulumi.{stack}.yaml": "stack.yaml",
        "stacks/common.yaml": "common.yaml",
    }
    values = {"version": catalog.kubernetes_versions()[-1], "stack": stack}
    files = {}
    for name, template in names.items():
        files[name] = string.Template((_TEMPLATE / template).read_text()).safe_substitute(values)
    return files | {"stacks/slipway.schema.json": stack_file_schema()}


def _write(directory: Path, files: dict[str, str], wheel: Path | None) -> None:
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A repository may have a .gitignore already.
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{text}" if file.tell() else text)
    if wheel:
        (directory / "wheels").mkdir(exist_ok=True)
        shutil.copy(wheel, directory / "wheels")


def _pin(scratch: Path) -> tuple[str, Path | None]:
    """Returns the requirement for the Slipway that runs. A wheel comes with it if only this machine has that one."""
    installed = importlib.metadata.distribution(_PACKAGE)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if not url:
        return f"{_PACKAGE}=={installed.version}", None
    if "vcs_info" in origin:
        return f"{_PACKAGE} @ {origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}", None
    if not url.startswith("file:"):
        return f"{_PACKAGE} @ {url}", None
    wheel = _wheel_of(Path(url2pathname(urlsplit(url).path)), scratch)
    return f"./wheels/{wheel.name}", wheel


def _wheel_of(source: Path, scratch: Path) -> Path:
    if not source.exists():
        raise CommandError(
            f"Slipway was installed from {source}, which is gone, so it cannot be pinned. Put that back."
        )
    if source.suffix == ".whl":
        return source
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(scratch), str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or ["no message"])[-1]
        raise CommandError(f"pip cannot make a wheel of {source} to pin ({cause}). Install Slipway from a wheel.")
    return next(scratch.glob("*.whl"))
