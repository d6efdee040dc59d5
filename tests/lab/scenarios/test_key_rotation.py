"""Changes of the encryption key that are cut short, on two control planes. The tests build on each other."""

import pytest

pytestmark = pytest.mark.slow
KEYS = "/etc/kubernetes/slipway/encryption.yaml"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "cp2")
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
