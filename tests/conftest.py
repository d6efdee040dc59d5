import os
import sys

import pytest
from hypothesis import settings

from tests.isolation import leave_the_network
from tests.lab.tools.manifests import manifest_mirror
from tests.lab.tools.sources import UnavailableError
from tests.lab.tools.toolchain import toolchain
from tests.registrations.runs import mocked_program

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Tests hold example addresses, which may be somebody's. They get loopback, and their own lab, and no more."""
    if sys.platform == "linux":
        try:
            leave_the_network()
        except OSError as error:
            raise pytest.UsageError(
                f"The tests need a network namespace ({error}). Run them as root, or allow user namespaces."
            ) from None


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """So that the product's downloads stay out of the user's own cache."""
    os.environ["SLIPWAY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def official():
    """The value of `mirror` that has the official manifests."""
    try:
        return {"manifests": str(manifest_mirror())}
    except UnavailableError as error:
        pytest.skip(f"the official manifests could not be downloaded: {error}")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project as the working folder, and helm on PATH."""
    monkeypatch.setenv("PATH", toolchain().environment(tmp_path / ".state")["PATH"])
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The real program under Pulumi's mock monitor. tests/registrations/runs.py has an example."""
    with mocked_program(tmp_path_factory.mktemp("program")) as running:
        yield running


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test fails CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
