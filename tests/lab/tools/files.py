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
    return _mirror(_RUNTIME, recipes.KUBERNETES_VERSIONS)


def supported_mirror() -> Path:
    """The supported minors, with the runtime that the catalog pairs with them."""
    tools = {"containerd": recipes.containerd, "runc": recipes.runc, "crictl": recipes.crictl}
    oldest = recipes.SUPPORTED_VERSIONS[0]
    runtime = {name: (name, tool(catalog.default_version(name, oldest))) for name, tool in tools.items()}
    return _mirror(_RUNTIME | runtime, recipes.SUPPORTED_VERSIONS)


def artifact_settings(mirror: Path | None = None) -> dict[str, Any]:
    """The value of `slipway:artifacts` that describes the mirror."""
    return dict(json.loads(((mirror or file_mirror()) / "artifacts.json").read_text()))


def other_runtime_mirror() -> Path:
    """Only another containerd and runc, for the slow scenario that changes them."""
    tools = {"containerd": recipes.containerd("2.3.6"), "runc": recipes.runc("1.4.3")}
    return _mirror({name: (name, tool) for name, tool in tools.items()}, ())


def _mirror(runtime: dict[str, tuple[str, Tool]], versions: tuple[str, ...]) -> Path:
    def fill(mirror: Path) -> None:
        settings: dict[str, Any] = {}
        with progress("Packing the lab's file mirror"):
            for name, (key, tool) in runtime.items():
                settings[key] = {"version": tool.version, **_publish(mirror, name, tool)}
            for tool in map(recipes.kubernetes, versions):
                programs = {name: _publish(mirror, name, tool) for name in catalog.KUBERNETES_PROGRAMS}
                settings.setdefault("kubernetes", {})[tool.version] = programs
        (mirror / "artifacts.json").write_text(json.dumps(settings))

    tools = [*(tool for _, tool in runtime.values()), *map(recipes.kubernetes, versions)]
    return cached("files", [tool.folder().name for tool in tools], fill)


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
