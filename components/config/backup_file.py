"""A backup, as components/host/lib/backup.sh packs it. docs/backup.md has the format."""

import hashlib
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .snapshot import encrypted_objects

FORMAT = "1"
_NEEDED = {"info", "etcd.db", "pki/sa.key", *(f"pki/{ca}.key" for ca in ("ca", "front-proxy-ca", "etcd/ca"))}
_DIGEST_SIZE = 32
#: The object identifier with which `openssl cms -encrypt` begins.
_CMS_ENVELOPE = bytes.fromhex("2a864886f70d010703")


class BadBackupError(Exception):
    """The message continues a sentence that begins with the file's name."""


@dataclass(frozen=True)
class BackupFile:
    path: Path
    sha256: str
    #: The settings of the cluster that it was taken from.
    info: dict[str, str]

    def snapshot_sha256(self) -> str:
        """A separate member of etcd is sent the snapshot alone, since it must not get the cluster's keys."""
        with tarfile.open(self.path, "r:gz") as archive:
            snapshot, digest = archive.extractfile("etcd.db"), hashlib.sha256()
            while snapshot and (block := snapshot.read(1 << 20)):
                digest.update(block)
        return digest.hexdigest()


def read_backup(path: Path) -> BackupFile:
    """Reads the whole file, so that damage is found before a host is changed."""
    try:
        with path.open("rb") as file:
            if _CMS_ENVELOPE in file.read(20):
                decrypt = (
                    f"openssl cms -decrypt -binary -inform DER -inkey backup.key -in {path.name} -out backup.tar.gz"
                )
                raise BadBackupError(f"is encrypted (decrypt it with: {decrypt})")
            file.seek(0)
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        info = _check_archive(path)
    except (tarfile.TarError, EOFError, zlib.error, UnicodeError):
        raise BadBackupError("is damaged, or is no backup of Slipway's") from None
    except OSError as error:
        raise BadBackupError(f"cannot be read ({error.strerror or 'it is damaged'})") from None
    if info.get("format") != FORMAT:
        raise BadBackupError(f"has the format {info.get('format')}, which needs a newer Slipway")
    return BackupFile(path.resolve(), sha256, info)


def _check_archive(path: Path) -> dict[str, str]:
    lines, names, has_digest = [], set(), False
    with tarfile.open(path, "r:gz") as archive:
        for entry in archive:
            names.add(entry.name)
            content = archive.extractfile(entry) if entry.isfile() else None
            if content and entry.name == "info":
                lines = content.read(1 << 20).decode().split("\n")
            elif content and entry.name == "etcd.db":
                has_digest = _ends_with_its_digest(content, entry.size)
        # gzip checks its sum only at the very end.
        while archive.fileobj.read(1 << 20):
            pass
    missing = sorted(_NEEDED - names)
    if (
        missing
        and {"info", "pki/etcd/ca.key"} <= names
        and {"role=etcd", "role=worker+etcd", "role=api-server"} & {*lines}
    ):
        raise BadBackupError(f"has no {missing[0]} (docs/etcd.md says how to join the two halves of a reset's backup)")
    if missing:
        raise BadBackupError(f"has no {missing[0]}, so it is no backup of Slipway's")
    info = dict(line.split("=", 1) for line in lines if "=" in line)
    # A reset saves a copy of etcd's own file, which does not end with a digest as a snapshot does.
    if not has_digest and info.get("source") != "disk":
        raise BadBackupError("has a damaged etcd snapshot")
    if "encryption.yaml" not in names:
        _refuse_encrypted_objects(path)
    return info


def _refuse_encrypted_objects(path: Path) -> None:
    with tarfile.open(path, "r:gz") as archive:
        snapshot = archive.extractfile(next(entry for entry in archive if entry.name == "etcd.db"))
        try:
            count = encrypted_objects(snapshot) if snapshot else 0
        except ValueError:
            raise BadBackupError("has a damaged etcd snapshot") from None
    if count:
        raise BadBackupError("has encrypted Secrets and lacks their key (docs/backup.md says how to add it)")


def _ends_with_its_digest(snapshot: IO[bytes], size: int) -> bool:
    digest, left = hashlib.sha256(), size - _DIGEST_SIZE
    while left > 0:
        block = snapshot.read(min(left, 1 << 20))
        if not block:
            break
        digest.update(block)
        left -= len(block)
    return snapshot.read() == digest.digest()
