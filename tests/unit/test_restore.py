import hashlib
import io
import random
import re
import tarfile

import pytest

from components.config import ConfigError
from components.plan.restore import backup_to_restore
from components.state import ClusterState
from components.state.report import as_lines
from tests.samples import plan
from tests.states import after_a_run, record_of

DATA = random.Random(1).randbytes(50_000)
KEYS = {
    "extraArgs": {"encryption-provider-config": "/in/k"},
    "extraVolumes": {"k": {"hostPath": "/out", "mountPath": "/in"}},
}


def archive(info=None, **replaced):
    lines = as_lines(record_of("cp1") | {"format": "1"} | (info or {}))
    files = {"info": lines.encode(), "etcd.db": DATA + hashlib.sha256(DATA).digest()}
    files |= {f"pki/{name}.key": b"key" for name in ("sa", "ca", "front-proxy-ca", "etcd/ca")}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in (files | replaced).items():
            if content is not None:
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def restore(folder, content, state=None, **changes):
    if content is not None:
        (folder / "backup").write_bytes(content)
    return backup_to_restore(plan(restoreFrom=str(folder / "backup"), **changes).config, state or ClusterState())


@pytest.mark.parametrize(
    ("content", "changes", "says"),
    [
        (None, {}, "cannot be read (No such file"),
        (b"", {}, "is damaged"),
        (archive()[:-6], {}, "is damaged"),
        (archive()[:-8] + b"12345678", {}, "damaged"),
        (archive(**{"etcd.db": DATA}), {}, "has a damaged etcd snapshot"),
        (archive(**{"pki/sa.key": None}), {}, "has no pki/sa.key"),
        (archive({"format": "2"}), {}, "needs a newer Slipway"),
        (archive(), {"kubernetesVersion": "1.37.0"}, "the backup is of 1.36.4"),
        (archive(), {"kubernetesVersion": "1.36.3"}, "the backup is of 1.36.4"),
        (archive(), {"network": {"cni": "calico"}}, "network.cni: was kube-router"),
        (archive({"encryption": "/out/k"}), {}, "apiServer: does not read /out/k"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_backup_that_would_not_give_the_cluster_back_is_refused(tmp_path, content, changes, says):
    with pytest.raises(ConfigError) as error:
        restore(tmp_path, content, **changes)
    [line] = str(error.value).splitlines()
    assert says in line


def test_a_good_backup_is_read_until_there_is_a_cluster(tmp_path):
    content = archive({"encryption": "/out/k"})
    backup = restore(tmp_path, content, kubernetesVersion="1.36.5", apiServer=KEYS)
    assert backup.sha256 == hashlib.sha256(content).hexdigest()
    assert restore(tmp_path, b"", after_a_run()) is None


@pytest.mark.parametrize("wanted", ["1.34.0", "1.34.1", "1.35.0"])
def test_a_version_whose_etcd_cannot_restore_is_refused_for_one_that_can(tmp_path, wanted):
    content = archive({"kubernetesVersion": "1.34.0"})
    with pytest.raises(ConfigError) as error:
        restore(tmp_path, content, kubernetesVersion=wanted)
    [named] = re.findall(r"Restore with (1\.34\.\d+)", str(error.value))
    assert restore(tmp_path, content, kubernetesVersion=named)
