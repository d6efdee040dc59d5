"""./dev test, ./dev bench and ./dev conformance."""

import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, STDOUT

from .folders import CHECKOUT, VIRTUALENV
from .machines.lab import build_lab
from .process import LabError, say
from .tools import addon_images, conformance, recipes
from .tools.debian import crun_root, install_packages, used_host_root, virtual_host_root
from .tools.files import other_runtime_mirror, supported_mirror
from .tools.images import registry_storage
from .tools.manifests import manifest_mirror
from .tools.sources import UnavailableError
from .tools.toolchain import toolchain
from .tools.wheels import wheelhouse

_SHELL_FILES = ("dev", ".ci/run", "components/**/*.sh", "tests/**/*.sh")
_NOT_SLOW = ("-m", "not slow")
_WITHOUT_HOSTS = ("tests/unit", "tests/registrations", "tests/engine")
_STAND_IN_TESTS = "tests/lab/command_provider"


def check(quick: bool, slow: bool, pytest_arguments: list[str]) -> None:
    scripts = [str(path.relative_to(CHECKOUT)) for pattern in _SHELL_FILES for path in sorted(CHECKOUT.glob(pattern))]
    _run("ruff", "check")
    _run("ruff", "format", "--check", "--quiet")
    _run("mypy")
    _run("lint-imports", "--no-cache", "--no-logo")
    _run("shellcheck", *scripts)

    _fetch_all_that_tests_need(quick, slow)
    if quick or slow or pytest_arguments:
        folders = [f"--override-ini=testpaths={' '.join(_WITHOUT_HOSTS)}"] if quick else []
        _run("pytest", *folders, *([] if slow else _NOT_SLOW), *pytest_arguments)
    else:
        _test_side_by_side()


def _fetch_all_that_tests_need(quick: bool, slow: bool) -> None:
    """The tests have no network."""
    # Two at a time, since a build leaves a core idle while it downloads and links.
    with ThreadPoolExecutor() as pool:
        tools = pool.submit(toolchain)
        if not quick:
            build_lab(addons=slow)
            install_packages("openssh-server", "openssl", "skopeo")
            wheelhouse()
        if slow:
            used_host_root()
            virtual_host_root()
            crun_root()
            recipes.gvisor().folder()
            other_runtime_mirror()
            supported_mirror()
            recipes.kubernetes(recipes.VALIDATED_VERSION).folder()
            registry_storage(recipes.SUPPORTED_VERSIONS)
        for version in recipes.KUBERNETES_VERSIONS:
            recipes.kubernetes(version).folder()
        recipes.coredns().folder()
        with contextlib.suppress(UnavailableError):
            manifest_mirror()
            if slow:
                addon_images.fetch_official(addon_images.of_scenarios())
    say(f"Command provider: {tools.result().command_provider}")


def _test_side_by_side() -> None:
    """A small cluster mostly waits, which leaves a core for the tests that need no hosts."""
    without_hosts = (VIRTUALENV / "bin" / "pytest", *_NOT_SLOW, *_WITHOUT_HOSTS, _STAND_IN_TESTS)
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(subprocess.run, without_hosts, cwd=CHECKOUT, stdout=PIPE, stderr=STDOUT, text=True)
        try:
            _run("pytest", *_NOT_SLOW, "tests/lab", f"--ignore={_STAND_IN_TESTS}")
        finally:
            say(f"==> pytest, without hosts\n{beside.result().stdout}")
    if beside.result().returncode:
        raise LabError("pytest failed.")


def benchmark(rounds: int, parts: list[str]) -> None:
    build_lab(addons=False)
    manifest_mirror()
    say(f"Command provider: {toolchain().command_provider}")
    # The warnings are those of asyncssh's own imports.
    _run("python", "-Wignore::UserWarning", "-m", "tests.bench", str(rounds), *parts)


def check_conformance(focus: str, suites: list[str]) -> None:
    build_lab(addons=False)
    manifest_mirror()
    addon_images.fetch_official([*addon_images.images_of("calico"), conformance.KUBE_BENCH])
    if "e2e" in suites:
        conformance.registry_storage()
    say(f"Command provider: {toolchain().command_provider}")
    _run("python", "-m", "tests.conformance", focus, *suites)


def _run(program: str, *arguments: str) -> None:
    say(f"==> {program} {arguments[0] if program == 'ruff' else ''}".rstrip())
    if subprocess.run([VIRTUALENV / "bin" / program, *arguments], cwd=CHECKOUT).returncode:
        raise LabError(f"{program} failed.")
