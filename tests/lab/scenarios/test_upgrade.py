"""Three control planes and two workers are upgraded, and then lose the first. The tests build on each other."""

import re

import pytest

from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in, stays_available
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow
OLD, NEW = KUBERNETES_VERSIONS[:2]
NODES = ("cp1", "cp2", "cp3", "w1", "w2")
#: Of an object that kubeadm writes anew in an upgrade.
PATCH = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: coredns, namespace: kube-system}, spec: {revisionHistoryLimit: 3}}"  # noqa: E501


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES, manifests={"dns": {"path": "dns.yaml"}})
    (cluster.folder / "dns.yaml").write_text(PATCH)
    cluster.up()
    move_in(cluster)
    return cluster


def kubelets(cluster):
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"][1:] for node in cluster.get("nodes")}


def test_an_upgrade_that_fails_in_staging_can_be_reverted(cluster):
    before, good = cluster.processes(), cluster.values
    wrong = {
        name: {"sha256": dict.fromkeys(("amd64", "arm64"), "f" * 64)} for name in ("kubeadm", "kubelet", "kubectl")
    }
    cluster.edit(kubernetesVersion=NEW, artifacts=good["artifacts"] | {"kubernetes": {NEW: wrong}})
    assert "prepare failed: wrong checksum" in cluster.up(ok=False).output
    cluster.write(good)
    # The steps that failed run again, since their hosts may have changed.
    assert cluster.up().changes == dict.fromkeys(("attempts", *(f"{name}/prepare" for name in NODES)), "update")
    assert cluster.restarted_since(before) == {}


def test_an_upgrade_that_is_killed_midway_finishes_while_the_cluster_serves(cluster):
    cluster.edit(kubernetesVersion=NEW)
    planned = cluster.preview().changes
    assert {f"{name}/{step}" for name in NODES for step in ("prepare", "drain", "roll", "uncordon")} < planned.keys()
    assert set(planned.values()) == {"create", "update"}

    with stays_available(cluster, "Upgrade", asks_balancer=True):
        cluster.kill_up_when("cp2", f"grep -q v{NEW} /etc/kubernetes/manifests/kube-apiserver.yaml", seconds=900)
        # And the step itself, as a crash of the host would.
        cluster.on("cp2", "pkill -KILL -f '[s]lipway-roll'; pkill -KILL -x kubeadm || true")
        cluster.unlock()
        for version in (OLD, "1.34.4"):
            cluster.edit(kubernetesVersion=version)
            [line] = cluster.preview(ok=False).problems
            assert f"the upgrade from {OLD} to {NEW} has begun" in line
        cluster.edit(kubernetesVersion=NEW)
        rest = cluster.up()

    rolled = [name.split("/")[0] for name in rest.changes if re.fullmatch(r"\w+/(drain|roll|uncordon)", name)]
    assert rolled == [name for name in NODES[1:] for _ in range(3)]
    assert kubelets(cluster) == dict.fromkeys(NODES, NEW)
    images = {each["image"] for pod in cluster.get("pods", "-n", "kube-system") for each in pod["spec"]["containers"]}
    assert images >= set(
        cluster.on("cp1", f"kubeadm config images list --kubernetes-version {NEW} | grep -v pause").split()
    )
    assert not [image for image in images if OLD in image or "etcd:3.5" in image]
    assert cluster.get("deployment/coredns", "-n", "kube-system")["spec"]["revisionHistoryLimit"] == 3
    assert cluster.outputs()["kubernetesVersion"] == NEW
    assert all(
        "upgrading etcd from 3.5.21 to 3.5.32" in cluster.on(n, "cat /var/log/slipway/etcd-*") for n in NODES[:3]
    )
    assert f"kubernetesVersion={OLD}" in cluster.on("cp1", "tar -xzOf /var/backups/slipway/upgrade-* info")
    assert_nothing_is_lost(cluster)
    cluster.assert_works()
    cluster.slipway("status")


def test_a_dead_first_control_plane_is_replaced_in_one_up(cluster):
    router = cluster.get("daemonset/kube-router", "-n", "kube-system")["metadata"]["uid"]
    cluster.add("cp4")
    cluster.edit_node("cp1", lost=True)
    with stays_available(cluster, "Replacing a dead first control plane", api_may_fail=True):
        cluster.lab.host("cp1").stop()
        cluster.edit(firstControlPlane="cp4")
        [line] = cluster.preview(ok=False).problems
        assert "cp4 has not joined yet, and would bootstrap a second cluster. Name one of cp2, cp3" in line
        cluster.edit(firstControlPlane="cp2")
        before, planned = cluster.connections(), cluster.preview().changes
        done = cluster.up().changes
    assert done == planned
    assert {name for name in done if name.startswith("kube-")} == {"kube-system/slipway-control-planes"}
    assert cluster.connected_since(before) - {"w1"} == {"cp2", "cp4"}
    assert cluster.outputs()["apiEndpoint"] == "https://10.213.0.12:6443"
    assert cluster.get("daemonset/kube-router", "-n", "kube-system")["metadata"]["uid"] == router

    cluster.remove("cp1")
    assert cluster.up().changes == {"cp1/teardown": "delete", "cp1/removal-check": "delete"}
    assert_nothing_is_lost(cluster)
    cluster.assert_works()
