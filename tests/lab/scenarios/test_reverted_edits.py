"""An edit reaches the host, its run does not end well, and the edit is reverted."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1")
    cluster.up()
    return cluster


def test_a_label_and_a_taint_are_taken_off_again(cluster):
    good = cluster.values
    cluster.on("cp1", ": >/var/log/slipway/members.log")
    cluster.edit_node("cp1", labels={"mistake": "yes"}, taints=["mistake:PreferNoSchedule"])
    cluster.kill_up_when("cp1", "grep -qs 'setting labels' /var/log/slipway/members.log")
    cluster.unlock()
    cluster.kubectl("wait", "node/cp1", "--for=jsonpath={.metadata.labels.mistake}=yes")

    cluster.write(good)
    assert cluster.up().changes == {"attempts": "update", "members": "update"}
    assert "mistake" not in cluster.kubectl("get", "node/cp1", "-oyaml")


def test_a_mirror_and_a_sysctl_are_taken_off_again(cluster):
    good, sysctl = cluster.values, "cat /proc/sys/net/ipv4/tcp_keepalive_time"
    before = cluster.on("cp1", sysctl)
    registries = good["mirror"]["registries"] | {"mistake.example": {"url": "http://127.0.0.1:9"}}
    cluster.edit(
        mirror=good["mirror"] | {"registries": registries},
        hosts={"sysctls": {"net.ipv4.tcp_keepalive_time": 1234}},
        images=good.get("images", {}) | {"haproxy": "mistake.example/haproxy:1"},
    )
    assert "cannot pull mistake.example" in cluster.up(ok=False).output
    assert "mistake.example" in cluster.on("cp1", "ls /etc/slipway/registries")
    assert cluster.on("cp1", sysctl) == "1234\n"

    cluster.write(good)
    assert cluster.up().changes == {"attempts": "update", "cp1/prepare": "update"}
    assert "mistake.example" not in cluster.on("cp1", "ls /etc/slipway/registries")
    assert cluster.on("cp1", sysctl) == before
    cluster.up("--expect-no-changes")
