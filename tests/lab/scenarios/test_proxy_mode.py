"""Changing kube-proxy's mode on hosts that share this machine's kernel. The tests build on each other."""

import pytest

from tests.lab.scenarios.tenant import fails_no_call, move_in

pytestmark = pytest.mark.slow


def set_mode(cluster, mode):
    cluster.edit(kubeProxy=cluster.values["kubeProxy"] | {"mode": mode})


def modes_with_rules(cluster):
    script = """
        if iptables-save | grep -E 'KUBE-(SERVICES|SVC-|SEP-|NODEPORTS|POSTROUTING)' >/dev/null; then echo iptables; fi
        if nft list tables | grep kube-proxy >/dev/null; then echo nftables; fi
    """
    return {mode for name in cluster.online for mode in cluster.on(name, script).split()}


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "w1", "w2")
    set_mode(cluster, "iptables")
    cluster.up()
    move_in(cluster)
    assert modes_with_rules(cluster) == {"iptables"}
    return cluster


def test_a_kernel_that_lacks_the_mode_is_refused_before_any_change(cluster):
    if cluster.on("w1", "ls /proc/net | grep ip_vs || true"):
        pytest.skip("this machine's kernel has IPVS")
    before = cluster.processes()
    set_mode(cluster, "ipvs")
    assert "its kernel has no ip_vs" in cluster.up(ok=False).output
    set_mode(cluster, "iptables")
    cluster.up()
    assert cluster.restarted_since(before) == {}


def test_iptables_to_nftables(cluster):
    set_mode(cluster, "nftables")
    with fails_no_call(cluster, "iptables to nftables"):
        assert "Restarts kube-proxy" in cluster.up().output
    assert modes_with_rules(cluster) == {"nftables"}
    assert cluster.on("cp1", "tar -tzf /var/backups/slipway/upgrade-* etcd.db") == "etcd.db\n"
    cluster.assert_works()


def test_and_back_with_kills(cluster):
    set_mode(cluster, "iptables")
    with fails_no_call(cluster, "nftables to iptables, with two kills"):
        for name in ("cp1", "w1"):
            cluster.crash_in(name, "roll", "restarting kube-proxy")
        cluster.up()
    assert modes_with_rules(cluster) == {"iptables"}
    cluster.assert_works()
