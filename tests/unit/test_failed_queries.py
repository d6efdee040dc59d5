"""A query that fails prints nothing. No script may take that for the answer "there is none"."""

import pytest

from tests.sandbox import Sandbox

#: Time passes at once.
FAST = "sleep() { SECONDS=$((SECONDS + 10)); }\n"
#: Every `get` fails, and each other call is written down.
KUBECTL = """
if [[ " $* " == *" get "* ]]; then echo "connection refused" >&2; exit 1; fi
echo "$*" >>/var/calls
"""


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.stub("kubectl", KUBECTL)
    host.stub("crictl", "exit 1")
    return host


def call(host, library, command):
    """Calls it under `||`, as `eventually` does, where bash does not stop at a command that fails."""
    return host.run(f'{FAST}source "$scripts/lib/step.sh"; source "$scripts/lib/{library}.sh"; {command} || exit 1')


@pytest.mark.parametrize(
    ("library", "command"),
    [("authority-marks", "have_tokens"), ("static-pods", "container_of etcd"), ("nodes", "cordon w1")],
)
def test_a_helper_fails_with_its_query_and_changes_nothing(host, library, command):
    assert call(host, library, command).returncode == 1
    assert not host.path("/var/calls").exists()
    host.stub("kubectl", "true")
    host.stub("crictl", "true")
    assert call(host, library, command).returncode == 0


def test_the_gateway_apis_policy_is_not_taken_for_absent(host):
    assert (
        "cannot read the Gateway API's"
        in call(host, "takeover", "source $scripts/lib/api.sh; has_safe_upgrades_binding").stderr
    )
