"""One cluster, grown by runs that are killed or fail. The tests run in order, and build on each other."""

import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.minted import minted

pytestmark = pytest.mark.slow
#: What a crash of the host would end: the step, and kubeadm under it.
KILL_THE_STEP = "pkill -KILL -f '[s]lipway-kubeadm' ; pkill -KILL -x kubeadm || true"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    return new_cluster("cp1")


def kill_up_when(cluster, name, condition, and_on_the_host=""):
    cluster.kill_up_when(name, f"{{ {condition}; }} && ! test -e /var/lib/slipway/member")
    if and_on_the_host:
        cluster.on(name, and_on_the_host)
        assert cluster.on(name, "ls /var/lib/slipway/member 2>/dev/null || true") == "", "it was killed too late"
    cluster.unlock()


def test_up_killed_during_init_finishes_when_run_again(cluster):
    kill_up_when(cluster, "cp1", "test -e /etc/kubernetes/manifests/kube-scheduler.yaml", KILL_THE_STEP)
    # A first run that failed has frozen nothing.
    cluster.edit(network=cluster.values["network"] | {"serviceSubnet": "10.112.0.0/16"})
    assert "cp1: setting an unfinished attempt aside" in cluster.up().output
    cluster.assert_works()
    assert cluster.get("service/kubernetes")["spec"]["clusterIP"] == "10.112.0.1"


def test_a_failed_join_finishes_after_its_token_has_expired(cluster):
    cluster.add("w1")
    broken = "/etc/systemd/system/kubelet.service.d"
    cluster.on("w1", f"mkdir {broken}; printf '[Service]\\nExecStart=\\nExecStart=/bin/false' >{broken}/broken.conf")
    cluster.edit(timeouts={"kubeadm": 10})
    failed = cluster.up(ok=False)
    assert "w1: join failed: kubeadm join" in failed.output
    assert "/var/log/slipway/join.log" in failed.output

    token = re.fullmatch(r"([a-z0-9]{6})\.([a-z0-9]{16})", minted(cluster).token)
    assert token[2] not in failed.output + cluster.on("w1", "cat /var/log/slipway/*")
    past = json.dumps({"data": {"expiration": base64.b64encode(b"2020-01-01T00:00:00Z").decode()}})
    cluster.kubectl("patch", "-n", "kube-system", f"secret/bootstrap-token-{token[1]}", "-p", past)

    cluster.on("w1", f"rm -r {broken}; systemctl daemon-reload")
    cluster.edit(timeouts={})
    cluster.up()
    cluster.assert_works()


def test_up_killed_while_etcd_counts_on_the_joining_control_plane_finishes_when_run_again(cluster):
    """cp2 has just become the second voter, so undoing its join would cost the cluster its quorum."""
    cluster.add("cp2")
    promoted = "grep -qs 'Waiting for the new etcd member to join' /var/log/slipway/join.log"
    kill_up_when(cluster, "cp2", promoted, KILL_THE_STEP)
    assert "cp2: resuming an unfinished join" in cluster.up().output
    cluster.assert_works()


def test_a_control_plane_whose_etcd_reaches_no_peer_is_taken_out_again(cluster):
    cluster.add("cp3")
    # Connections open and then carry nothing, so preflight passes and only etcd finds out. Closing cp3's own port
    # would not do: a new member connects to its peers, and catches up over those connections.
    black_hole = "OUTPUT -p tcp --dport 2380 ! --syn -j DROP"
    cluster.on("cp3", f"iptables -A {black_hole}")
    cluster.edit(timeouts={"kubeadm": 20})
    assert "cp3: join failed: kubeadm join" in cluster.up(ok=False).output
    assert "Announced new etcd member" in cluster.on("cp3", "cat /var/log/slipway/join.log")
    assert cluster.etcd_voters() == {"cp1", "cp2"}
    cluster.on("cp3", f"iptables -D {black_hole}")
    cluster.edit(timeouts={})
    cluster.up()
    cluster.assert_works()
    cluster.remove("cp3")
    cluster.up()


def test_a_join_that_goes_on_without_pulumi_is_waited_for_and_balancers_learn_of_it(cluster):
    cluster.add("cp3")
    before = cluster.connections()
    kill_up_when(cluster, "cp3", "test -e /etc/kubernetes/manifests/kube-apiserver.yaml")
    assert "cp3: running kubeadm" not in cluster.up().output
    assert cluster.connected_since(before) == {"cp1", "cp3"}
    cluster.assert_works()
    in_use = (
        "journalctl -u slipway-balancer | grep -c Reloaded || true; grep -c 10.213.0.1[123]: /etc/slipway/balancer/20-*"
    )
    wait_for("w1's balancer to follow", lambda: re.fullmatch(r"[1-9]\n3\n", cluster.on("w1", in_use)), 90, 2)
    assert cluster.on("w1", "sleep 1; curl -sk https://127.0.0.1:7443/readyz") == "ok"


def test_up_killed_after_a_worker_has_registered_finishes_when_run_again(cluster):
    cluster.add("w2")
    before = cluster.connections()
    # Stopped, kubeadm cannot finish in the moment that the kubelet needs to register.
    registered = (
        "systemctl -q is-active kubelet && pkill -STOP -x kubeadm && test -e /etc/cni/net.d/10-kuberouter.conflist"
    )
    kill_up_when(cluster, "w2", registered, KILL_THE_STEP)
    wait_for("w2 to be Ready", lambda: "w2" in cluster.ready_nodes())
    assert "w2: resuming an unfinished join" in cluster.up().output
    assert cluster.connected_since(before) == {"cp1", "w2"}
    cluster.assert_works()
    cluster.serve("web", "w2")
    cluster.run_pod("client", node="w1")
    cluster.assert_reaches("client", "web")


def test_a_join_outlasts_an_api_server_that_does_not_know_its_roles_yet(cluster):
    """Without this binding, every API server answers as one does in the moment of its start."""
    cluster.add("w3")
    binding = cluster.get("-n", "kube-system", "rolebinding/kubeadm:nodes-kubeadm-config")
    binding["metadata"] = {key: binding["metadata"][key] for key in ("name", "namespace")}
    cluster.kubectl("delete", "-f", "-", stdin=json.dumps(binding))
    refusal = "grep -s 'unable to fetch the kubeadm-config.*forbidden' /var/log/slipway/join.log || true"
    with ThreadPoolExecutor() as pool:
        up = pool.submit(cluster.up)
        wait_for("kubeadm to be refused", lambda: cluster.on("w3", refusal), 120, 1)
        cluster.kubectl("create", "-f", "-", stdin=json.dumps(binding))
        up.result()
    cluster.assert_works()
