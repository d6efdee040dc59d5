"""A cluster that an earlier release built, carried on by this one."""

import subprocess

import pytest

from tests.lab.folders import CHECKOUT
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow
RELEASES = {"first": "8dacc7eb3ebfe6d605b8a64898c866e03a7fb5f6", "second": "351db0aa9d84eb64bdca5aea7478c8ff4b7b196e"}


@pytest.fixture(scope="module", params=RELEASES)
def cluster(new_cluster, tmp_path_factory, request):
    cluster, old = new_cluster("cp1", "w1", reconcile=3), tmp_path_factory.mktemp("release")
    packed = subprocess.check_output(["git", "archive", RELEASES[request.param], "components"], cwd=CHECKOUT)
    subprocess.run(["tar", "-xC", old], input=packed, check=True)
    link = cluster.folder / "components"
    link.unlink()
    link.symlink_to(old / "components")
    cluster.up()
    move_in(cluster)
    link.unlink()
    link.symlink_to(CHECKOUT / "components")
    return cluster


def test_updating_slipway_restarts_and_deletes_nothing_and_starts_the_timers(cluster):
    before, planned = cluster.processes(), cluster.preview().changes
    assert cluster.up().changes == planned
    assert set(planned.values()) == {"create", "update"}
    assert not [name for name in planned if name.endswith(("/kubeadm", "/roll", "/drain", "configure"))]
    assert cluster.restarted_since(before) == {}
    cluster.slipway("status")
    cluster.assert_works()

    cluster.edit(reconcile=4)
    cluster.up()
    assert cluster.restarted_since(before) == {}


def test_its_cluster_is_upgraded_and_reconfigured_in_one_edit_and_destroyed_but_for_its_backups(cluster):
    # With one worker, the Service has nowhere to go.
    cluster.kubectl("delete", "-n", "shop", "pdb/keep-one")
    cluster.add("w2")
    cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1], featureGates={"InPlacePodVerticalScaling": False})
    cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    assert b"correct-horse" in cluster.in_etcd("db")
    cluster.edit(security=dict.fromkeys(("encryptSecrets", "disableProfiling", "kubeletCertificates"), True))
    cluster.up()
    assert b"correct-horse" not in cluster.in_etcd("db")
    versions = {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.get("nodes")}
    assert versions == {f"v{KUBERNETES_VERSIONS[1]}"}
    assert 'name="InPlacePodVerticalScaling",stage="BETA"} 0' in cluster.kubectl("get", "--raw=/metrics")
    assert_nothing_is_lost(cluster)
    cluster.assert_works()

    cluster.assert_reconcile_restarts_nothing()

    cluster.destroy()
    left = cluster.on("cp1", "find /etc /opt /var/lib /var/log /var/backups -path '*slipway*' -type f").split()
    assert left and all(path.startswith("/var/backups/slipway/") for path in left)
