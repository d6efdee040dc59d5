"""The lab's file mirror: its binaries, packed and laid out as the official downloads are."""

import functools
import gzip
import hashlib
import json
import shutil
import tarfile
from pathlib import Path
from typing import Any

from components import catalog

from ..process import progress
from . import recipes
from .cache import cached
from .sources import ARCH, Tool

#: The catalog's name of each runtime download, its key under `artifacts`, and its tool.
_RUNTIME = {
    "containerd": ("containerd", recipes.containerd()),
    "runc": ("runc", recipes.runc()),
    "cni-plugins": ("cniPlugins", recipes.cni_plugins()),
    "crictl": ("crictl", recipes.crictl()),
}


@functools.cache
def file_mirror() -> Path:
    """Holds HOST/PATH for each download."""
    tools = [*(tool for _, tool in _RUNTIME.values()), *map(recipes.kubernetes, recipes.KUBERNETES_VERSIONS)]
    return cached("files", [tool.folder().name for tool in tools], _fill)


def artifact_settings(mirror: Path | None = None) -> dict[str, Any]:
    """The value of `slipway:artifacts` that describes the mirror."""
    return dict(json.loads(((mirror or file_mirror()) / "artifacts.json").read_text()))


def other_runtime_mirror() -> Path:
    """Only another containerd and runc, for the slow scenario that changes them."""
    tools = {"containerd": recipes.containerd("2.3.6"), "runc": recipes.runc("1.4.3")}

    def fill(mirror: Path) -> None:
        settings = {name: {"version": tool.version, **_publish(mirror, name, tool)} for name, tool in tools.items()}
        (mirror / "artifacts.json").write_text(json.dumps(settings))

    return cached("files", [tool.folder().name for tool in tools.values()], fill)


def _fill(mirror: Path) -> None:
    settings: dict[str, Any] = {"kubernetes": {}}
    with progress("Packing the lab's file mirror"):
        for name, (key, tool) in _RUNTIME.items():
            settings[key] = {"version": tool.version, **_publish(mirror, name, tool)}
        for version in recipes.KUBERNETES_VERSIONS:
            tool = recipes.kubernetes(version)
            settings["kubernetes"][version] = {n: _publish(mirror, n, tool) for n in catalog.KUBERNETES_PROGRAMS}
    (mirror / "artifacts.json").write_text(json.dumps(settings))


def _publish(mirror: Path, name: str, tool: Tool) -> dict[str, dict[str, str]]:
    target = mirror / catalog.url(name, tool.version, ARCH).removeprefix("https://")
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.name.endswith((".tar.gz", ".tgz")):
        _pack(tool.folder(), target, inside="bin/" if name == "containerd" else "")
    else:
        shutil.copyfile(tool.folder() / name, target)
    with target.open("rb") as file:
        return {"sha256": {ARCH: hashlib.file_digest(file, "sha256").hexdigest()}}


def _pack(folder: Path, target: Path, inside: str) -> None:
    """No times or owners, so that the same binaries give the same checksum on every machine."""
    with gzip.GzipFile(target, "wb", compresslevel=1, mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
        for program in sorted(folder.iterdir()):
            entry = tarfile.TarInfo(inside + program.name)
            entry.size, entry.mode = program.stat().st_size, 0o755
            with program.open("rb") as content:
                tar.addfile(entry, content)
