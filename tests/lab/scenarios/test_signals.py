"""Failed runs on one control plane: what they leave, and what `slipway status` says. The tests build on each other."""

import json
import tarfile

import pytest

from tests.lab.process import wait_for

pytestmark = pytest.mark.slow

SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
FOLDER = "/var/backups/slipway"


def quota(mebibytes):
    return {"extraArgs": {"quota-backend-bytes": str(mebibytes << 20)}}


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", manifests={"web": {"path": "web.yaml"}}, etcd=quota(16))
    (cluster.folder / "web.yaml").write_text(json.dumps(SERVICE))
    cluster.on("cp1", "chpasswd <<<ops:right; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops")
    cluster.set_secret("sudoPassword", "right")
    cluster.up()
    return cluster


def complaints(cluster):
    return cluster.slipway("status", status=1).stdout


def test_a_label_and_a_taint_are_removed_when_their_interrupted_edit_is_reverted(cluster):
    good = cluster.values
    cluster.on("cp1", ": >/var/log/slipway/members.log")
    cluster.edit_node("cp1", labels={"mistake": "yes"}, taints=["mistake:PreferNoSchedule"])
    cluster.kill_up_when("cp1", "grep -qs 'setting labels' /var/log/slipway/members.log")
    cluster.unlock()
    cluster.kubectl("wait", "node/cp1", "--for=jsonpath={.metadata.labels.mistake}=yes")

    cluster.write(good)
    assert cluster.up().changes == {"attempts": "update", "members": "update"}
    assert "mistake" not in cluster.kubectl("get", "node/cp1", "-oyaml")


def test_a_mirror_and_a_sysctl_are_removed_when_their_failed_edit_is_reverted(cluster):
    good, sysctl = cluster.values, "cat /proc/sys/net/ipv4/tcp_keepalive_time"
    before = cluster.on("cp1", sysctl)
    registries = good["mirror"]["registries"] | {"mistake.example": {"url": "http://127.0.0.1:9"}}
    cluster.edit(
        mirror=good["mirror"] | {"registries": registries},
        hosts={"sysctls": {"net.ipv4.tcp_keepalive_time": 1234}},
        images=good.get("images", {}) | {"haproxy": "mistake.example/haproxy:1"},
    )
    assert "cannot pull mistake.example" in cluster.up(ok=False).output
    assert "mistake.example" in cluster.on("cp1", "ls /etc/slipway/registries")
    assert cluster.on("cp1", sysctl) == "1234\n"

    cluster.write(good)
    assert cluster.up().changes == {"attempts": "update", "cp1/prepare": "update"}
    assert "mistake.example" not in cluster.on("cp1", "ls /etc/slipway/registries")
    assert cluster.on("cp1", sysctl) == before
    cluster.up("--expect-no-changes")


def test_a_backup_has_the_live_key_and_status_shows_it_and_the_edits_that_are_not_applied(cluster, tmp_path):
    assert json.loads(cluster.slipway("status", "--json").stdout)["nodes"]["cp1"]["lastBackup"] is None
    good = cluster.values
    cluster.edit(security={"encryptSecrets": False})
    cluster.slipway("backup", "-o", tmp_path / "backup")
    cluster.write(good)
    with tarfile.open(tmp_path / "backup") as archive:
        assert b"secretbox" in archive.extractfile("encryption.yaml").read()

    (cluster.folder / "web.yaml").write_text(json.dumps(SERVICE | {"spec": {"ports": [{"port": 81}]}}))
    found = json.loads(cluster.slipway("status", "--json", status=1).stdout)
    (cluster.folder / "web.yaml").write_text(json.dumps(SERVICE))
    [problem] = found["problems"]
    assert "not applied" in problem and "web" in problem
    assert found["nodes"]["cp1"]["lastBackup"] and found["nodes"]["cp1"]["problems"] == []


def test_a_failed_run_a_missing_object_a_full_backup_disk_and_coredns_are_reported(cluster):
    cluster.edit(backup={"copyCommand": 'rclone copy "$1" far:'})
    output = cluster.up(ok=False).output
    assert "cp1: upkeep failed: backup.copyCommand runs rclone, which cp1 does not have" in output
    assert "sudo" not in output

    cluster.on("cp1", f"mkdir -p {FOLDER}; mount -t tmpfs -o size=20m none {FOLDER}")
    cluster.on("cp1", "for _ in 1 2 3; do systemctl start slipway-backup; sleep 1; done")
    cluster.on("cp1", f"cat /dev/zero >{FOLDER}/filler || true; ! systemctl start slipway-backup")
    cluster.kubectl("delete", "service/web")
    cluster.kubectl("-n", "kube-system", "set", "image", "deployment/coredns", "coredns=localhost/none")
    said = complaints(cluster)
    cluster.kubectl("-n", "kube-system", "rollout", "undo", "deployment/coredns")
    assert "cluster: the last `pulumi up` failed" in said
    assert "cluster: missing: Service web." in said
    assert "cluster: not ready: Deployment kube-system/coredns" in said
    assert "cp1: lacks rclone" in said
    assert f"failed: {FOLDER} is full (No space left on device)" in said


def test_the_remedies_for_those_work(cluster):
    before = cluster.on("cp1", f"ls {FOLDER}/sched*").split()
    cluster.edit(backup={"keep": 1}, reconcile=1)
    cluster.up()

    def has_one_new_backup():
        now = cluster.on("cp1", f"ls {FOLDER}/sched*").split()
        return len(now) == 1 and now[0] not in before

    wait_for("a new backup", has_one_new_backup, 60, 1)
    cluster.slipway("status")


def test_etcd_at_its_quota_is_reported_and_a_higher_one_ends_that(cluster):
    large = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "a"}, "data": {"a": "x" * 900_000}}
    wait_for("etcd to fill", lambda: not cluster.kubectl("create", "-f-", stdin=json.dumps(large), check=False), 120, 0)
    assert "cp1: etcd refuses writes, as it has reached its quota" in complaints(cluster)

    cluster.edit(etcd=quota(256), security={"oidc": {"issuerUrl": "https://127.0.0.1:1", "clientId": "k8s"}})
    cluster.up()
    cluster.kubectl("create", "configmap", "written")
    said = complaints(cluster)
    assert "etcd" not in said
    assert "cp1: its API server cannot reach the OIDC issuer" in said


def test_a_host_that_restarts_during_a_step_says_so(cluster):
    # Without the usual dependencies, systemd stops it no sooner than the step.
    cluster.on("cp1", "systemd-run --quiet -p DefaultDependencies=no flock /run/slipway.lock sleep 600")
    cluster.edit(backup={"keep": 2})
    process = cluster.start("up", "--yes", "--skip-preview")
    wait_for("the step to wait", lambda: "waiting for an earlier run" in cluster.printed(), 120, 0.5)
    cluster.on("cp1", "systemd-run --quiet --on-active 2 --timer-property AccuracySec=100ms systemctl reboot")
    assert "the host is restarting" in cluster.finish(process, ok=False).output
