"""The pods of a failed init or join go before the next try, but never that of an etcd that may vote already."""

import pytest

from tests.sandbox import Sandbox

SCRIPT = """
source "$scripts/lib/step.sh"
source "$scripts/lib/membership.sh"
remove_pods_but_etcd
"""
#: The call FAILING gets no answer from containerd.
CRICTL = """
case $* in
  FAILING) echo "context deadline exceeded" >&2 && exit 1 ;;
  "pods --quiet") printf '%s\\n' api etcd scheduler ;;
  "pods --quiet --name "*) echo etcd ;;
  *rmp*) echo "${@: -1}" >>/var/lib/removed ;;
esac
"""


def remove_pods(tmp_path, failing):
    host = Sandbox(tmp_path)
    removed = host.write("/var/lib/removed", "")
    host.stub("crictl", CRICTL.replace("FAILING", failing))
    return host.run(SCRIPT).returncode, removed.read_text().split()


def test_etcd_stays(tmp_path):
    assert remove_pods(tmp_path, "none") == (0, ["api", "scheduler"])


@pytest.mark.parametrize("failing", ['"pods --quiet"', "*--name*"])
def test_no_pod_goes_and_the_step_fails_if_the_pods_cannot_be_listed(tmp_path, failing):
    assert remove_pods(tmp_path, failing) == (1, [])
