"""Three control planes whose etcd is full, and then without a quorum. The tests build on each other."""

import pytest

pytestmark = pytest.mark.slow
MEGABYTE = 1 << 20


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", "cp2", "cp3", etcd={"extraArgs": {"quota-backend-bytes": 16 * MEGABYTE}})
    cluster.up()
    cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    return cluster


def test_a_larger_quota_reaches_every_member_of_a_full_etcd_and_writes_work_again(cluster):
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
    for name in ("cp2", "cp3"):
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
