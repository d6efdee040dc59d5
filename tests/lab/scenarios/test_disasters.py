"""Expired certificates, a lost state and a lost cluster. The tests build on each other."""

import base64
import json
import os
import re
import stat

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.certificates import age_file, aged, days_left, key_of
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in

pytestmark = pytest.mark.slow
CONTROL_PLANES = ("cp1", "cp2", "cp3")
NODES = (*CONTROL_PLANES, "w1")
KEYS = "/etc/encryption/keys.yaml"
ENCRYPTION = {"extraArgs": {"encryption-provider-config": KEYS}, "extraVolumes": {"keys": {"hostPath": KEYS}}}
#: By the CA that signs them.
CERTIFICATES = {
    "pki/ca": ("pki/apiserver.crt", "pki/apiserver-kubelet-client.crt", "admin.conf", "controller-manager.conf"),
    "pki/etcd/ca": ("pki/apiserver-etcd-client.crt", "pki/etcd/server.crt", "pki/etcd/peer.crt"),
}


@pytest.fixture(scope="module")
def cluster(new_cluster):
    network = {"cni": "kube-router", "dnsDomain": "k8s.example.org"}
    cluster = new_cluster(*NODES, apiServer=ENCRYPTION, network=network)
    key = {"name": "one", "secret": base64.b64encode(os.urandom(32)).decode()}
    resources = [{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [key]}}]}]
    keys = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    cluster.put_keys = f"mkdir -p {os.path.dirname(KEYS)}; echo '{json.dumps(keys)}' >{KEYS}"  # noqa: PTH120
    for name in CONTROL_PLANES:
        cluster.on(name, cluster.put_keys)
    cluster.up()
    move_in(cluster)
    return cluster


def age_certificates(cluster, days):
    for ca, files in CERTIFICATES.items():
        key = key_of(cluster, ca)
        for name in CONTROL_PLANES:
            for path in (f"/etc/kubernetes/{file}" for file in files):
                age_file(cluster, name, path, days, key)


def test_timers_renew_certificates_on_one_control_plane_after_another(cluster):
    def run_timers():
        for name in CONTROL_PLANES:
            cluster.on(name, "systemctl -q is-active slipway-certificates.timer; systemctl start slipway-certificates")
        return [days_left(name, 2379) > 360 for name in CONTROL_PLANES]

    assert cluster.on("cp1", "cd /etc/systemd/system; systemd-analyze verify slipway-* 2>&1") == ""
    before = cluster.processes()
    assert run_timers() == [True] * 3 and cluster.restarted_since(before) == {}
    age_certificates(cluster, 119)
    assert run_timers() == [True, False, False]
    assert days_left("cp1") > 360
    assert cluster.restarted_since(before) == {"cp1": {"kube-apiserver", "kube-controller-manager", "kube-scheduler"}}
    cluster.assert_works()


def test_a_year_later_up_renews_expired_certificates_and_adds_a_worker(cluster):
    age_certificates(cluster, -1)
    for name in CONTROL_PLANES:
        cluster.on(name, "crictl stop $(crictl ps -q --name '^(etcd|kube-apiserver)$')")
    saved = aged(cluster.command("stack", "export", "--show-secrets"), -1, key_of(cluster, "pki/ca"))
    cluster.command("stack", "import", stdin=re.sub(r"expires=\d+", "expires=1000000000", saved))
    assert cluster.kubectl("get", "nodes", "--request-timeout=3s", check=False) == ""
    assert "or have expired" in cluster.problems()["cp2"]

    cluster.add("w2")
    planned = cluster.preview().changes
    assert {"kubeconfig", *(f"{name}/upkeep" for name in CONTROL_PLANES)} < planned.keys()
    cluster.up()
    assert all(days_left(name) > 360 for name in CONTROL_PLANES)
    assert_nothing_is_lost(cluster)
    cluster.assert_works()


def test_a_new_state_adopts_the_cluster_and_another_stack_is_refused(cluster, tmp_path):
    before, owner_file = cluster.processes(), cluster.on("w1", "cat /var/lib/slipway/owner")
    other = Cluster(cluster.lab, tmp_path, NODES, {}, name="other")
    assert [line.split(", in a")[0] for line in other.up(ok=False).problems] == [
        f"slipway:nodes.{name}: belongs to node {name} of slipway/test" for name in NODES
    ]
    other.destroy()

    cluster.command("stack", "rm", "--force", "--yes", "--preserve-config")
    cluster.command("stack", "init", cluster.name)
    cluster.remove("w2")
    assert ["set adopt: true" in line for line in cluster.up(ok=False).problems] == [True] * len(NODES)
    cluster.edit(adopt=True)
    good = cluster.values
    cluster.edit(network=good["network"] | {"podSubnet": "10.32.0.0/16"})
    [line] = cluster.up(ok=False).problems
    assert "podSubnet: was 10.244.0.0/16" in line
    assert cluster.on("w1", "cat /var/lib/slipway/owner") == owner_file

    cluster.write(good)
    assert "does not list these Nodes, which stay: w2." in cluster.up().output
    cluster.up("--expect-no-changes")
    cluster.edit_node("w2")
    cluster.up()
    cluster.unset("adopt")
    cluster.up()
    assert cluster.restarted_since(before) == {}
    assert cluster.on("w1", "cat /var/lib/slipway/owner") != owner_file
    assert_nothing_is_lost(cluster)
    cluster.assert_works()


def test_the_timer_keeps_so_many_backups_and_copies_each(cluster):
    cluster.on("cp2", "systemctl -q is-active slipway-backup.timer; mkdir -p '/srv/far away'")
    cluster.edit(backup={"keep": 2, "schedule": "hourly", "copyCommand": "cp \"$1\" '/srv/far away/'"})
    assert cluster.up().changes.keys() == {"attempts", *(f"{name}/upkeep" for name in CONTROL_PLANES)}
    cluster.on("cp2", "for _ in 1 2 3; do systemctl start slipway-backup; sleep 1; done")
    kept, copied = (cluster.on("cp2", f"ls {path}").split() for path in ("/var/backups/slipway", "/srv/far*"))
    assert len(copied) >= 3 and kept == copied[-2:]
    assert cluster.on("cp2", "stat -c %a /var/backups/slipway{,/*}").split() == ["700", "600", "600"]
    assert "*:00:00" in cluster.on("cp2", "systemctl show -p TimersCalendar slipway-backup.timer")
    assert json.loads(cluster.slipway("status", "--json").stdout)["nodes"]["cp2"]["lastBackup"]

    cluster.on("cp2", "rm -r /srv/far*; ! systemctl start slipway-backup")
    assert "or the copy of it, failed" in cluster.problems()["cp2"]


def test_a_backup_is_restored_once_onto_blank_hosts_and_never_over_a_live_cluster(cluster, tmp_path):
    file = tmp_path / "my backup.tar.gz"
    cluster.lab.host("cp1").stop()
    assert "Taken on cp2" in cluster.slipway("backup", "-o", file).stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "never overwritten" in cluster.slipway("backup", "-o", file, status=2).stderr
    cluster.edit(restoreFrom=str(file))
    [line] = cluster.preview(ok=False).problems
    assert "restoreFrom: is for a new stack with blank hosts" in line

    settings = {key: cluster.values[key] for key in ("apiServer", "network", "restoreFrom")}
    same_name = Cluster(cluster.lab, tmp_path / "same", ["cp2"], settings | {"firstControlPlane": "cp2"})
    [line] = same_name.up(ok=False).problems
    assert "nodes.cp2: belongs to node cp2 of slipway/test" in line
    same_name.edit(adopt=True)
    [line] = same_name.up(ok=False).problems
    assert "restoreFrom: needs blank hosts, and cp2 has a live cluster" in line

    # Some names come back, and some are new.
    names = ("cp4", "cp2", "w1", "w3")
    cluster.lab.remove()
    cluster.lab.start(*names)
    restored = Cluster(cluster.lab, tmp_path / "new", names, settings | {"firstControlPlane": "cp4"}, name="new")
    restored.stored = cluster.stored
    restored.up()
    assert_nothing_is_lost(restored)
    restored.run_pod("client", node="w3")
    fetch = ("exec", "client", "--", "timeout", "5", "wget", "-qO-", "http://web.shop.svc.k8s.example.org")
    wait_for("the Service to answer", lambda: restored.kubectl(*fetch, check=False) == "web\n", 120, 2)
    file.unlink()
    restored.assert_works()
    restored.unset("restoreFrom")
    restored.up("--expect-no-changes")
    assert len(restored.command("stack", "export")) < 3_000_000


def test_slipways_own_key_comes_back_on_every_control_plane(new_cluster, tmp_path):
    old = new_cluster("cp1")
    old.up()
    old.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    old.slipway("backup", "-o", tmp_path / "backup")
    restored = new_cluster("cp1", "cp2", restoreFrom=str(tmp_path / "backup"))
    restored.on("cp1", "chpasswd <<<ops:right; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops")
    restored.set_secret("sudoPassword", "right")
    restored.up()
    for name in ("cp1", "cp2"):
        assert base64.b64decode(restored.get("secret/db", via=name)["data"]["password"]) == b"correct-horse"
    assert restored.in_etcd("db").startswith(b"k8s:enc:secretbox:")
