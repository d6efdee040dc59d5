"""Pulumi, its providers, kubectl and helm, in a Pulumi home that is not the user's own."""

import functools
import importlib.metadata
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..folders import CACHE, CHECKOUT, SCRATCH, VIRTUALENV
from . import recipes
from .sources import UnavailableError


@dataclass(frozen=True)
class Toolchain:
    #: Folders to put before the user's PATH.
    folders: tuple[Path, ...]
    home: Path
    #: Which command provider Pulumi will run, in words.
    command_provider: str

    def environment(self, backend: Path) -> dict[str, str]:
        backend.mkdir(parents=True, exist_ok=True)
        path = dict.fromkeys([*map(str, self.folders), *os.get_exec_path()])
        return {
            "PATH": os.pathsep.join(path),
            "PULUMI_HOME": str(self.home),
            "PULUMI_BACKEND_URL": backend.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "lab",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
        }


@functools.cache
def toolchain() -> Toolchain:
    home, engine = SCRATCH / "pulumi-home", _engine()
    _link_plugin(home, "kubernetes", recipes.kubernetes_provider(engine, _sdk_version("kubernetes")).folder())
    kubectl = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[-1]).folder() / "kubectl"
    _link(SCRATCH / "bin" / "kubectl", kubectl)
    if not shutil.which("helm"):
        _link(SCRATCH / "bin" / "helm", recipes.helm().folder() / "helm")
    folders = (VIRTUALENV / "bin", SCRATCH / "bin", *([engine.parent] if engine.is_relative_to(CACHE) else []))
    return Toolchain(folders, home, _provide_command_provider(home, engine))


def install_stand_in(home: Path) -> None:
    python = shlex.quote(str(VIRTUALENV / "bin" / "python"))
    source = shlex.quote(str(CHECKOUT / "tests" / "lab" / "command_provider" / "stand_in.py"))
    launcher = _plugin_file(home, "command")
    launcher.parent.mkdir(parents=True, exist_ok=True)
    draft = launcher.with_suffix(f".{os.getpid()}")
    # The warnings are those of asyncssh's own imports, and Pulumi would show them in every run.
    draft.write_text(f'#!/bin/sh\nexec {python} -W ignore::UserWarning {source} "$@"\n')
    draft.chmod(0o755)
    draft.replace(launcher)


def _engine() -> Path:
    found = shutil.which("pulumi")
    return Path(found) if found else recipes.pulumi().folder() / "pulumi"


def _provide_command_provider(home: Path, engine: Path) -> str:
    try:
        _link_plugin(home, "command", recipes.command_provider(engine, _sdk_version("command")).folder())
        installed = "the official plugin, downloaded"
    except UnavailableError:
        install_stand_in(home)
        installed = (
            "the stand-in of tests/lab/command_provider (the official plugin is not on PATH and did not download)"
        )
    # The stand-in is never put on PATH, and Pulumi prefers a plugin that is.
    on_path = shutil.which("pulumi-resource-command")
    return f"the official plugin, from PATH ({on_path})" if on_path else installed


def _sdk_version(provider: str) -> str:
    return importlib.metadata.version(f"pulumi-{provider}")


def _plugin_file(home: Path, provider: str) -> Path:
    return home / "plugins" / f"resource-{provider}-v{_sdk_version(provider)}" / f"pulumi-resource-{provider}"


def _link_plugin(home: Path, provider: str, folder: Path) -> None:
    link = _plugin_file(home, provider)
    _link(link, folder / link.name)


def _link(link: Path, target: Path) -> None:
    if link.resolve() != target.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
