"""The supported minors, built from source, with the containerd and etcd lines that the catalog pairs with them."""

import pytest

from tests import servers
from tests.lab.machines import cgroups
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in, stays_available
from tests.lab.tools.files import artifact_settings, supported_mirror
from tests.lab.tools.images import registry_storage
from tests.lab.tools.recipes import SUPPORTED_VERSIONS

pytestmark = pytest.mark.slow
OLD, NEW = SUPPORTED_VERSIONS


@pytest.fixture(scope="module")
def cluster(new_cluster):
    artifacts = artifact_settings(supported_mirror())
    cluster = new_cluster("cp1", "cp2", "cp3", "w1", "w2", kubernetesVersion=OLD, artifacts=artifacts)
    with servers.registry(registry_storage(SUPPORTED_VERSIONS), cluster.folder, address="10.213.0.2") as port:
        registries = {name: {"url": f"http://10.213.0.2:{port}"} for name in cluster.values["mirror"]["registries"]}
        cluster.edit(
            # For the prober: BusyBox's TLS knows only SHA-1 signatures, which the Go of these minors refuses.
            apiServer={"extraEnv": {"GODEBUG": "tlssha1=1"}},
            mirror={"files": cluster.lab.hub.serve_files(supported_mirror(), 8081), "registries": registries},
            kubelet={
                "config": cluster.values["kubelet"]["config"] | ({} if cgroups.unified() else {"failCgroupV1": False})
            },
        )
        yield cluster


def assert_runs(cluster, version, etcd):
    systems = [node["status"]["nodeInfo"] for node in cluster.get("nodes")]
    assert {(each["kubeletVersion"], each["containerRuntimeVersion"].replace("//v", "//")) for each in systems} == {
        (f"v{version}", f"containerd://{cluster.values['artifacts']['containerd']['version']}")
    }
    assert all(
        line.split(", ")[2].startswith(etcd) for line in cluster.etcdctl("endpoint status --cluster").splitlines()
    )
    assert_nothing_is_lost(cluster)
    cluster.assert_works()
    cluster.slipway("status")


def test_a_cluster_is_built(cluster):
    cluster.up()
    move_in(cluster)
    assert_runs(cluster, OLD, "3.6.")


def test_it_is_upgraded_while_it_serves(cluster):
    cluster.edit(kubernetesVersion=NEW)
    print(planned := cluster.command("preview"))
    assert OLD in planned and NEW in planned
    with stays_available(cluster, "Upgrade"):
        cluster.up()
    assert_runs(cluster, NEW, "3.7.")
    cluster.assert_reconcile_restarts_nothing()
