"""A step that keeps the kubelet stopped, under the real systemd. The kubelet only sleeps."""

import base64
import io
import tarfile

import pytest

from tests.lab.process import wait_for
from tests.sandbox import SCRIPTS

STEP = """
set -euo pipefail
scripts=/run/scripts
source $scripts/lib/base.sh
source $scripts/lib/static-pods.sh
work() { echo $$ >/run/at-work; until [[ -e /run/enough ]]; do sleep 0.1; done; }
without_pods "" work
systemctl stop kubelet
"""


@pytest.fixture(scope="module")
def host(lab):
    lab.remove()
    lab.start("w9")
    host, archive = lab.host("w9"), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(SCRIPTS / "lib", "scripts/lib")
    host.run(f"base64 -d <<<{base64.b64encode(archive.getvalue()).decode()} | tar -xz -C /run")
    host.run(f"cat >/run/step <<'END'{STEP}END")
    host.run(r"printf '[Service]\nExecStart=sleep infinity\n' >/etc/systemd/system/kubelet.service")
    yield host
    lab.remove()


@pytest.fixture
def step(host):
    """The process id of a step that is at work."""
    host.run("rm -f /run/at-work /run/enough; systemctl start kubelet; setsid -f bash /run/step &>/run/output")
    wait_for("the step", lambda: host.run("cat /run/at-work || true"), 20, 0.1)
    return int(host.run("cat /run/at-work"))


def kubelet(host):
    return host.run("systemctl is-active kubelet || true").strip()


def waiting_units(host):
    return host.run("systemctl list-units --all --no-legend 'slipway-*'")


def test_the_kubelet_starts_as_soon_as_the_step_is_killed(host, step):
    host.run("systemctl daemon-reload; sleep 1")
    assert kubelet(host) == "inactive"
    assert f"slipway-rescue-{step}" in waiting_units(host)
    host.run(f"kill -KILL -- -{step}")
    wait_for("the kubelet", lambda: kubelet(host) == "active", 20, 0.1)
    wait_for("the rescue to go", lambda: not waiting_units(host), 20, 0.1)


def test_a_step_that_goes_on_leaves_nothing_that_starts_it_later(host, step):
    host.run(f"touch /run/enough; timeout 20 tail --pid {step} -f /dev/null; sleep 1")
    assert host.run("cat /run/output") == ""
    assert waiting_units(host) == ""
    assert kubelet(host) == "inactive"
