import os
import sys

import pytest
from hypothesis import settings

from tests.isolation import leave_the_network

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


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test fails CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
