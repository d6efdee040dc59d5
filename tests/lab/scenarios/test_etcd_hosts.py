"""Three etcd hosts, a control plane and a worker. One Secret outlives it all, so the tests build on each other."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.lab.machines.host import address_of
from tests.lab.scenarios.certificates import age_file, days_left, key_of
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

NODES = ("e1", "e2", "e3", "cp1", "w1")
NEW = KUBERNETES_VERSIONS[1]
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES)
    cluster.up()
    cluster.kubectl("create", "secret", "generic", "till", "--from-literal=code=open sesame")
    return cluster


def assert_all_is_well(cluster):
    assert cluster.get("secret/till")["data"] == {"code": "b3BlbiBzZXNhbWU="}
    wanted = ",".join(f"https://{address_of(name)}:2379" for name in cluster.etcd_members)
    assert f"- --etcd-servers={wanted}\n" in cluster.on("cp1", "cat /etc/kubernetes/manifests/kube-apiserver.yaml")
    cluster.assert_works()


@contextmanager
def writing(cluster):
    """Writes to etcd five times a second, as the API server does: with its certificate, and its list of members."""
    script = """
        until [[ -e /run/enough ]]; do
          if etcdctl put --command-timeout 5s /probe "$RANDOM"; then echo written; else echo failed; fi
          sleep 0.2
        done >/run/writes 2>&1
    """
    cluster.on("cp1", f"rm -f /run/enough; systemd-run --quiet --collect --unit writer bash -c '{script}'")
    yield
    said = cluster.on(
        "cp1", "touch /run/enough; while systemctl -q is-active writer; do sleep 1; done; cat /run/writes"
    )
    written, failed = (said.splitlines().count(outcome) for outcome in ("written", "failed"))
    print(f"Writes to etcd: {written} succeeded, {failed} failed.")
    assert written > 50 and failed == 0, [line for line in said.splitlines() if line not in ("OK", "written")]


def test_an_etcd_host_is_no_node_and_has_neither_the_clusters_key_nor_a_pod_network(cluster):
    assert_all_is_well(cluster)
    assert cluster.in_etcd("till").startswith(b"k8s:enc:secretbox:")
    assert cluster.on("e2", "ls /etc/kubernetes/pki; crictl ps -o json | grep -c '\"podSandboxId\"'") == "etcd\n1\n"
    listening = re.findall(r"(\S+:\d+) ", cluster.on("e2", "ss -Htln"))
    assert {each.rpartition(":")[2] for each in listening if not each.startswith("127.")} == {"22", "2379", "2380"}
    assert cluster.on("cp1", "ls /etc/kubernetes/manifests | grep -c etcd || true") == "0\n"
    nodes = json.loads(cluster.slipway("status", "--json").stdout)["nodes"]
    assert (nodes["e1"]["role"], nodes["e1"]["health"]) == ("etcd", "Ready") and nodes["e1"]["certificatesExpire"]


def test_a_dead_member_is_replaced_by_one_edit(cluster):
    cluster.add("e4")
    cluster.edit_node("e1", lost=True)
    cluster.lab.host("e1").stop()
    before, planned = cluster.processes(), cluster.preview()
    assert "To join: e4." in planned.output and "etcdMembers.e1: 10.213.0.81 to unset" in planned.output
    assert cluster.up().changes == planned.changes
    restarted = cluster.restarted_since(before)
    assert restarted.keys() == {"cp1", "e4"} and "kube-apiserver" in restarted["cp1"]
    cluster.remove("e1")
    assert cluster.up().changes == {"e1/teardown": "delete", "e1/removal-check": "delete"}
    assert_all_is_well(cluster)


def test_a_member_that_votes_is_not_reset(cluster):
    refused = cluster.destroy("--target", cluster.urn("e2/teardown"), "--target-dependents", ok=False)
    assert "it was not reset, as it is still" in refused.output
    cluster.up()
    assert_all_is_well(cluster)


@slow
def test_an_upgrade_fails_no_write(cluster):
    cluster.edit(kubernetesVersion=NEW)
    with writing(cluster):
        done = cluster.up().changes
    assert [name for name in done if name.endswith("/roll")] == [f"{n}/roll" for n in ("e2", "e3", "e4", "cp1", "w1")]
    assert not [name for name in done if re.fullmatch(r"e\d/(drain|uncordon)", name)]
    members = json.loads(cluster.slipway("etcd", "status", "--json").stdout)["members"]
    assert {name: member["version"][:4] for name, member in members.items()} == dict.fromkeys(
        ("e2", "e3", "e4"), "3.6."
    )
    assert cluster.on("cp1", "tar -tzf /var/backups/slipway/upgrade-* etcd.db") == "etcd.db\n"
    assert_all_is_well(cluster)
    cluster.slipway("status")


@slow
def test_a_live_member_is_replaced_by_an_up_that_is_killed_while_the_new_one_is_a_learner(cluster):
    cluster.add("e5")
    cluster.remove("e2")
    # The step dies too, as with a crash of its host.
    cluster.kill_up_when("e5", "[[ -e /etc/kubernetes/manifests/etcd.yaml ]] && pkill -KILL -f '[s]lipway-kubeadm'")
    cluster.unlock()
    assert cluster.etcdctl("member list").count(", true\n") == 1
    cluster.up()
    assert cluster.on("e2", "ls /var/backups/slipway; ls /var/lib/etcd /opt/slipway 2>&1 || true").count("No such") == 2
    assert_all_is_well(cluster)


@slow
def test_new_settings_and_a_reboot_restart_only_the_members(cluster):
    before, boot = cluster.processes(), cluster.on("e4", "cat /proc/sys/kernel/random/boot_id")
    cluster.edit(etcd={"extraArgs": {"snapshot-count": "5000"}})
    with writing(cluster):
        cluster.up()
        # A member that has forgotten who votes shows that at its second start since the members changed.
        cluster.edit_node("e4", reboot=1)
        cluster.up()
    assert "Validation on configuration change failed" not in cluster.on("e4", "cat /var/log/pods/*etcd*/etcd/*.log")
    assert cluster.restarted_since(before).keys() == set(cluster.etcd_members)
    assert cluster.on("e4", "cat /proc/sys/kernel/random/boot_id") != boot
    assert all("--snapshot-count=5000" in cluster.on(name, "pgrep -ax etcd") for name in cluster.etcd_members)
    assert_all_is_well(cluster)


@slow
def test_the_timers_renew_the_certificates_and_take_a_backup(cluster):
    before, key = cluster.processes(), key_of(cluster, "pki/etcd/ca")
    age_file(cluster, "e3", "/etc/kubernetes/pki/etcd/server.crt", 100, key)
    assert days_left("e3", 2379) < 101
    cluster.on("e3", "systemctl -q is-active slipway-certificates.timer; systemctl start slipway-certificates")
    assert days_left("e3", 2379) > 360 and cluster.restarted_since(before) == {}
    assert cluster.on("cp1", "systemctl start slipway-backup; tar -tzf /var/backups/slipway/scheduled-* etcd.db")
    assert cluster.slipway("etcd", "defrag").stdout.count(" MiB to ") == 3


@slow
def test_a_new_state_adopts_the_cluster(cluster, tmp_path):
    before, other = cluster.processes(), Cluster(cluster.lab, tmp_path, [], cluster.values | {"adopt": True})
    other.up()
    assert cluster.restarted_since(before) == {}
    cluster.command("stack", "import", stdin=other.export())
    cluster.up()
    assert_all_is_well(cluster)


@slow
def test_the_last_member_recovers_the_quorum(cluster):
    for name in ("e3", "e4"):
        cluster.lab.host(name).stop()
        cluster.edit_node(name, lost=True)
    cluster.edit(recoverFrom="e5")
    cluster.up()
    cluster.unset("recoverFrom")
    cluster.remove("e3", "e4")
    cluster.up()
    assert_all_is_well(cluster)


@slow
def test_a_backup_is_restored_onto_blank_hosts(cluster, tmp_path):
    file = tmp_path / "backup.tar.gz"
    cluster.slipway("backup", "-o", file)
    cluster.destroy()
    for name in ("cp1", "e5"):
        assert cluster.on(name, "tar -tzf /var/backups/slipway/reset-* etcd.db; pgrep -x etcd || true") == "etcd.db\n"
    cluster.lab.remove()
    cluster.lab.start(*NODES)
    restored = Cluster(cluster.lab, tmp_path / "new", NODES, {"kubernetesVersion": NEW, "restoreFrom": str(file)})
    restored.up()
    assert (
        restored.on("e1", "ls /etc/kubernetes/pki; ls /var/lib/slipway | grep -c -e backup -e snap || true")
        == "etcd\n0\n"
    )
    assert_all_is_well(restored)
