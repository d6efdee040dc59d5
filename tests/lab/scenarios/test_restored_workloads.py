"""A restore onto hosts with new names, after a first run that was killed. The tests build on each other."""

import json
import shlex

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.cluster import is_ready
from tests.lab.scenarios.tenant import move_in, stored

pytestmark = pytest.mark.slow
FILE = "/etc/login/authentication.yaml"
CONTENT = json.dumps({"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"})
API_SERVER = {"extraArgs": {"authentication-config": FILE}, "extraVolumes": {"login": {"hostPath": FILE}}}


@pytest.fixture(scope="module")
def cluster(new_cluster, tmp_path_factory):
    old = new_cluster("cp1", apiServer=API_SERVER)
    old.on("cp1", f"mkdir /etc/login; printf %s {shlex.quote(CONTENT)} >{FILE}")
    old.up()
    move_in(old)
    old.run_pod("unmanaged")
    backup = tmp_path_factory.mktemp("backup") / "backup.tar.gz"
    old.slipway("backup", "-o", backup)
    cluster = new_cluster("cp2", firstControlPlane="cp2")
    cluster.backup, cluster.stored = str(backup), old.stored
    return cluster


def test_an_empty_cluster_that_a_killed_run_made_is_not_passed_off_as_the_restored_one(cluster):
    cluster.kill_up_when("cp2", "test -e /etc/kubernetes/manifests/kube-scheduler.yaml")
    cluster.unlock()
    wait_for("init to end", lambda: cluster.on("cp2", "ls /var/lib/slipway/member 2>/dev/null || true"), 120, 1)
    cluster.edit(restoreFrom=cluster.backup)
    assert "an earlier run has made a cluster here, from no backup" in cluster.up(ok=False).output
    # The remedy, which the next test finishes.
    cluster.destroy()


def test_up_ends_once_the_workloads_run_and_each_control_plane_has_the_users_files(cluster):
    cluster.add("cp3")
    cluster.edit(apiServer=API_SERVER)
    run = cluster.up()
    pods = cluster.get("pods", "--all-namespaces")
    assert "cp1" not in {pod["spec"].get("nodeName") for pod in pods}
    assert [is_ready(pod) for pod in pods if pod["metadata"]["namespace"] == "shop"] == [True, True]
    assert "no controller to start them again: default/unmanaged." in run.output and "did not run" not in run.output
    assert stored(cluster) == cluster.stored
    assert cluster.on("cp2", f"cat {FILE}") == cluster.on("cp3", f"cat {FILE}") == CONTENT
    cluster.unset("restoreFrom")
    cluster.assert_works()
