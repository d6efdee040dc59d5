"""What init and join do with all that a killed run may have left. The real scripts run against stub programs."""

import hashlib
import io
import tarfile

import pytest

from components.state.report import pairs_in, text_of
from tests.sandbox import Sandbox

KEYS, ETCD = "/etc/kubernetes/slipway/encryption.yaml", "/var/lib/etcd/member/data"
#: etcd's data is the snapshot, or the word `empty`.
CTR = """
scratch=/var/lib/etcd/slipway-restore
if [[ $* == *" run "* ]]; then
  echo "$*" >>/run/ctr
  mkdir -p $scratch/data/member
  { cat $scratch/etcd.db 2>/dev/null || printf empty; } >$scratch/data/member/data
  echo 'ready to serve client requests'
fi"""
KUBEADM = """
case $1 in
  config) echo example/etcd:3 ;;
  init | join)
    mkdir -p /etc/kubernetes/pki /var/lib/kubelet
    [[ -e /etc/kubernetes/pki/ca.crt ]] || echo new >/etc/kubernetes/pki/ca.crt
    touch /etc/kubernetes/kubelet.conf
    [[ $2 == phase || ! -e /run/kubeadm-fails ]] ;;
esac"""
SHARED = {
    "kubeadm_config": "a: b",
    "kubeadm_seconds": 5,
    "control_plane_ips": ["203.0.113.11"],
    "ip": "203.0.113.11",
    "fixed_keys": "ip",
    "this_run": "nonce=n",
    "has_balancer": False,
    "kube_vip": "",
    "kubelet_patch": "",
    "own_kubelet_keys": "resolvConf volumePluginDir",
    "upstream_dns": [],
    "cluster_dns": [],
}


def new_host(folder):
    host = Sandbox(folder)
    for program in ("kubectl", "crictl", "systemctl", "journalctl", "curl"):
        host.stub(program, "true")
    host.stub("ctr", CTR)
    host.stub("kubeadm", KUBEADM)
    host.write("/etc/resolv.conf", "nameserver 203.0.113.1\n")
    return host


@pytest.fixture
def host(tmp_path):
    return new_host(tmp_path / "cp1")


def backup(name, info=f"encryption={KEYS}", **more):
    """Its snapshot, its CA and its keys all hold its name."""
    pki = [f"pki/{ca}.{end}" for ca in ("ca", "front-proxy-ca", "etcd/ca", "apiserver") for end in ("crt", "key")]
    files = dict.fromkeys(("etcd.db", "encryption.yaml", "pki/sa.key", "pki/sa.pub", *pki), name)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, content in (files | {"info": f"{info}\n"} | more).items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(content), 0o640
            tar.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


BACKUPS = {"monday": backup("monday"), "tuesday": backup("tuesday"), "empty": b""}


def init(host, content=b"", path="backup", *, fails=False, adopts=False, **more):
    if content:
        host.write("/var/lib/slipway/backup.tar.gz", content)
    flag = host.write("/run/kubeadm-fails", "")
    if not fails:
        flag.unlink()
    return host.run_step(
        "init",
        record=f"by=init\nip=203.0.113.11\nrestoreFrom={path if content else ''}",
        backup_sha256=hashlib.sha256(content).hexdigest() if content else "",
        encrypts=True,
        adopts=adopts,
        nodes=["cp1"],
        **more,
        **SHARED,
    )


def join(host, restored_files="", encryption_file="", **more):
    return host.run_step(
        "join",
        record="by=join\nip=203.0.113.11",
        ca=hashlib.sha256(b"new\n").hexdigest(),
        **dict.fromkeys(("discovery", "ca_certificate", "endpoint"), "text"),
        role="control-plane",
        encryption_keys="",
        restored_files=restored_files,
        encryption_file=encryption_file,
        **more,
        **SHARED,
    )


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return pairs_in(text_of(result.stdout))


CHANGES_OF_MIND = [("empty", "monday"), ("monday", "tuesday"), ("monday", "empty")]


@pytest.mark.parametrize(("before", "now"), CHANGES_OF_MIND)
def test_a_cluster_that_was_finished_unheard_is_neither_replaced_nor_passed_off_as_another(host, before, now):
    succeeds(init(host, BACKUPS[before]))
    refused = init(host, BACKUPS[now])
    assert (refused.returncode, refused.stdout) == (1, "") and "an earlier run has" in refused.stderr
    # The remedy.
    succeeds(init(host, BACKUPS[before]))
    assert host.path(ETCD).read_text() == before


@pytest.mark.parametrize(("before", "now"), CHANGES_OF_MIND)
def test_an_unfinished_attempt_is_set_aside_with_its_keys(host, before, now):
    assert init(host, BACKUPS[before], fails=True).returncode == 1
    old_keys = host.path(KEYS).read_text()
    succeeds(init(host, BACKUPS[now]))
    assert host.path(ETCD).read_text() == now and host.path(KEYS).read_text() != old_keys
    [aside] = host.path("/var/lib/slipway/unfinished").iterdir()
    assert ((aside / ETCD[1:]).read_text(), (aside / KEYS[1:]).read_text()) == (before, old_keys)


def test_the_same_backup_may_have_moved_and_a_restored_cluster_can_be_adopted_without_it(host):
    succeeds(init(host, BACKUPS["monday"]))
    report = succeeds(init(host, BACKUPS["monday"], "moved"))
    assert (report["restoreFrom"], report["restored"]) == ("moved", "true")
    assert "restored" not in succeeds(init(host, adopts=True))


@pytest.mark.parametrize("step", [init, join])
def test_a_live_node_whose_record_is_gone_is_not_set_aside(host, step):
    succeeds(init(host))
    host.path("/var/lib/slipway/member").unlink()
    succeeds(step(host))
    assert host.path(ETCD).exists() and not host.path("/var/lib/slipway/unfinished").exists()


@pytest.mark.parametrize("step", [lambda host: init(host, BACKUPS["monday"]), join], ids=["init", "join"])
def test_data_that_no_attempt_made_is_not_touched(host, step):
    host.write(ETCD, "theirs")
    key = host.write("/etc/kubernetes/pki/ca.key", "theirs")
    assert "of another cluster" in step(host).stderr
    assert key.read_text() == host.path(ETCD).read_text() == "theirs"


@pytest.mark.parametrize(("info", "skips"), [("source=disk", True), ("", False)])
def test_only_a_copy_from_disk_skips_the_hash_check(host, info, skips):
    succeeds(init(host, backup("monday", info)))
    assert ("--skip-hash-check" in host.path("/run/ctr").read_text()) == skips


OWN_KEYS, POLICY, WEBHOOK_CA = "/etc/keys.yaml", "/etc/audit dir/.$(policy)", "/etc/kubernetes/pki/webhook/ca.crt"
WITH_FILES = backup(
    "monday",
    f"encryption={OWN_KEYS}",
    **{f"files{POLICY}": "policy", "files/etc/kept": "old", "pki/webhook/ca.crt": "ca"},
)


def packed_on(host):
    code = 'source "$scripts/lib/base.sh"; source "$scripts/lib/restored-files.sh"; pack_restored_files'
    return host.run(code).stdout


def test_the_users_files_come_back_on_each_control_plane_and_none_is_overwritten(host, tmp_path):
    host.write("/etc/kept", "newer")
    restored = init(host, WITH_FILES)
    assert int(succeeds(restored)["restoredBytes"]) == len(packed_on(host))
    assert "keeping this host's /etc/kept" in restored.stderr
    assert not host.path("/etc/kubernetes/pki/apiserver.crt").exists()

    second = new_host(tmp_path / "cp2")
    succeeds(join(second, packed_on(host), OWN_KEYS))
    wanted = {OWN_KEYS: "monday", POLICY: "policy", WEBHOOK_CA: "ca", "/etc/kept": "newer"}
    for each in (host, second):
        assert {path: each.path(path).read_text() for path in wanted} == wanted
        assert [each.path(path).stat().st_mode & 0o777 for path in (POLICY, OWN_KEYS)] == [0o640, 0o600]


def test_other_encryption_keys_stop_a_restore_and_a_join_until_they_are_moved_away(host, tmp_path):
    second = new_host(tmp_path / "cp2")
    for each, step in (
        (host, lambda: init(host, WITH_FILES)),
        (second, lambda: join(second, packed_on(host), OWN_KEYS)),
    ):
        keys = each.write(OWN_KEYS, "other")
        assert "Move it away" in step().stderr and keys.read_text() == "other"
        keys.unlink()
        succeeds(step())


def test_a_second_attempt_takes_its_own_backups_files_but_keeps_an_edit(host):
    assert init(host, WITH_FILES, fails=True).returncode == 1
    host.write(POLICY, "fixed")
    succeeds(init(host, backup("tuesday", f"encryption={OWN_KEYS}", **{f"files{POLICY}": "policy"})))
    assert (host.path(OWN_KEYS).read_text(), host.path(POLICY).read_text()) == ("tuesday", "fixed")


def test_a_file_that_a_flag_names_must_be_on_the_host_or_in_the_backup(host, tmp_path):
    needs, second = {"needed_files": {POLICY: "apiServer"}}, new_host(tmp_path / "cp2")
    for refused in (init(host, **needs), init(host, BACKUPS["monday"], **needs), join(second, **needs)):
        assert f"apiServer needs the file {POLICY}" in refused.stderr
    assert not host.path(ETCD).exists()
    succeeds(init(host, WITH_FILES, **needs))
    succeeds(join(second, packed_on(host), **needs))
