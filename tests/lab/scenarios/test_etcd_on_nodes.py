"""A separate etcd whose members are control planes and workers, as some Kubespray inventories have it."""

import pytest

from tests.lab.scenarios.cluster import lab_node
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(new_cluster):
    nodes = {"cp1": lab_node("cp1"), "cp2": lab_node("cp2", etcd=False)}
    nodes |= {name: lab_node(name, etcd=True) for name in ("w1", "w2")}
    return new_cluster(*nodes, nodes=nodes)


def processes_of_members(cluster):
    """The id and the command line of each."""
    return [cluster.on(name, "pgrep -ax etcd") for name in ("cp1", "w1", "w2")]


def test_an_init_that_failed_is_finished_over_the_members_that_run(cluster):
    cluster.edit(apiServer={"extraArgs": {"no-such-flag": "true"}}, timeouts={"kubeadm": 40})
    assert "unknown flag" in cluster.up(ok=False).output
    before = processes_of_members(cluster)
    assert "unknown flag" in cluster.up(ok=False).output
    assert processes_of_members(cluster) == before
    # The timeout is also in etcd's startup probe, so each member gets a new pod. It must not find the old one running.
    cluster.unset("apiServer", "timeouts")
    cluster.up()
    assert not set(processes_of_members(cluster)) & set(before)
    assert cluster.get("-nkube-system", "pod/etcd-cp1")["status"]["containerStatuses"][0]["restartCount"] == 0
    cluster.kubectl("create", "secret", "generic", "till", "--from-literal=code=open sesame")
    assert cluster.etcd_voters() == {"cp1", "w1", "w2"}
    cluster.assert_works()
    cluster.slipway("status")


def test_it_is_upgraded_with_a_new_encryption_key(cluster):
    before = cluster.in_etcd("till")
    cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1], security={"encryptionKey": 1}, maxUnavailable=2)
    cluster.up()
    assert cluster.in_etcd("till").split(b":")[4] != before.split(b":")[4]
    assert all(
        "etcd:3.6" in cluster.on(name, "cat /etc/kubernetes/manifests/etcd.yaml") for name in ("cp1", "w1", "w2")
    )
    cluster.assert_works()


def test_a_control_plane_and_a_member_leave(cluster):
    cluster.remove("cp2", "w2")
    cluster.up()
    assert cluster.get("secret/till")["data"] == {"code": "b3BlbiBzZXNhbWU="}
    assert all(
        cluster.on(name, "ls /var/backups/slipway; ls /opt/slipway 2>&1 || true").count("reset-")
        for name in ("cp2", "w2")
    )
    cluster.assert_works()
