"""The default pod network, with its real programs. The tests build on each other."""

import pytest

from components import catalog
from tests.lab.process import wait_for
from tests.lab.scenarios import tenant, traffic
from tests.lab.tools.addon_images import images_of

pytestmark = pytest.mark.slow
OLDER, NEWER = catalog.addon_versions("calico")[0], catalog.default_addon_version("calico")


@pytest.fixture(scope="module")
def cluster(new_cluster, real_images):
    mirror = real_images(images_of("calico", OLDER) + images_of("calico", NEWER))
    cluster = new_cluster("cp1", "w1", "w2", mirror=mirror, addons={"calico": {"version": OLDER}})
    cluster.unset("network")
    cluster.blank = {name: traffic.network_state(cluster, name) for name in cluster.online}
    cluster.up()
    return cluster


def calico_images(cluster):
    pods = cluster.get("pods", "-n", "kube-system", "-l", "k8s-app in (calico-node, calico-kube-controllers)")
    return {container["image"] for pod in pods for container in pod["spec"]["containers"]}


def nodes_with_addresses(cluster):
    return {each["spec"]["node"] for each in cluster.get("blockaffinities")}


def test_pods_reach_each_other_across_nodes_and_through_a_service(cluster):
    cluster.assert_works()
    cluster.serve("web", "w1")
    cluster.run_pod("client", node="w2")
    traffic.assert_client_reaches_web(cluster)
    cluster.slipway("status")


def test_a_network_policy_is_enforced(cluster):
    cluster.run_pod("outsider", node="w2")
    cluster.assert_reaches("outsider", "web")
    traffic.admit_to_web_only(cluster, "client")
    traffic.assert_is_kept_from_web(cluster, "outsider")
    traffic.assert_client_reaches_web(cluster)


def test_a_new_version_keeps_the_traffic_and_the_policy(cluster):
    tenant.move_in(cluster)
    cluster.edit_addons(calico={"version": NEWER})
    with tenant.stays_available(cluster, f"Calico {OLDER} to {NEWER}"):
        cluster.up()
    assert calico_images(cluster) == {f"quay.io/calico/{name}:v{NEWER}" for name in ("node", "kube-controllers")}
    traffic.assert_client_reaches_web(cluster)
    traffic.assert_is_kept_from_web(cluster, "outsider")
    cluster.up("--expect-no-changes")


def test_a_removed_node_gives_its_addresses_back_and_keeps_nothing(cluster):
    assert "w2" in nodes_with_addresses(cluster)
    cluster.kubectl("delete", "pods", "client", "outsider")
    cluster.remove("w2")
    cluster.up()
    assert traffic.network_state(cluster, "w2") == cluster.blank["w2"]
    wait_for("Calico to release the addresses of w2", lambda: "w2" not in nodes_with_addresses(cluster), 120, 2)
    cluster.run_pod("client", node="w1")
    traffic.assert_client_reaches_web(cluster)


def test_destroy_leaves_no_link_route_or_rule(cluster):
    cluster.destroy()
    for name in ("cp1", "w1"):
        assert traffic.network_state(cluster, name) == cluster.blank[name]
