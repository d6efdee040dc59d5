"""A control plane whose removal is killed after its API server was told to stop."""

import pytest

from tests.lab.process import wait_for

pytestmark = pytest.mark.slow


def serves(cluster, name):
    return cluster.on(name, "curl -sk -m 2 https://127.0.0.1:6443/readyz || true") == "ok"


def test_it_comes_back_by_itself_and_stays_once_its_entry_is_back(new_cluster):
    cluster = new_cluster("cp1", "cp2", "w1")
    cluster.up()
    good = cluster.values
    cluster.remove("cp2")
    cluster.kill_up_when("cp2", "ps -o stat= -C kubelet | grep -q T")
    cluster.unlock()
    wait_for("cp2 to stop serving", lambda: not serves(cluster, "cp2"), 60, 1)
    wait_for("cp2 to serve again", lambda: serves(cluster, "cp2"), 180, 2)

    cluster.write(good)
    cluster.up()
    assert cluster.etcd_voters() == {"cp1", "cp2"} and not cluster.cordoned()
    cluster.assert_works()
