"""Nodes that were off until their kubelets could no longer reach the API. The tests build on each other."""

import re
import shlex

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.certificates import expiring_in, key_of

pytestmark = pytest.mark.slow
PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "w1")
    cluster.up()
    cluster.up("--expect-no-changes")
    cluster.run_pod("unmanaged", node="w1")
    return cluster


def switch_off_for_a_year(cluster, name):
    """The lab cannot set a clock, so the certificate and the state's dates for it are made older instead."""
    pem = cluster.on(name, f"systemctl stop kubelet; cat {PEM}")
    key = re.search(r"(?s)-----BEGIN \w* ?PRIVATE KEY.*", pem)[0]
    expired = expiring_in(-1, pem.encode(), key_of(cluster, "pki/ca")).decode() + key
    cluster.on(name, f"printf %s {shlex.quote(expired)} >{PEM}; sync")
    cluster.lab.host(name).stop()
    saved = cluster.command("stack", "export", "--show-secrets")
    cluster.command("stack", "import", stdin=re.sub(r"(kubeletExpires=|expires\.\w+=\w+ )\d+", r"\g<1>1000", saved))


def test_a_worker_that_is_still_down_fails_nothing_and_one_up_repairs_it_once_it_is_back(cluster):
    pod = cluster.get("pod/unmanaged")["metadata"]["uid"]
    cluster.on("w1", "systemctl stop slipway-balancer-sync.timer; bash /opt/slipway/current/balancer.sh set 127.0.0.2")
    switch_off_for_a_year(cluster, "w1")
    assert "w1 may have been off too long" in cluster.up().output

    cluster.edit_node("w1", offline=True)
    assert "kubelet-renewal" not in cluster.up().changes
    cluster.lab.start("w1")
    wait_for("the kubelet to give up", lambda: "expired" in cluster.on("w1", "journalctl -u kubelet -n 20 -o cat"))
    cluster.edit_node("w1")
    run = cluster.up()
    assert not [step for step in run.changes if step.endswith(("drain", "teardown", "kubeadm"))]
    assert "not Ready yet" not in run.output and "was not repaired" not in run.output
    cluster.kubectl("wait", "--for=condition=Ready", "pod/unmanaged", "--timeout=90s")
    wait_for("the pod to run again", lambda: cluster.kubectl("exec", "unmanaged", "--", "echo", "up", check=False))
    assert cluster.get("pod/unmanaged")["metadata"]["uid"] == pod
    assert "PRIVATE KEY" not in cluster.on("w1", "cat /var/log/slipway/*") + run.output


def test_the_only_control_plane_is_repaired_although_its_api_server_cannot_start(cluster):
    switch_off_for_a_year(cluster, "cp1")
    cluster.lab.start("cp1")
    assert cluster.kubectl("get", "nodes", "--request-timeout=3s", check=False) == ""
    assert cluster.up().changes == {"kubelet-renewal": "update"}
    before = cluster.connections()
    cluster.assert_works()
    assert "w1" not in cluster.connected_since(before)
