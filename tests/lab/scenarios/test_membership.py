"""Nodes come and go, die and are wiped. The tests build on each other."""

import json

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in, stays_available

pytestmark = pytest.mark.slow
VOLUME = """
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /srv}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w2]}]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk}
"""


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "cp2", "cp3", "w1", "w2")
    cluster.up()
    move_in(cluster)
    return cluster


def is_blank(cluster, name):
    return cluster.on(name, "ls -d /opt/slipway /var/lib/slipway /var/lib/etcd/member 2>/dev/null || true") == ""


def test_a_worker_is_added_while_another_is_down_and_an_offline_one_catches_up(cluster):
    cluster.lab.host("w2").stop()
    cluster.add("w3")
    before = cluster.connections()
    cluster.up()
    assert cluster.connected_since(before) == {"cp1", "w3"}
    assert "w3" in cluster.ready_nodes()

    cluster.edit_node("w2", offline=True)
    cluster.edit(kubelet={"config": cluster.values["kubelet"]["config"] | {"maxPods": 50}})
    assert not [name for name in cluster.up().changes if name.startswith("w2/")]
    cluster.up("--expect-no-changes")
    assert cluster.problems().keys() == {"w2"}

    cluster.lab.start("w2")
    cluster.edit_node("w2")
    assert [name for name in cluster.up().changes if name.endswith("/roll")] == ["w2/roll"]
    assert cluster.get("node/w2")["status"]["capacity"]["pods"] == "50"
    cluster.assert_works()


def test_a_node_with_a_local_volume_or_an_unmanaged_pod_stays_unless_that_is_overruled(cluster):
    cluster.on("w2", "echo precious >/srv/file")
    cluster.run_pod("stray", node="w2")
    cluster.remove("w2")
    assert "w2 has pods that nothing would start again: default/stray" in cluster.up(ok=False).output
    cluster.kubectl("apply", "-f", "-", stdin=VOLUME)
    cluster.kubectl("wait", "pv/disk", "--for=jsonpath={.status.phase}=Bound")
    assert "w2 has the local volumes of these claims: default/data" in cluster.up(ok=False).output
    assert "w2" in cluster.ready_nodes() and not cluster.cordoned()

    cluster.edit(forceDrain=["w2"])
    cluster.up()
    assert is_blank(cluster, "w2") and cluster.on("w2", "cat /srv/file") == "precious\n"
    assert_nothing_is_lost(cluster)
    cluster.assert_works()


def test_a_live_first_control_plane_and_a_worker_are_swapped_in_one_up(cluster):
    cluster.add("cp4", "w2")
    cluster.remove("cp1", "w3")
    cluster.edit(firstControlPlane="cp2", forceDrain=[])
    cluster.edit_node("w2", kubelet={"config": {"maxPods": 20}})
    planned = cluster.preview()
    assert "To drain, remove and reset: cp1, w3." in planned.output
    with stays_available(cluster, "Replacing a live first control plane", asks_balancer=True):
        done = cluster.up().changes
    assert done == planned.changes
    removal = ["ready", "drain-leaving", "cp1/stop-api-server", "evict", "cp1/teardown"]
    assert [name for name in done if name in ("cp4/kubeadm", "w2/kubeadm", *removal)][2:] == removal
    assert is_blank(cluster, "cp1") and is_blank(cluster, "w3")
    pods = {node["metadata"]["name"]: node["status"]["capacity"]["pods"] for node in cluster.get("nodes")}
    assert (pods["cp4"], pods["w2"]) == ("50", "20")
    assert_nothing_is_lost(cluster)
    cluster.assert_works()

    # What a joining node was given is what a rolling update would give it.
    cluster.assert_reconcile_restarts_nothing()


def test_a_wiped_first_control_plane_rejoins_and_bootstraps_no_second_cluster(cluster):
    cluster.edit_node("cp3", instanceId="2")
    [line] = cluster.up(ok=False).problems
    assert "nodes.cp3: has a new instanceId, and has not been wiped" in line
    cluster.edit_node("cp3")

    cluster.lab.wipe("cp2", "w2")
    for name in ("cp2", "w2"):
        cluster.edit_node(name, instanceId="2")
    [line] = cluster.preview(ok=False).problems
    assert "cp2 was rebuilt or reset, and would bootstrap a second cluster. Name one of cp3, cp4" in line
    cluster.edit(firstControlPlane="cp3")
    cluster.up()
    assert_nothing_is_lost(cluster)
    cluster.assert_works()
    cluster.slipway("status")


def test_a_control_plane_is_not_removed_at_the_cost_of_the_quorum(cluster):
    good = cluster.values
    cluster.lab.host("cp4").stop()
    cluster.remove("cp2")
    assert "etcd would lose its quorum without cp2, as these are unhealthy: cp4" in cluster.up(ok=False).output
    assert not cluster.cordoned()
    cluster.write(good)
    cluster.up()
    assert "cp2" in cluster.ready_nodes()


def test_the_survivor_of_three_control_planes_recovers_when_told_to_and_keeps_the_workers(cluster):
    workers = {name: cluster.get(f"node/{name}")["metadata"]["uid"] for name in ("w1", "w2")}
    cluster.lab.host("cp2").stop()
    cluster.edit_node("cp2", instanceId="2", lost=True)
    cluster.edit_node("cp4", lost=True)
    assert "etcd has no quorum" in cluster.up(ok=False).output
    # That run was enough for a `destroy` that connects to no dead host.
    saved = json.loads(cluster.command("stack", "export"))["deployment"]["resources"]
    assert {each["urn"].split("/")[-2] for each in saved if "delete" in each.get("outputs", {})} == {"cp3", *workers}

    cluster.edit(recoverFrom="cp3")
    cluster.up()
    assert cluster.etcd_voters() == {"cp3"}
    assert "force-new-cluster" not in cluster.on("cp3", "cat /etc/kubernetes/manifests/etcd.yaml")
    assert {name: cluster.get(f"node/{name}")["metadata"]["uid"] for name in workers} == workers
    wait_for("the workers to be Ready", lambda: cluster.ready_nodes() == {"cp3", *workers}, 120, 2)
    assert_nothing_is_lost(cluster)

    cluster.unset("recoverFrom")
    cluster.remove("cp2", "cp4")
    cluster.add("cp1", "cp5")
    cluster.up()
    cluster.assert_works()


def test_two_control_planes_leave_one_at_a_time_and_a_dead_last_one_does_not_hold_up_destroy(cluster):
    cluster.remove("cp3", "cp5")
    cluster.edit(firstControlPlane="cp1")
    cluster.up()
    assert_nothing_is_lost(cluster)
    cluster.assert_works()

    cluster.lab.host("cp1").stop()
    cluster.edit_node("cp1", lost=True)
    assert cluster.up().changes == {"cp1/teardown": "update", "cp1/removal-check": "update"}
    cluster.destroy()
    assert is_blank(cluster, "w1")
