"""Taking backups: the real scripts, on manifests that kubeadm wrote and with a stub for etcd."""

import gzip
import hashlib
import random
import subprocess
import tarfile

import pytest

from components.config.backup_file import read_backup
from components.steps.files import kubeadm
from components.steps.files.copy_command import programs_in
from tests.lab.tools import recipes
from tests.samples import plan
from tests.sandbox import Sandbox

DATA = random.Random(1).randbytes(100_000)
FOLDER, KEYS = "/var/backups/slipway", "/etc/kubernetes/slipway/encryption.yaml"
CRICTL = """
case "$*" in
  ps*) echo container ;;
  *"snapshot save"*) cp /var/lib/etcd/member/snap/db "${@: -1}" ;;
esac
"""


def write_manifests(host, **changes):
    config = host.write("/etc/kubeadm.yaml", kubeadm.init_configuration(plan(**changes).config, "cp1"))
    config.write_text(config.read_text().replace("/etc/slipway/patches", str(host.path("/etc/slipway"))))
    program = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[-1]).folder() / "kubeadm"
    config.write_text(config.read_text().replace("v1.36.4", f"v{recipes.KUBERNETES_VERSIONS[-1]}"))
    environment = {"KUBEADM_INIT_DRYRUN_DIR": str(host.path("/etc/kubernetes/manifests"))}
    host.path("/etc/kubernetes/manifests").mkdir(parents=True, exist_ok=True)
    for phase in (("control-plane", "all"), ("etcd", "local")):
        command = [program, "init", "phase", *phase, "--dry-run", "--config", config]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path / "host")
    host.stub("crictl", CRICTL)
    host.write("/var/lib/etcd/member/snap/db", DATA + hashlib.sha256(DATA).digest())
    host.write("/var/lib/slipway/member", "kubernetesVersion=1.36.4\n")
    for name in ("sa", "ca", "front-proxy-ca", "etcd/ca"):
        host.write(f"/etc/kubernetes/pki/{name}.key", "key")
    host.write(KEYS, "the keys")
    write_manifests(host)
    return host


def fetch(host, **variables):
    """As `slipway backup` does. Returns the files of the archive."""
    result = host.run(
        '(source "$scripts/command_line/backup.sh") >/var/fetched', step="backup", backup_recipient="", **variables
    )
    assert result.returncode == 0, result.stderr
    read_backup(host.path("/var/fetched"))
    with tarfile.open(host.path("/var/fetched")) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive if entry.isfile()}


def test_the_key_is_that_of_the_live_api_server_whatever_the_stack_file_says(host):
    files = fetch(host, backup_folder=FOLDER, encryption_file="")
    assert files["encryption.yaml"] == b"the keys" and f"encryption={KEYS}\n".encode() in files["info"]
    assert not [name for name in files if name.startswith("files/")]

    write_manifests(host, security={"encryptSecrets": False})
    assert "encryption.yaml" not in fetch(host, backup_folder=FOLDER, encryption_file=KEYS)


@pytest.mark.parametrize("gone", [KEYS, "/etc/kubernetes/manifests/kube-apiserver.yaml"])
def test_no_backup_is_taken_without_its_key(host, gone):
    host.path(gone).unlink()
    result = host.run_step("backup", backup_recipient="")
    assert result.returncode and f"backup failed: {gone} " in result.stderr and result.stdout == ""


def test_the_files_that_flags_name_come_along_and_logs_do_not(host):
    mine, odd = "/etc/my files", "it's $5: a # name é, that is long enough for YAML to fold it over more than one line"
    flags = {
        "encryption-provider-config": f"/in/{odd}",
        "admission-control-config-file": "/in/admission.yaml",
        "tls-sni-cert-key": "/in/inner/a.crt,/in/inner/a.key:example.org",
        "audit-log-path": "/in/audit.log",
    }
    volumes = {
        "a": {"hostPath": mine, "mountPath": "/in"},
        "b": {"hostPath": "/opt/inner", "mountPath": "/in/inner"},
    }
    scheduler = {"extraArgs": {"config": "/opt/s.yaml"}, "extraVolumes": {"c": {"hostPath": "/opt/s.yaml"}}}
    write_manifests(host, apiServer={"extraArgs": flags, "extraVolumes": volumes}, scheduler=scheduler)
    wanted = {
        f"{mine}/{odd}": "my keys",
        f"{mine}/admission.yaml": "plugins:\n- name: ImagePolicyWebhook\n  path: images.json\n",
        f"{mine}/images.json": '{"imagePolicy": {"kubeConfigFile": "/in/hook", "path": "admission.yaml"}}',
        f"{mine}/hook": "",
        "/opt/inner/a.crt": "certificate",
        "/opt/inner/a.key": "key",
        "/opt/s.yaml": "clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}",
    }
    others = (f"{mine}/audit.log", f"{mine}/unnamed", f"{mine}/inner/a.crt", "/etc/kubernetes/scheduler.conf")
    for path, content in (wanted | dict.fromkeys(others, "other")).items():
        host.write(path, content)
    files = fetch(host)
    assert {name[5:]: text.decode() for name, text in files.items() if name.startswith("files/")} == wanted
    assert files["encryption.yaml"] == b"my keys"


def earlier(host, *days, kind="scheduled", whole=True):
    for day in days:
        packed = gzip.compress(DATA)
        host.write(f"{FOLDER}/{kind}-cp1-{day}T000000Z.tar.gz", packed if whole else packed[:-9])


def run_timer(host, keep, room_for):
    """Returns the result, and the days of the backups that are left, with "new" for one that it took."""
    before = {path.name for path in host.path(FOLDER).iterdir()}
    settings = (
        f"node=cp1 backup_folder={FOLDER} backup_keep={keep} backup_copy_command= renewal_days=9 encryption_file="
    )
    host.write("/etc/slipway/upkeep.env", settings)
    code = f'bash "$scripts/timer.sh" backup; status=$?; ls -A {FOLDER}; exit $status'
    result = host.run(code, disks={FOLDER: f"{room_for * 104 + 20}k"})
    left = [name if name in before or name.startswith(".") else "--new" for name in result.stdout.split()]
    return result, sorted(name.split("-")[-1].removesuffix("T000000Z.tar.gz") for name in left)


def test_a_full_directory_says_so_and_a_lower_keep_is_the_remedy(host):
    earlier(host, 20200101, 20200102, 20200103)
    result, left = run_timer(host, keep=7, room_for=3)
    assert f"backup failed: {FOLDER} is full (No space left on device)." in result.stderr
    assert "lower backup.keep" in result.stderr and "$" not in result.stderr
    assert result.returncode and left == ["20200101", "20200102", "20200103"]
    for keep, expected in ((3, ["20200102", "20200103", "new"]), (2, ["20200103", "new"]), (1, ["new"])):
        result, left = run_timer(host, keep=keep, room_for=3)
        assert (result.returncode, left) == (0, expected), result.stderr


def test_a_lower_keep_makes_room_among_the_backups_of_upgrades_too(host):
    earlier(host, 20200101, 20200102, 20200103, kind="upgrade")
    assert run_timer(host, keep=2, room_for=3)[1] == ["20200102", "20200103", "new"]


def test_the_newest_good_backup_is_never_the_price_of_another(host):
    earlier(host, 20200101)
    result, left = run_timer(host, keep=1, room_for=1)
    assert result.returncode and left == ["20200101"]

    earlier(host, 20200102, whole=False)
    host.stub("crictl", "exit 1")
    result, left = run_timer(host, keep=1, room_for=5)
    assert "etcd on cp1 is not healthy" in result.stderr and left == ["20200101"]


def test_a_new_backup_outlives_those_of_a_clock_that_was_ahead(host):
    earlier(host, 29990101)
    assert run_timer(host, keep=1, room_for=5)[1] == ["new"]


def test_a_backup_never_fills_the_disk_of_etcd(host):
    result = host.run_step("backup", backup_recipient="", disks={"/var/lib/etcd": "64m"})
    assert "/var/lib/etcd has no room for a snapshot" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ('rclone copy "$1" offsite:etcd', ["rclone"]),
        ("A='b c' '/my bin/up' \"$1\" 2>&1 >/dev/null", ["/my bin/up"]),
        ("<\"$1\" age -r 'a|b' | ssh far 'cat >x; sync' && logger ok # ; no", ["age", "ssh", "logger"]),
        ('mount /nas && /nas/copy "$1"', ["mount"]),
        ('aws s3 cp "$1" s3://b/$(hostname; date)/', ["aws"]),
        ("$HOME/up; PATH=/x; mine", []),
        ("up() { true; }; up", []),
        ("if true; then mine; fi", []),
        ("cp 'open", ["cp"]),
    ],
)
def test_the_programs_of_a_copy_command(command, programs):
    assert programs_in(command) == programs


@pytest.mark.parametrize(
    ("command", "says"),
    [('cat "$1" | rclone rcat a:b', "runs rclone, which cp1 does not have"), ("cp 'a", "is not valid bash")],
)
def test_a_copy_command_that_cannot_run_fails_the_step_before_it_is_saved(host, command, says):
    variables = {"backup_schedule": "daily", "backup_folder": FOLDER, "backup_keep": 1, "encryption_file": ""}
    variables |= {"auto_renew": True, "signs_kubelets": True, "renewal_days": 90, "kubeadm_seconds": 1}
    variables |= {"backup_recipient": ""}
    host.stub("systemctl", "exit 1")
    result = host.run_step("upkeep", backup_copy_command=command, copy_programs=programs_in(command), **variables)
    assert f"upkeep failed: backup.copyCommand {says}" in result.stderr
    assert not host.path("/etc/slipway/upkeep.env").exists()
