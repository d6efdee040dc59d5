"""etcd's data outlives a killed key rotation, a full database and a lost quorum. The tests build on each other."""

import pytest

pytestmark = pytest.mark.slow
MEGABYTE = 1 << 20
KEYS = "/etc/kubernetes/slipway/encryption.yaml"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "cp2", etcd={"extraArgs": {"quota-backend-bytes": 16 * MEGABYTE}})
    cluster.up()
    cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    return cluster


def assert_all_read_the_secret(cluster):
    for name in cluster.online:
        assert cluster.get("secret/db", via=name)["data"] == {"password": "Y29ycmVjdC1ob3JzZQ=="}


def test_no_api_server_writes_with_a_key_that_another_has_not_got(cluster):
    cluster.edit(security={"encryptionKey": 1})
    output = cluster.up("--exclude", "**::cluster/cp2/encryption-add", ok=False).output
    assert "the API server of cp2 cannot read the new key" in output
    assert_all_read_the_secret(cluster)


def test_switching_encryption_off_can_be_killed_and_undone(cluster):
    old_key = cluster.in_etcd("db").split(b":")[4].decode()
    cluster.edit(security={"encryptSecrets": False})
    cluster.kill_up_when("cp1", "! grep -q encryption-provider /etc/kubernetes/manifests/kube-apiserver.yaml")
    cluster.unlock()
    cluster.edit(security={})
    cluster.up()
    assert cluster.in_etcd("db").startswith(b"k8s:enc:secretbox:")
    assert_all_read_the_secret(cluster)
    for name in cluster.online:
        assert old_key not in cluster.on(name, f"cat {KEYS}")
        kept = cluster.on(name, 'source /etc/slipway/upkeep.env; cat "$backup_folder"/encryption-keys-*')
        assert old_key in kept
    cluster.assert_works()


def test_a_larger_quota_reaches_every_member_of_a_full_etcd_and_writes_work_again(cluster):
    cluster.add("cp3")
    cluster.up()
    (cluster.folder / "ballast").write_text("x" * 900_000)
    for number in range(25):
        cluster.kubectl("create", "configmap", f"full-{number}", f"--from-file={cluster.folder}/ballast", check=False)
    assert "NOSPACE" in alarms(cluster)
    cluster.edit(etcd={"extraArgs": {"quota-backend-bytes": 200 * MEGABYTE}})
    cluster.up()
    assert alarms(cluster) == ""
    for name in cluster.online:
        cluster.kubectl("create", "configmap", f"through-{name}", via=name)


def alarms(cluster):
    return cluster.etcdctl("alarm list")


def test_a_recovery_whose_host_loses_power_leaves_no_flag_and_is_finished_by_the_next_run(cluster):
    for name in cluster.online[1:]:
        cluster.lab.host(name).stop()
        cluster.edit_node(name, lost=True)
    cluster.edit(recoverFrom="cp1")
    cluster.kill_up_when("cp1", "pgrep -f '^etcd .*--force-new-cluste[r]' >/dev/null")
    cluster.lab.host("cp1").stop()
    cluster.lab.host("cp1").start()
    assert cluster.on("cp1", "grep -rls -e --force-new-cluster /etc || true") == ""
    cluster.unlock()
    cluster.up()
    assert cluster.etcd_voters() == {"cp1"}
    assert cluster.get("secret/db")["data"]
