"""kube-proxy restarts in the mode nftables, and an endpoint has come back that the old one saw leave.

That is so after the only API server has restarted. The tests build on each other.
"""

import json

import pytest

from tests.lab.process import wait_for
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow
REPAIR = "restarting kube-proxy on w1"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "w1")
    cluster.up()
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "flaps"}, "spec": {"ports": [{"port": 443}]}}
    cluster.kubectl("create", "-f-", stdin=json.dumps(service))
    add_endpoint(cluster)
    wait_for("the Service", lambda: answers(cluster), 30)
    return cluster


def add_endpoint(cluster):
    """It is the API server, which no drain moves."""
    api = cluster.get("endpointslice/kubernetes")
    metadata = {"name": "flaps", "labels": {"kubernetes.io/service-name": "flaps"}}
    cluster.kubectl("create", "-f-", stdin=json.dumps(api | {"metadata": metadata, "ports": [{"port": 6443}]}))


def answers(cluster):
    address = cluster.get("service/flaps")["spec"]["clusterIP"]
    return cluster.on("w1", f"curl -ks -m 2 https://{address}/livez || true") == "ok"


def let_w1_miss_the_return(cluster):
    """A stopped kube-proxy is like one that waits to connect to the API again."""
    cluster.kubectl("delete", "endpointslice/flaps")
    wait_for("the endpoint to leave", lambda: not answers(cluster), 30)
    cluster.on("w1", "pkill -STOP -x kube-proxy")
    assert "chain endpoint-" in cluster.on("w1", "nft list table ip kube-proxy | grep default/flaps")
    add_endpoint(cluster)


def repairs(cluster):
    return cluster.on("cp1", "cat /var/log/slipway/*.log").count(REPAIR)


def new_settings(cluster):
    proxy = cluster.values["kubeProxy"]
    return {"kubeProxy": proxy | {"config": proxy["config"] | {"metricsBindAddress": "0.0.0.0:10249"}}}


def upgrade(_):
    return {"kubernetesVersion": KUBERNETES_VERSIONS[1]}


def new_authority(_):
    return {"certificates": {"authority": 2, "trustFrom": 2}}


@pytest.mark.parametrize("edit", [new_settings, upgrade, new_authority])
def test_a_restart_by_slipway_needs_no_repair(cluster, edit):
    let_w1_miss_the_return(cluster)
    cluster.edit(**edit(cluster))
    cluster.up()
    wait_for("the Service", lambda: answers(cluster), 15)
    assert repairs(cluster) == 0


def test_up_repairs_a_node_whose_kube_proxy_has_crashed(cluster):
    let_w1_miss_the_return(cluster)
    cluster.on("w1", "pkill -KILL -x kube-proxy")
    in_use = "nft list table ip kube-proxy | grep 'goto endpoint-.*default/flaps' || true"
    wait_for("the new kube-proxy's rules", lambda: cluster.on("w1", in_use), 60, 1)
    assert not answers(cluster), "this kube-proxy does not have the fault"
    cluster.edit(reconcile=1)
    cluster.up()
    wait_for("the Service", lambda: answers(cluster), 15)
    assert repairs(cluster) == 1
    cluster.assert_works()
