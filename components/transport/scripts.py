"""The scripts of components/host, packed to travel on stdin. The state holds every stdin twice, so they are small."""

import base64
import functools
import gzip
import hashlib
import io
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

from ..digest import digest

HOST = Path(__file__).parents[1] / "host"
_SOURCED_LIBRARY = re.compile(r'^source "\$scripts/(lib/[-\w]+\.sh)"', re.MULTILINE)


@functools.cache
def script(name: str) -> str:
    """Returns the file without its comments, so that rewording one changes nothing on a host."""
    text = (HOST / name).read_text()
    return re.sub(r"(?m)^ *(#.*)?\n", "", text) if name.endswith(".sh") else text


@dataclass(frozen=True)
class Code:
    """The end of a stdin: what runs once the variables are set."""

    text: str
    #: It changes with what the code does, and not with how this machine has packed it.
    id: str

    @classmethod
    def of(cls, *names: str) -> "Code":
        """Returns these files themselves, one after the other."""
        text = "".join(map(script, names))
        return cls(text, digest([text]))


@dataclass(frozen=True)
class Bundle:
    #: A hash of the files. It names the directory on the host.
    id: str
    #: A tar.gz in base64.
    packed: str

    @property
    def directory(self) -> str:
        return f"/opt/slipway/scripts/{self.id}"

    def run_installed(self) -> Code:
        """Returns code that runs `$step_script` from the copy that the host has."""
        text = f"scripts_id={self.id}\nscripts={self.directory}\n{script('delivery/installed.sh')}"
        return Code(text, digest([text]))

    def run_unpacked(self) -> Code:
        """Returns code that brings the bundle along, and runs `$step_script` from it."""
        unpack = script("delivery/unpack.sh")
        return Code(f"scripts_id={self.id}\nbundle={self.packed}\n{unpack}", digest([self.id, unpack]))


@functools.cache
def pack(*patterns: str) -> Bundle:
    """Packs the files that match, and the libraries that they always source."""
    names: set[str] = set()
    for pattern in patterns:
        for path in HOST.glob(pattern):
            names |= with_libraries(path.relative_to(HOST).as_posix())
    archive, content_hash = io.BytesIO(), hashlib.sha256()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in sorted(names):
            content, entry = script(name).encode(), tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
            content_hash.update(b"%s\0%s\0" % (name.encode(), content))
    packed = base64.b64encode(gzip.compress(archive.getvalue(), mtime=0)).decode()
    return Bundle(content_hash.hexdigest()[:16], packed)


def with_libraries(name: str) -> set[str]:
    names = {name}
    for library in _SOURCED_LIBRARY.findall(script(name)):
        names |= with_libraries(library)
    return names
