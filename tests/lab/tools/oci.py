"""Writes single-layer OCI images into docker-registry's storage."""

import hashlib
import io
import json
import tarfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .sources import ARCH

_PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Image:
    files: dict[str, Path] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    entrypoint: tuple[str, ...] = ()
    #: The arguments of a container that gives none.
    arguments: tuple[str, ...] = ()
    #: Those of `files` that run as root for every user.
    setuid: tuple[str, ...] = ()

    def __or__(self, other: "Image") -> "Image":
        return Image(
            self.files | other.files,
            self.links | other.links,
            self.scripts | other.scripts,
            other.entrypoint or self.entrypoint,
            other.arguments or self.arguments,
            self.setuid + other.setuid,
        )


def store(storage: Path, reference: str, image: Image) -> None:
    """The registry's name is dropped from the reference: one registry mirrors them all."""
    name, tag = reference.split("/", 1)[1].split(":")
    root = storage / "docker" / "registry" / "v2"
    repository = root / "repositories" / name

    def blob(kind: str, content: bytes, *links: str) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        _write(root / "blobs" / "sha256" / digest[:2] / digest / "data", content)
        for link in links:
            _write(repository / link.format(digest) / "link", f"sha256:{digest}".encode())
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    layer = blob("layer.v1.tar", _layer(image), "_layers/sha256/{}")
    config = {
        "architecture": ARCH,
        "os": "linux",
        "config": {"Env": [_PATH], "Entrypoint": image.entrypoint, "Cmd": image.arguments},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode(), "_layers/sha256/{}"),
        "layers": [layer],
    }
    links = ("_manifests/revisions/sha256/{}", f"_manifests/tags/{tag}/current")
    blob("manifest.v1+json", json.dumps(manifest).encode(), *links)


def _layer(image: Image) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:

        def add(path: str, content: bytes = b"", **attributes: Any) -> None:
            entry = tarfile.TarInfo(path.lstrip("/"))
            for key, value in ({"size": len(content), "mode": 0o755} | attributes).items():
                setattr(entry, key, value)
            tar.addfile(entry, io.BytesIO(content))

        for folder in ("tmp", "run"):
            add(folder, type=tarfile.DIRTYPE, mode=0o1777)
        for path, source in image.files.items():
            add(path, source.read_bytes(), mode=0o4755 if path in image.setuid else 0o755)
        for path, text in image.scripts.items():
            add(path, text.encode())
        for path, target in image.links.items():
            # A real program takes the place of busybox's applet.
            if path not in image.files | image.scripts:
                add(path, type=tarfile.SYMTYPE, linkname=target)
    return buffer.getvalue()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
