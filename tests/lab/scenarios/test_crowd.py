"""Twelve nodes at once, behind a bastion that takes few logins at a time. The tests build on each other."""

import pytest

from tests.lab.machines.host import address_of
from tests.lab.process import wait_for

pytestmark = pytest.mark.slow
WORKERS, BASTION = [f"w{number}" for number in range(1, 10)], "w20"
#: A third of sshd's default, so that twelve nodes are as much for it as forty would be.
CROWDED = "echo MaxStartups 3:30:30 >/etc/ssh/sshd_config.d/crowded.conf; systemctl reload ssh"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "cp2", "cp3", *WORKERS, hosts={BASTION: {}})
    cluster.edit(ssh=cluster.values["ssh"] | {"bastion": {"address": address_of(BASTION)}})
    for name in WORKERS:
        # A host key scan that is turned away would then pass for a changed key.
        cluster.edit_node(name, ssh={"hostKey": cluster.on(name, "cat /etc/ssh/ssh_host_ed25519_key.pub")})
    cluster.on(BASTION, CROWDED)
    return cluster


def open_logins(cluster, name):
    return int(cluster.on(name, "pgrep -cf '^sshd: ops' || true"))


def test_all_join_in_one_run_that_leaves_no_login_open(cluster):
    run = cluster.up("--parallel", "64")
    assert "MaxStartups" in cluster.on(BASTION, "cat /var/log/sshd.log"), "the bastion turned nobody away"
    for name in (BASTION, "cp1"):
        wait_for(f"the logins on {name} to end", lambda name=name: open_logins(cluster, name) == 0, 20)
    connections = cluster.connections() | {BASTION: cluster.lab.host(BASTION).connections()}
    print(f"Twelve nodes, {run.seconds:.0f} s; connections: {connections}")
    assert connections["cp1"] < 20, "the first control plane gets a connection for each join"
    nodes = cluster.on("cp1", "kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes --no-headers")
    assert [line.split()[1] for line in nodes.splitlines()] == ["Ready"] * 12
    cluster.up("--expect-no-changes")


def test_status_asks_all_at_once(cluster):
    cluster.slipway("status")


def test_all_are_reset_at_once(cluster):
    cluster.finish(cluster.start("destroy", "--yes", "--skip-preview", "--parallel", "64"), ok=True)
    assert [name for name in cluster.values["nodes"] if cluster.on(name, "find /opt /var/lib -name slipway")] == []
