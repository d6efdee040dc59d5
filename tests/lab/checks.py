"""./dev test and ./dev bench."""

import contextlib
import subprocess

from .folders import CHECKOUT, VIRTUALENV
from .machines.lab import build_lab
from .process import LabError, say
from .tools import recipes
from .tools.debian import install_packages, used_host_root
from .tools.files import other_runtime_mirror, supported_mirror
from .tools.images import registry_storage
from .tools.manifests import manifest_mirror
from .tools.sources import UnavailableError
from .tools.toolchain import toolchain
from .tools.wheels import wheelhouse

_SHELL_FILES = ("dev", ".ci/run", "components/**/*.sh", "tests/**/*.sh")


def check(quick: bool, slow: bool, pytest_arguments: list[str]) -> None:
    scripts = [str(path.relative_to(CHECKOUT)) for pattern in _SHELL_FILES for path in sorted(CHECKOUT.glob(pattern))]
    _run("ruff", "check")
    _run("ruff", "format", "--check", "--quiet")
    _run("mypy")
    _run("shellcheck", *scripts)

    # The tests have no network, so all that they need is fetched first.
    if not quick:
        build_lab()
        used_host_root()
        wheelhouse()
        install_packages("openssh-server", "skopeo")
    if slow:
        other_runtime_mirror()
        supported_mirror()
        recipes.kubernetes(recipes.VALIDATED_VERSION).folder()
        registry_storage(recipes.SUPPORTED_VERSIONS)
    for version in recipes.KUBERNETES_VERSIONS:
        recipes.kubernetes(version).folder()
    recipes.coredns().folder()
    with contextlib.suppress(UnavailableError):
        manifest_mirror()
    say(f"Command provider: {toolchain().command_provider}")
    folders = ["--override-ini=testpaths=tests/unit tests/engine"] if quick else []
    _run("pytest", *folders, *([] if slow else ["-m", "not slow"]), *pytest_arguments)


def benchmark(rounds: int, parts: list[str]) -> None:
    build_lab()
    manifest_mirror()
    say(f"Command provider: {toolchain().command_provider}")
    # The warnings are those of asyncssh's own imports.
    _run("python", "-Wignore::UserWarning", "-m", "tests.bench", str(rounds), *parts)


def _run(program: str, *arguments: str) -> None:
    say(f"==> {program} {arguments[0] if program == 'ruff' else ''}".rstrip())
    if subprocess.run([VIRTUALENV / "bin" / program, *arguments], cwd=CHECKOUT).returncode:
        raise LabError(f"{program} failed.")
