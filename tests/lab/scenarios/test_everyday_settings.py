"""The effect of each everyday setting, on a control plane and a worker. The tests build on each other."""

import contextlib
import hashlib
import json
import shutil
import socket
import subprocess
import threading
import urllib.error
import urllib.request

import pytest

from components import catalog
from components.config.backup_file import read_backup
from tests.files import write
from tests.lab.machines import hub
from tests.lab.process import run, wait_for
from tests.lab.tools.images import BUSYBOX
from tests.lab.tools.recipes import KUBERNETES_VERSIONS
from tests.servers import certificate_for, private_server

pytestmark = pytest.mark.slow
#: This machine's address in the lab.
HERE = "10.213.0.2"
NODES = ("cp1", "w1")
LOGIN = ("ops", "the registry's password")
AWKWARD = "/opt/a b'\"$HOME%h\\"
TOKENS = "token-auth-file"
#: Only /var of a lab host can hold containerd's overlays.
DATA = {name: f"/var/disk/{name}" for name in ("containerd", "etcd", "kubelet")}


def from_the_hub(path, accept):
    request = urllib.request.Request(
        f"http://{hub.ADDRESS}:{hub.REGISTRY_PORT}{path}", headers={"Accept": accept or "*/*"}
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(urllib.error.HTTPError), direct.open(request) as answer:
        return answer.headers["Content-Type"], answer.read()
    return None


def answer_queries(server):
    """Every name has the address 198.18.0.7."""
    with contextlib.suppress(OSError):
        while True:
            query, client = server.recvfrom(512)
            question = query[12 : query.index(b"\0", 12) + 5]
            record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4\xc6\x12\0\7"
            server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question + record, client)


def repository_with_openssl(folder):
    """The hosts have OpenSSL's libraries, and not its command."""
    control = "Package: openssl\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: the command\n"
    write(folder / "package/DEBIAN/control", control)
    (folder / "package/usr/bin").mkdir(parents=True)
    shutil.copy("/usr/bin/openssl", folder / "package/usr/bin")
    run("dpkg-deb", "-Zgzip", "--build", folder / "package", folder / "openssl.deb")
    packed = (folder / "openssl.deb").read_bytes()
    write(
        folder / "Packages",
        f"{control}Filename: openssl.deb\nSize: {len(packed)}\nSHA256: {hashlib.sha256(packed).hexdigest()}\n",
    )
    return folder


@pytest.fixture(scope="module")
def cluster(new_cluster, tmp_path_factory):
    cluster, scratch = new_cluster(*NODES), tmp_path_factory.mktemp("servers")
    folder, certificate = cluster.folder, certificate_for(scratch, HERE)
    run("openssl", "genrsa", "-out", folder / "backup.key", "2048")
    run("openssl", "rsa", "-in", folder / "backup.key", "-pubout", "-out", folder / "backup.pub")
    repository = cluster.lab.hub.serve_files(repository_with_openssl(scratch / "apt"), 8082)
    write(folder / "files/sources.list", f"deb [trusted=yes] {repository} ./\n")
    write(folder / "files/tokens.csv", "first-token,ann,1\n")
    cluster.sources = cluster.on("w1", "cat /etc/apt/sources.list")
    with (
        private_server(certificate, LOGIN, from_the_hub, HERE) as registry,
        socket.socket(type=socket.SOCK_DGRAM) as dns,
    ):
        dns.bind((HERE, 5353))
        threading.Thread(target=answer_queries, args=(dns,), daemon=True).start()
        cluster.registry = registry
        files = {"/etc/apt/sources.list": {"source": "files/sources.list"}}
        metrics = {"extraArgs": {"bind-address": "0.0.0.0"}}
        cluster.edit(
            timeouts={"kubeadm": 90, "ready": 120},
            hosts={"packages": ["openssl"], "files": files, "kernelModules": ["printk"], "dataDirs": DATA},
            registries={registry: {"username": LOGIN[0], "ca": certificate[0].read_text()}},
            images={"haproxy": catalog.image("haproxy").replace("docker.io", registry)},
            nodePools={"gpu": {"containerd": {"config": {"debug": {"level": "warn"}}}, "annotations": {"a/b": "c d"}}},
            coredns={
                "replicas": 3,
                "resources": {"limits": {"memory": "300Mi"}},
                "zones": {"corp.example": [f"{HERE}:5353"]},
            },
            backup={"encryptTo": "backup.pub", "copyCommand": 'mkdir -p /srv/offsite; cp "$1" /srv/offsite'},
            apiServer={"files": {TOKENS: {"source": "files/tokens.csv"}}},
            controllerManager=metrics,
            scheduler=metrics,
            etcd={"extraArgs": {"listen-metrics-urls": "http://0.0.0.0:2381"}},
        )
        cluster.edit_node("w1", pool="gpu", kubelet={"extraArgs": {"provider-id": AWKWARD}})
        cluster.set_secret(f'registryPasswords["{registry}"]', LOGIN[1])
        cluster.set_secret('hosts.files["/etc/iscsi/chap"].content', "the initiator's password")
        cluster.up()
        yield cluster


def user_of(cluster, token, via="cp1"):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    found = cluster.kubectl("create", "-f", "-", "-ojson", stdin=json.dumps(review), via=via)
    return json.loads(found)["status"].get("user", {}).get("username")


def coredns(cluster):
    spec = cluster.get("deployment/coredns", "-n", "kube-system")["spec"]
    corefile = cluster.get("configmap/coredns", "-n", "kube-system")["data"]["Corefile"]
    return (
        spec["replicas"],
        spec["template"]["spec"]["containers"][0]["resources"]["limits"],
        "corp.example" in corefile,
    )


def kubelet_flags(cluster, name):
    return cluster.on(name, "cat /proc/$(systemctl show -p MainPID --value kubelet)/cmdline").split("\0")


def test_the_hosts_have_their_packages_files_modules_and_flags(cluster):
    assert (
        cluster.on("w1", "dpkg-query -W openssl; cat /etc/modules-load.d/slipway-more.conf") == "openssl\t1\nprintk\n"
    )
    assert cluster.on("w1", "stat -c %a /etc/iscsi/chap; cat /etc/iscsi/chap") == "600\nthe initiator's password"
    assert f"--provider-id={AWKWARD}" in kubelet_flags(cluster, "w1")
    levels = {name: "level = 'warn'" in cluster.on(name, "/opt/slipway/bin/containerd config dump") for name in NODES}
    assert levels == {"cp1": False, "w1": True}
    assert cluster.get("node/w1")["metadata"]["annotations"]["a/b"] == "c d"
    cluster.assert_works()


def test_a_pod_pulls_from_a_registry_that_takes_only_tokens_and_resolves_a_zone(cluster):
    image = BUSYBOX.replace("docker.io", cluster.registry)
    cluster.kubectl(
        "run", "private", f"--image={image}", "--image-pull-policy=Always", "--command", "--", "sleep", "999"
    )
    cluster.kubectl("wait", "--for=condition=Ready", "pod/private", "--timeout=120s")
    assert "198.18.0.7" in cluster.kubectl("exec", "private", "--", "nslookup", "-type=a", "db.corp.example.")
    cluster.kubectl("delete", "pod/private", "--now")
    assert coredns(cluster) == (3, {"memory": "300Mi"}, True)


def test_root_has_kubectl_and_etcdctl_and_prometheus_can_scrape(cluster):
    assert "w1" in cluster.on("cp1", "kubectl get nodes") and "cp1" in cluster.on("cp1", "etcdctl member list")
    assert "etcd_server_has_leader 1" in cluster.on("w1", "curl -s 10.213.0.11:2381/metrics")
    cluster.kubectl("create", "clusterrolebinding", "scrape", "--clusterrole=system:monitoring", "--user=ann")
    for port in (10257, 10259):
        scrape = f"curl -sk -H 'Authorization: Bearer first-token' https://10.213.0.11:{port}/metrics"
        assert "leader_election_master_status" in cluster.on("w1", scrape)


def test_backups_leave_the_host_encrypted_and_hold_the_flags_files(cluster, tmp_path):
    cluster.on("cp1", "systemctl start slipway-backup")
    (tmp_path / "copied.enc").write_bytes(bytes.fromhex(cluster.on("cp1", "od -An -vtx1 /srv/offsite/*.tar.gz.enc")))
    cluster.slipway("backup", "-o", tmp_path / "fetched.enc")
    for file in tmp_path.glob("*.enc"):
        decrypt = ("-binary", "-inform", "DER", "-inkey", cluster.folder / "backup.key", "-in", file)
        run("openssl", "cms", "-decrypt", *decrypt, "-out", tmp_path / "plain")
        assert read_backup(tmp_path / "plain").info["node"] == "cp1"
        assert f"/slipway-files/apiServer/{TOKENS}-" in run("tar", "-tzf", tmp_path / "plain")
        assert subprocess.run(["gzip", "-t", file], capture_output=True).returncode


def test_a_new_content_of_a_flags_file_restarts_only_its_component(cluster):
    assert user_of(cluster, "first-token") == "ann"
    before = cluster.processes()
    write(cluster.folder / "files/tokens.csv", "second-token,bob,2\n")
    assert f"apiServer.files.{TOKENS}: changed" in cluster.up().output
    assert (user_of(cluster, "first-token"), user_of(cluster, "second-token")) == (None, "bob")
    # The other two end by themselves if their API server is away for long.
    restarted = cluster.restarted_since(before)
    assert restarted.keys() == {"cp1"} and restarted["cp1"] - {"kube-controller-manager", "kube-scheduler"} == {
        "kube-apiserver"
    }


def test_a_kubelet_flag_that_breaks_it_is_rolled_back(cluster):
    good = cluster.values
    cluster.edit_node("w1", pool="gpu", kubelet={"extraArgs": {"no-such-flag": "1"}})
    assert "Its old files are back, and it runs again" in cluster.up(ok=False).output
    assert f"--provider-id={AWKWARD}" in kubelet_flags(cluster, "w1")
    cluster.write(good)


def test_the_settings_outlast_an_upgrade_and_a_reboot_and_reach_a_later_control_plane(cluster):
    cluster.add("cp2")
    cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1], reboot=1)
    cluster.up()
    assert coredns(cluster) == (3, {"memory": "300Mi"}, True)
    assert user_of(cluster, "second-token", via="cp2") == "bob"
    for name in ("cp1", "cp2"):
        found = cluster.on(name, "cd /var/disk; ls -d etcd/member kubelet/pods containerd/io.containerd.content.*")
        assert len(found.split()) == 3
    assert "/var/disk/kubelet/" not in cluster.on("w1", "cut -d ' ' -f 5 /proc/1/mountinfo")
    wait_for("the upgrade's backup to be copied", lambda: "upgrade-cp1-" in cluster.on("cp1", "ls /srv/offsite"), 30, 1)
    assert cluster.slipway("etcd", "defrag").stdout.count(" MiB to ") == 2


def test_a_data_directory_cannot_move_and_what_else_leaves_the_stack_file_leaves_the_cluster(cluster):
    good = cluster.values
    cluster.edit(hosts=good["hosts"] | {"dataDirs": {}})
    assert "slipway:nodes.cp1.hosts.dataDirs: was " in cluster.preview(ok=False).problems[0]
    cluster.edit(hosts={"dataDirs": DATA}, coredns={})
    cluster.edit_node("w1")
    cluster.up()
    assert cluster.on("w1", "cat /etc/apt/sources.list; ls -d /etc/iscsi 2>/dev/null || true") == cluster.sources
    assert coredns(cluster) == (2, {"memory": "170Mi"}, False)
    assert "a/b" not in cluster.get("node/w1")["metadata"]["annotations"]
    assert not [flag for flag in kubelet_flags(cluster, "w1") if "provider-id" in flag]
    cluster.slipway("status")
    for secret in (LOGIN[1], "initiator", "second-token"):
        assert secret not in cluster.transcript + cluster.command("stack", "export")


def test_destroy_takes_back_the_files_the_mounts_and_the_data(cluster):
    cluster.destroy()
    # kubeadm's own backups stay, and so does the cache of the kubectl that root has run.
    left = """find /var/disk /etc /var/lib/kubelet /root -not -type d 2>/dev/null |
        grep -E '^/var|^/etc/kubernetes|^/root/.kube|^/etc/systemd/system/(var-lib|kubelet)' |
        grep -vE '^/etc/kubernetes/tmp/|^/root/.kube/cache/' || true"""
    assert {name: cluster.on(name, left) for name in NODES} == dict.fromkeys(NODES, "")
    assert "etcd.db" in cluster.on("cp1", "tar -tzf /var/backups/slipway/reset-*")
