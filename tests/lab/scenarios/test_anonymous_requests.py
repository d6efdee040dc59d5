"""The way that preview names for `anonymous-auth=false` works: health checks pass, and nodes join."""

import pytest

pytestmark = pytest.mark.slow
OIDC = {"issuerUrl": "https://127.0.0.1:1", "clientId": "kubernetes", "groupsClaim": "groups"}


def status_of(cluster, path):
    return cluster.on("cp1", f"curl -sk -o /dev/null -w '%{{http_code}}' https://127.0.0.1:7443{path}")


def test_anonymous_requests_are_restricted_and_a_worker_joins(new_cluster):
    flags = {"enable-admission-plugins": "LimitPodHardAntiAffinityTopology"}
    cluster = new_cluster("cp1", apiServer={"extraArgs": flags})
    cluster.up()
    assert status_of(cluster, "/version") == "200"
    assert "Topology,NodeRestriction" in cluster.on("cp1", "cat /etc/kubernetes/manifests/kube-apiserver.yaml")

    cluster.edit(apiServer={"extraArgs": flags | {"anonymous-auth": "false"}})
    [line] = cluster.preview(ok=False).problems
    assert "set security.restrictAnonymous: true" in line

    cluster.edit(apiServer={"extraArgs": flags}, security={"restrictAnonymous": True, "oidc": OIDC})
    cluster.up()
    assert [status_of(cluster, path) for path in ("/version", "/api", "/readyz")] == ["401", "401", "200"]

    cluster.add("w1")
    cluster.up()
    cluster.assert_works()
