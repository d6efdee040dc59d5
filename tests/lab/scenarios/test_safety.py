"""No command, flag or stale state loses a cluster. One protected cluster goes through them all, and the tests build on
each other.
"""

import base64
import json

import pytest

from tests.files import as_yaml, deployment, thing
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.images import BUSYBOX

NODES = ("cp1", "w1")


def shop():
    """A Deployment with a local volume on w1."""
    size = {"storage": "1Mi"}
    usual = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    on_w1 = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["w1"]}]}
    local = {"capacity": size, "local": {"path": "/srv"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [on_w1]}}}
    app = deployment("app", BUSYBOX, "shop")
    pod = app["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    pod["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    return as_yaml(
        thing("v1", "Namespace", "shop"),
        thing("v1", "PersistentVolume", "disk", spec=usual | local),
        thing("v1", "PersistentVolumeClaim", "data", "shop", spec=usual | {"resources": {"requests": size}}),
        app,
    )


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES, manifests={"shop": {"path": "shop.yaml"}})
    (cluster.folder / "shop.yaml").write_text(shop())
    cluster.up()
    cluster.kubectl("-n", "shop", "create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    cluster.on("w1", "echo precious >/srv/file")
    cluster.stale = cluster.export()
    cluster.edit(protect=True, security={"encryptionKey": 1})
    cluster.up()
    cluster.stored = stored(cluster)
    return cluster


def stored(cluster):
    things = cluster.get("-n", "shop", "secret/db", "pvc/data", "pv/disk", "node/cp1", "node/w1")
    return [(each["metadata"]["uid"], each["metadata"].get("deletionTimestamp"), each.get("data")) for each in things]


def assert_the_data_is_there(cluster):
    assert stored(cluster) == cluster.stored
    assert cluster.kubectl("-n", "shop", "exec", "deployment/app", "--", "cat", "/data/file") == "precious\n"


def run(cluster, command, ok):
    """A word that starts with @ stands for the URN of that resource."""
    words = [cluster.urn(word[1:]) if word.startswith("@") else word for word in command.split()]
    return cluster.finish(cluster.start(*words, "--yes"), ok)


def elsewhere(cluster, folder, name="test", **changes):
    """The same stack file in an empty backend."""
    other = Cluster(cluster.lab, folder, NODES, cluster.values | changes, name)
    (folder / "shop.yaml").write_text(shop())
    return other


IN_THE_CLUSTER = "was not reset: it is still in the cluster"
PROTECTED = "cannot be deleted"
HOST_IS_PROTECTED = "it was not reset, as its cluster is protected"


def test_no_key_is_dropped_when_the_rewrite_is_left_out(cluster):
    cluster.edit(security={"encryptionKey": 2})
    run(cluster, "up --skip-preview --exclude @cp1/encryption-rewrite", ok=False)
    assert_the_data_is_there(cluster)
    cluster.up()
    assert_the_data_is_there(cluster)


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("up --replace @cp1/teardown", IN_THE_CLUSTER),
        ("up --skip-preview --refresh --replace @w1/teardown", IN_THE_CLUSTER),
        ("up --skip-preview --target-replace @cp1/teardown --target-dependents", IN_THE_CLUSTER),
        ("up --skip-preview --replace @cp1/teardown --exclude @cp1/removal-check", "was not reset"),
        ("up --skip-preview --replace @identity --replace @cp1/teardown", IN_THE_CLUSTER),
        ("up --skip-preview --replace @cp1/kubeadm --replace @w1/kubeadm", "This step cannot be replaced"),
        ("up --skip-preview --replace @cp1/encryption-drop", "this-step-cannot-be-replaced"),
        ("up --skip-preview --replace @shop/data --replace @shop --replace @disk", None),
        ("destroy", PROTECTED),
        ("destroy --skip-preview --refresh --continue-on-error", PROTECTED),
        ("destroy --skip-preview --exclude @protection", None),
        ("destroy --skip-preview --exclude-protected", None),
        ("destroy --skip-preview --target @cp1/teardown", "not specified"),
        ("destroy --skip-preview --target @w1/teardown --target-dependents --continue-on-error", PROTECTED),
        ("destroy --skip-preview --target @identity --target-dependents", PROTECTED),
        ("destroy --skip-preview --ignore-protect --continue-on-error", HOST_IS_PROTECTED),
    ],
)
def test_no_flag_resets_a_host(cluster, command, says):
    before = cluster.processes()
    assert (says or "") in run(cluster, command, ok=says is None).output
    assert_the_data_is_there(cluster)
    cluster.up()
    assert_the_data_is_there(cluster)
    assert cluster.restarted_since(before) == {}


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("up --skip-preview --continue-on-error", "w1 has the local volumes"),
        # The engine keeps what the steps that are not targeted depend on, so this deletes nothing.
        ("up --skip-preview --target @w1/teardown --target-dependents", None),
    ],
)
def test_no_flag_resets_a_node_whose_removal_is_refused(cluster, command, says):
    good = cluster.values
    cluster.remove("w1")
    try:
        assert (says or "") in run(cluster, command, ok=says is None).output
        assert_the_data_is_there(cluster)
        assert "w1 has the local volumes" in cluster.up(ok=False).output
    finally:
        cluster.write(good)
    cluster.up()
    assert_the_data_is_there(cluster)


def test_a_node_whose_removal_is_excluded_is_not_reset(cluster):
    good = cluster.values
    cluster.remove("w1")
    try:
        cluster.up("--exclude", "**::cluster/evict", ok=False)
        assert_the_data_is_there(cluster)
        # Pulumi 3.277 saves a dependency on the step that it did not create, and names this remedy.
        cluster.command("state", "repair", "--yes")
        assert "w1 has the local volumes" in cluster.up(ok=False).output
    finally:
        cluster.write(good)
    cluster.up()
    assert_the_data_is_there(cluster)


def test_a_running_node_that_is_marked_lost_keeps_its_pods(cluster):
    good, pods = cluster.values, cluster.get("pods", "-n", "shop")
    cluster.edit_node("w1", lost=True)
    try:
        refused = cluster.up(ok=False)
    finally:
        cluster.write(good)
    assert "w1 is marked lost, and it is running" in refused.output
    assert "- kubernetesVersion" not in refused.output, "the stack's outputs are listed as deleted"
    cluster.up()
    assert [pod["metadata"]["uid"] for pod in cluster.get("pods", "-n", "shop")] == [pods[0]["metadata"]["uid"]]
    assert_the_data_is_there(cluster)


def test_a_state_from_before_the_protection_destroys_nothing(cluster, tmp_path):
    before, stale = cluster.processes(), elsewhere(cluster, tmp_path, protect=False)
    stale.command("stack", "import", stdin=cluster.stale)
    assert stale.destroy("--continue-on-error", ok=False).output.count(HOST_IS_PROTECTED) >= len(NODES)
    assert_the_data_is_there(cluster)
    assert cluster.restarted_since(before) == {}


def test_an_empty_backend_takes_nothing_and_destroys_nothing(cluster, tmp_path):
    before, other = cluster.processes(), elsewhere(cluster, tmp_path, protect=False)
    problems = other.up("--continue-on-error", ok=False).problems
    assert len(problems) == len(NODES)
    assert all("of slipway/test, in a state with the id" in line and "set adopt: true" in line for line in problems)
    other.destroy()
    assert_the_data_is_there(cluster)
    assert cluster.restarted_since(before) == {}
    cluster.slipway("status")


def test_a_renamed_stack_keeps_its_cluster(cluster):
    cluster.rename("renamed")
    cluster.edit_node("w1", labels={"rack": "a"})
    assert {change for step, change in cluster.up().changes.items() if step != "attempts"} == {"update"}
    assert IN_THE_CLUSTER in run(cluster, "up --skip-preview --replace @w1/teardown", ok=False).output
    assert_the_data_is_there(cluster)


def test_an_adopted_cluster_is_destroyed_only_when_asked_and_comes_back_from_what_its_host_saved(cluster, tmp_path):
    before, new = cluster.processes(), elsewhere(cluster, tmp_path / "new", "new", adopt=True, protect=False)
    assert "slipway:adopt: is set" in new.up().output
    connections = cluster.connections()
    new.destroy()
    assert cluster.connections() == connections

    new.up()
    new.edit(adopt=False, protect=True)
    new.up()
    new.up("--expect-no-changes")
    assert cluster.restarted_since(before) == {}
    assert_the_data_is_there(cluster)

    # The protection is lifted by one edit, even in a run that fails.
    new.edit(protect=False, hosts={"sysctls": {"net.no.such.key": "1"}})
    new.up(ok=False)
    new.on("cp1", "mkdir -p /var/backups/slipway; mount --bind -o ro /var/backups/slipway /var/backups/slipway")
    assert "it was not reset, as no backup could be saved" in new.destroy(ok=False).output
    new.on("cp1", "umount /var/backups/slipway")
    new.destroy()
    assert new.on("cp1", "find /var/lib /etc -path '*/etcd/member' -o -name ca.key") == ""

    backup = tmp_path / "backup.tar.gz"
    backup.write_bytes(base64.b64decode(new.on("cp1", "base64 /var/backups/slipway/reset-cp1-*.tar.gz")))
    new.unset("hosts")
    new.edit(restoreFrom=str(backup))
    new.up()
    assert base64.b64decode(new.get("-n", "shop", "secret/db")["data"]["password"]) == b"correct-horse"
    assert new.kubectl("-n", "shop", "exec", "deployment/app", "--", "cat", "/data/file") == "precious\n"
    assert json.loads(new.slipway("status", "--json").stdout)["ok"]
