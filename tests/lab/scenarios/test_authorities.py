"""Rotating the CAs. The tests of a class build on each other."""

import json

import pytest

from tests.lab.scenarios.authorities import accepted, assert_only_the_new_is_trusted, logins
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.tenant import assert_nothing_is_lost, fails_no_call, move_in
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow


def numbers(authority, trust_from):
    return {"authority": authority, "trustFrom": trust_from}


def pods(cluster):
    """Those that stay. A CoreDNS that the first `up` moved to another node may still be ending."""
    found = [pod["metadata"] for pod in cluster.get("pods", "--all-namespaces")]
    staying = [each for each in found if "deletionTimestamp" not in each]
    return {each["uid"] for each in staying if each["labels"].get("tier") != "control-plane"}


class TestOneAndOne:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster, tmp_path_factory):
        cluster = new_cluster("cp1", "w1")
        cluster.edit_node("cp1", schedulable=True)
        cluster.up()
        move_in(cluster)
        cluster.old_logins, cluster.backups = logins(cluster), tmp_path_factory.mktemp("backups")
        return cluster

    def test_a_new_authority_restarts_no_pod_and_locks_nobody_out(self, cluster):
        cluster.slipway("backup", "-o", cluster.backups / "1-1")
        cluster.edit(certificates=numbers(2, 1))
        before = pods(cluster)
        with fails_no_call(cluster, "A new authority"):
            run = cluster.up()
        assert "are still trusted" in run.output and "delete" not in run.changes.values()
        assert before <= pods(cluster)
        assert accepted(cluster, cluster.old_logins) == {"certificate", "token"}
        assert "are still trusted" in " ".join(
            json.loads(cluster.slipway("status", "--json", status=1).stdout)["problems"]
        )
        cluster.slipway("backup", "-o", cluster.backups / "2-1")

    def test_ending_the_trust_restarts_the_pods_and_refuses_the_old_logins(self, cluster):
        cluster.edit(certificates=numbers(2, 2))
        with fails_no_call(cluster, "Ending the trust"):
            run = cluster.up()
        assert "shop/web-" in run.output and not {"delete", "replace"} & set(run.changes.values())
        cluster.add("w2")
        cluster.up()
        assert_only_the_new_is_trusted(cluster, cluster.old_logins)
        cluster.slipway("status")

    def test_what_cannot_be_restarted_stops_the_run_and_an_offline_node_is_repaired(self, cluster):
        def keep(count):
            cluster.kubectl("patch", "-n", "shop", "pdb/keep-one", "-p", json.dumps({"spec": {"minAvailable": count}}))

        old = logins(cluster)
        cluster.run_pod("stray", node="w1")
        cluster.kubectl("drain", "w2", "--ignore-daemonsets", "--force")
        cluster.lab.host("w2").stop()
        cluster.edit_node("w2", offline=True)
        cluster.edit(certificates=numbers(3, 3))
        assert "nothing would start them again: default/stray" in cluster.up(ok=False).output
        cluster.kubectl("delete", "pod/stray")
        keep(2)
        cluster.edit(timeouts={"ready": 30})
        assert "cannot leave" in cluster.up(ok=False).output
        assert "certificate" in accepted(cluster, old)
        keep(1)
        cluster.unset("timeouts")
        cluster.up()

        cluster.lab.start("w2")
        cluster.edit_node("w2")
        cluster.up()
        cluster.kubectl("uncordon", "w2")
        assert_only_the_new_is_trusted(cluster, old)
        cluster.slipway("backup", "-o", cluster.backups / "3-3")

    @pytest.mark.parametrize("name", ["1-1", "2-1", "3-3"])
    def test_the_backups_from_before_between_and_after_restore(self, cluster, tmp_path, name):
        cluster.lab.remove()
        cluster.lab.start("cp1", "w1")
        values = {"restoreFrom": str(cluster.backups / name), "certificates": numbers(*map(int, name.split("-")))}
        restored = Cluster(cluster.lab, tmp_path, ["cp1", "w1"], values)
        restored.stored = cluster.stored
        restored.up()
        assert_nothing_is_lost(restored)
        restored.assert_works()


class TestThreeControlPlanes:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster):
        cluster = new_cluster("cp1", "cp2", "cp3", "w1")
        cluster.edit_node("cp3", schedulable=True)
        cluster.up()
        move_in(cluster)
        return cluster

    def test_both_in_one_edit_with_a_kill_in_each_phase(self, cluster):
        old = logins(cluster)
        cluster.edit(certificates=numbers(2, 2))
        with fails_no_call(cluster, "A rotation with six kills"):
            cluster.crash_in("cp2", "authority-trust", "restarting etcd", log="authority")
            cluster.crash_in("cp2", "authority-sign", "restarting etcd", log="authority")
            cluster.crash_in("cp1", "authority-publish")
            cluster.crash_in("cp1", "authority-pods", "restarting", log="old-pods")
            cluster.crash_in("cp2", "authority-drop", "restarting etcd", log="authority")
            cluster.crash_in("cp1", "authority-withdraw")
            cluster.up()
        cluster.add("w2")
        cluster.up()
        assert_only_the_new_is_trusted(cluster, old)


def test_separate_etcd_and_later_changes_while_two_authorities_are_trusted(new_cluster):
    cluster = new_cluster("e1", "cp1")
    cluster.up()
    move_in(cluster)
    old = logins(cluster)
    cluster.edit(certificates=numbers(2, 1))
    cluster.up()
    cluster.add("e2", "e3", "cp2", "w1")
    # So that the upgrade can drain w1.
    cluster.edit_node("cp2", schedulable=True)
    cluster.up()
    cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1])
    cluster.up()
    assert accepted(cluster, old) == {"certificate", "token"}
    cluster.edit(certificates=numbers(2, 2))
    cluster.up()
    assert_only_the_new_is_trusted(cluster, old)
