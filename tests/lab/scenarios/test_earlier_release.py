"""A cluster that the last release built, carried on by this one. The tests build on each other."""

import base64

import pytest

from tests.lab.scenarios.authorities import assert_only_the_new_is_trusted, logins
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

NODES = ("cp1", "w1")


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES, reconcile=3)
    with cluster.running_the_release():
        cluster.up()
        move_in(cluster)
        cluster.on("cp1", "systemctl start slipway-backup")
    cluster.backup = base64.b64decode(cluster.on("cp1", "base64 /var/backups/slipway/scheduled-*"))
    cluster.stale = cluster.export()
    return cluster


def test_updating_slipway_restarts_replaces_and_deletes_nothing(cluster):
    before, planned = cluster.processes(), cluster.preview().changes
    assert cluster.up().changes == planned
    assert set(planned.values()) == {"create", "update"}
    assert not [name for name in planned if name.endswith(("/kubeadm", "/roll", "/drain", "configure"))]
    assert cluster.restarted_since(before) == {}
    cluster.slipway("status")
    cluster.assert_works()
    cluster.assert_reconcile_restarts_nothing()


def test_it_is_then_as_safe_as_a_new_one_even_from_the_old_code_and_its_state(cluster, tmp_path):
    before = cluster.processes()
    for name in NODES:
        refused = cluster.up("--replace", cluster.urn(f"{name}/teardown"), ok=False)
        assert f"{name} was not reset: it is still in the cluster" in refused.output
    cluster.edit(protect=True)
    cluster.up()

    old = Cluster(cluster.lab, tmp_path, NODES, {})
    with old.running_the_release():
        old.up(ok=False)
        # It has claimed no host, so it has none to reset.
        old.destroy("--continue-on-error")
        assert cluster.restarted_since(before) == {}
        old.command("stack", "import", stdin=cluster.stale)
        assert "its cluster is protected" in old.destroy("--continue-on-error", ok=False).output
    assert cluster.restarted_since(before) == {}
    assert_nothing_is_lost(cluster)
    cluster.slipway("status")


def test_its_authorities_are_replaced_by_one_edit(cluster):
    old = logins(cluster)
    cluster.edit(certificates={"authority": 2, "trustFrom": 2})
    assert not {"delete", "replace"} & set(cluster.up().changes.values())
    assert_only_the_new_is_trusted(cluster, old)


@pytest.mark.slow
def test_its_cluster_is_upgraded_and_reconfigured_in_one_edit(cluster):
    # With one worker, the Service has nowhere to go.
    cluster.kubectl("delete", "-n", "shop", "pdb/keep-one")
    cluster.add("w2")
    cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1], featureGates={"InPlacePodVerticalScaling": False})
    cluster.up()
    versions = {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.get("nodes")}
    assert versions == {f"v{KUBERNETES_VERSIONS[1]}"}
    assert 'name="InPlacePodVerticalScaling",stage="BETA"} 0' in cluster.kubectl("get", "--raw=/metrics")
    assert_nothing_is_lost(cluster)
    cluster.assert_works()


def test_it_is_destroyed_but_for_its_backups_and_the_releases_backup_restores(cluster, tmp_path):
    cluster.edit(protect=False)
    cluster.up()
    cluster.destroy()
    left = cluster.on("cp1", "find /etc /opt /var/lib /var/log /var/backups -path '*slipway*' -type f").split()
    assert left and all(path.startswith("/var/backups/slipway/") for path in left)

    (tmp_path / "backup.tar.gz").write_bytes(cluster.backup)
    restored = Cluster(cluster.lab, tmp_path / "new", ["cp1"], {"restoreFrom": str(tmp_path / "backup.tar.gz")})
    restored.stored = cluster.stored
    restored.up()
    assert_nothing_is_lost(restored)
