"""Saves images in the storage layout of the Distribution registry, so that serving the directory makes it a mirror.

skopeo does the fetching: it knows registries' logins, and checks every digest. All platforms of an image are kept,
because dropping one would change the digest that a manifest may pin. `skopeo sync` cannot write this layout.
"""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import MirrorError


def require_skopeo() -> None:
    if not shutil.which("skopeo"):
        raise MirrorError("Images are fetched with skopeo, which is not on PATH. Install it, or pass --no-images.")


def save(image: str, storage: Path) -> None:
    """Saves the image without its registry's name, because one registry mirrors them all."""
    name, _, pinned = image.partition("@")
    repository, _, tag = name.rpartition(":") if ":" in name.rpartition("/")[2] else (name, "", "")
    root = storage / "docker" / "registry" / "v2"
    links = root / "repositories" / repository.partition("/")[2]
    storage.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=storage) as directory:
        source = f"docker://{repository}@{pinned}" if pinned else f"docker://{image}"
        command = [
            "skopeo",
            "copy",
            "--quiet",
            "--all",
            "--preserve-digests",
            "--retry-times=2",
            source,
            f"dir:{directory}",
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise MirrorError(f"{image} cannot be fetched: {result.stderr.strip().rpartition('msg=')[2][:400]}")
        top = hashlib.sha256(Path(directory, "manifest.json").read_bytes()).hexdigest()
        for file in Path(directory).iterdir():
            is_manifest = file.name.endswith("manifest.json")
            digest = top if file.name == "manifest.json" else file.name.partition(".")[0]
            if len(digest) == len(top):
                _place(root / "blobs" / "sha256" / digest[:2] / digest / "data", file)
                _link(links / ("_manifests/revisions" if is_manifest else "_layers") / "sha256" / digest, digest)
    if tag:
        # The tag is written last, so that it never names an incomplete image.
        _link(links / "_manifests" / "tags" / tag / "current", top)


def _place(target: Path, file: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)


def _link(directory: Path, digest: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "link").write_text(f"sha256:{digest}")
