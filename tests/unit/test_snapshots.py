"""A backup without a key is judged by what its snapshot holds now. A real etcd writes the snapshots."""

import subprocess

import pytest

from components.config import ConfigError
from components.config.backup_file import read_backup
from tests.lab.folders import CHECKOUT
from tests.lab.process import wait_for
from tests.lab.tools import recipes
from tests.unit.test_restore import archive, restore

ENCRYPTED, PORT = "k8s:enc:secretbox:v1:key-1:" + "x" * 9000, 23790


@pytest.fixture
def etcdctl(tmp_path):
    programs, url = recipes.etcd("3.6").folder(), f"http://127.0.0.1:{PORT}"
    flags = (f"--listen-client-urls={url}", f"--advertise-client-urls={url}", "--unsafe-no-fsync")
    flags += (f"--listen-peer-urls=http://127.0.0.1:{PORT + 1}", f"--data-dir={tmp_path / 'etcd'}")

    def run(*arguments, check=True):
        command = [programs / "etcdctl", "--endpoints", url, *arguments]
        return subprocess.run(command, capture_output=True, check=check).returncode == 0

    with subprocess.Popen([programs / "etcd", *flags], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for("etcd", lambda: run("get", "a", check=False))
            yield run
        finally:
            server.kill()


def backup_of(etcdctl, folder, **more):
    etcdctl("snapshot", "save", folder / "snapshot")
    return archive(**{"etcd.db": (folder / "snapshot").read_bytes()}, **more)


@pytest.mark.parametrize(("others", "value"), [(0, ENCRYPTED[:40]), (12, ENCRYPTED)], ids=["one page", "a tree"])
def test_only_a_secret_that_is_still_encrypted_needs_the_key(etcdctl, tmp_path, others, value):
    for number in range(others):
        etcdctl("put", f"/registry/configmaps/{number}", f"a string with {ENCRYPTED} inside")
    for name in ("a", "b"):
        etcdctl("put", f"/registry/secrets/{name}", value)
    etcdctl("put", "/registry/secrets/a", "decrypted")
    with pytest.raises(ConfigError, match="has encrypted Secrets and lacks their key"):
        restore(tmp_path, backup_of(etcdctl, tmp_path))
    assert restore(tmp_path, backup_of(etcdctl, tmp_path, **{"encryption.yaml": b"keys"}))

    etcdctl("del", "/registry/secrets/b")
    assert restore(tmp_path, backup_of(etcdctl, tmp_path))


def test_the_manual_says_how_to_add_a_key(etcdctl, tmp_path):
    etcdctl("put", "/registry/secrets/a", ENCRYPTED)
    (tmp_path / "backup.tar.gz").write_bytes(backup_of(etcdctl, tmp_path))
    (tmp_path / "encryption.yaml").write_text("keys")
    section = (CHECKOUT / "docs" / "backup.md").read_text().partition("## Add a missing key to a backup")[2]
    subprocess.run(["bash", "-ec", section.split("```")[1].removeprefix("sh")], cwd=tmp_path, check=True)
    assert read_backup(tmp_path / "with-key.tar.gz").info["encryption"] == "/etc/kubernetes/slipway/encryption.yaml"
