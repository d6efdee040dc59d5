"""Which failures of kubeadm are tried again. The real library runs against a stub."""

import pytest

from tests.sandbox import Sandbox

KUBEADM = """
echo "$*" >>/var/calls
if (($(wc -l </var/calls) <= $(</var/failures))); then cat /var/error; exit 1; fi
"""
# Sleeping moves the shell's clock on, ten times as far.
LIBRARIES = 'source "$scripts/lib/step.sh"; source "$scripts/lib/kubeadm.sh"; sleep() { ((SECONDS += 10 * $1)); }'
JOIN_REFUSED = "error execution phase preflight: unable to fetch the kubeadm-config ConfigMap: Unauthorized"
UPGRADE_REFUSED = "error: [upgrade] FATAL: failed to get config map: Unauthorized"


def run_kubeadm(folder, error, failures):
    host = Sandbox(folder)
    host.stub("kubeadm", KUBEADM)
    host.stub("crictl", "")
    host.stub("journalctl", "")
    host.write("/var/error", error + "\n")
    host.write("/var/failures", str(failures))
    result = host.run(f"{LIBRARIES}; run_kubeadm join --config file", kubeadm_seconds="60")
    return result, host.path("/var/calls").read_text().splitlines()


@pytest.mark.parametrize("error", [JOIN_REFUSED, UPGRADE_REFUSED])
def test_a_failed_first_read_is_tried_again(tmp_path, error):
    result, calls = run_kubeadm(tmp_path, error, failures=2)
    assert result.returncode == 0, result.stderr
    assert calls == ["join --config file"] * 3


def test_a_refusal_that_lasts_is_reported(tmp_path):
    result, _ = run_kubeadm(tmp_path, JOIN_REFUSED, failures=10)
    assert result.returncode == 1
    assert f"kubeadm join: {JOIN_REFUSED}" in result.stderr


def test_a_later_failure_is_not_tried_again(tmp_path):
    error = "error execution phase etcd-join: error creating local etcd static pod manifest file"
    result, calls = run_kubeadm(tmp_path, error, failures=1)
    assert result.returncode == 1 and len(calls) == 1
    assert f"kubeadm join: {error}" in result.stderr
