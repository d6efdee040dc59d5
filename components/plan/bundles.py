"""The scripts of components/host, packed to travel on stdin. State holds every stdin twice, so they are kept small."""

import base64
import functools
import gzip
import hashlib
import io
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

_HOST = Path(__file__).parents[1] / "host"
_FIRST = ("init", "credentials", "kubeconfig", "members", "ready", "check-objects", "node-manifests")
_DAY_TWO = ("roll-check", "etcd-floor", "drain", "uncordon", "configure", "evict", "recover", "upkeep", "timer")
_UPDATE = ("etcd-quota", "dns-check")
_SECURITY = ("encryption", "kubelet-certificates")
_OBJECTS = ("edit-objects", "remove-objects", "restore-releases")
_NODE = (
    *("prepare.sh", "join.sh", "balancer.sh", "roll.sh", "reboot.sh"),
    *("check-files.sh", "kubelet-renewal.sh", "units/*"),
)
#: The libraries that a script sources at its top come along with it.
_CONTENTS = {
    "preflight": ("preflight.sh",),
    "teardown": ("teardown.sh", "lib/reset-backup.sh"),
    "secrets": ("secrets.sh",),
    "worker": (*_NODE, "scripts.sh", "secrets.sh", "teardown.sh"),
    "control-plane": (
        *_NODE,
        *(f"{step}.sh" for step in (*_FIRST, *_DAY_TWO, *_UPDATE, *_OBJECTS, *_SECURITY)),
        *("restored-workloads.sh", "lib/control-plane.sh", "timers/*"),
    ),
    "command-line": ("status.sh", "backup.sh"),
}


@functools.cache
def script(name: str) -> str:
    """Without its comments, so that rewording one changes nothing on a host."""
    text = (_HOST / name).read_text()
    return re.sub(r"(?m)^ *(#.*)?\n", "", text) if name.endswith(".sh") else text


def _with_libraries(name: str) -> set[str]:
    return {name}.union(*map(_with_libraries, re.findall(r'(?m)^source "\$scripts/(lib/[-\w]+\.sh)"', script(name))))


@dataclass(frozen=True)
class Bundle:
    #: A hash of the files. The folder on the host is named by it.
    id: str
    #: A base64 tar.gz.
    packed: str

    @property
    def folder(self) -> str:
        return f"/opt/slipway/scripts/{self.id}"

    def unpacking(self, saved_stdin: str = "") -> str:
        """The end of a stdin that brings its scripts along."""
        # Builds of zlib differ in what they make of the same files, which must not show as a change.
        saved = re.search(rf"(?m)^scripts_id={self.id}\nbundle=(\S+)$", saved_stdin)
        return f"scripts_id={self.id}\nbundle={saved[1] if saved else self.packed}\n{script('unpack.sh')}"


@functools.cache
def bundle(kind: str) -> Bundle:
    listed = (path.relative_to(_HOST).as_posix() for pattern in _CONTENTS[kind] for path in _HOST.glob(pattern))
    names = sorted({needed for name in listed for needed in _with_libraries(name)})
    archive, digest = io.BytesIO(), hashlib.sha256()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in names:
            content, entry = script(name).encode(), tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
            digest.update(b"%s\0%s\0" % (name.encode(), content))
    return Bundle(digest.hexdigest()[:16], base64.b64encode(gzip.compress(archive.getvalue(), mtime=0)).decode())
