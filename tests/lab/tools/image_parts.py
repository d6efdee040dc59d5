"""What the lab's images are put together from."""

import functools
from pathlib import Path

from ..process import run
from .debian import parts_root
from .oci import Image


def programs(folder: Path, *names: str, entrypoint: bool = False) -> Image:
    files = {f"/usr/local/bin/{name}": folder / name for name in names}
    return _c_runtime() | Image(files=files, entrypoint=tuple(files) if entrypoint else ())


@functools.cache
def _c_runtime() -> Image:
    """conda-forge's Go programs are position-independent, and so need the ELF loader."""
    return debian_data("lib*/ld-linux*", *(f"lib/*/lib{name}.so.*" for name in ("c", "pthread", "resolv")))


def busybox() -> Image:
    binary = parts_root() / "bin" / "busybox"
    applets = set(run(binary, "--list").split()) - {"busybox", "ip", "modprobe"}
    return Image(files={"/bin/busybox": binary}, links={f"/bin/{applet}": "busybox" for applet in sorted(applets)})


def debian(*binaries: str, root: Path | None = None) -> Image:
    """Debian's programs, with their ELF loader and libraries."""
    root = root or parts_root()
    loader = f"/{next(root.glob('lib/*/ld-linux*')).relative_to(root)}"
    paths = set(binaries)
    for binary in binaries:
        paths |= {word for word in run("chroot", root, loader, "--list", binary).split() if word.startswith("/")}
    return Image(files={path: _resolve(root, path) for path in sorted(paths)})


def debian_data(*patterns: str) -> Image:
    root = parts_root()
    paths = sorted(f"/{path.relative_to(root)}" for pattern in patterns for path in root.glob(pattern))
    return Image(files={path: _resolve(root, path) for path in paths})


def _resolve(root: Path, path: str) -> Path:
    """Follows links as a process with that root would."""
    return root / run("chroot", root, "/bin/busybox", "realpath", path).strip().lstrip("/")
