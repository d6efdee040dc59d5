"""What Slipway supports and where it comes from. The facts are in catalog.json; this module only reads them."""

import datetime
import json
from pathlib import Path
from typing import Any

ARCHITECTURES = ("amd64", "arm64")
KUBERNETES_PROGRAMS = ("kubeadm", "kubelet", "kubectl")
#: Downloads that have versions of their own. Each Kubernetes minor is paired with one of each.
RUNTIME_PROGRAMS = ("containerd", "runc", "cni-plugins", "crictl")

_CATALOG: dict[str, Any] = json.loads(Path(__file__).with_name("catalog.json").read_text())


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def minors() -> list[str]:
    return list(_CATALOG["minors"])


def end_of_life(minor: str) -> datetime.date:
    return datetime.date.fromisoformat(_CATALOG["minors"][minor]["endOfLife"])


def etcd_floor(kubernetes_version: str) -> str | None:
    """If this Kubernetes minor moves etcd to a new minor, returns the minimum etcd version for that move."""
    floor: str | None = _CATALOG["minors"][minor_of(kubernetes_version)].get("etcdFloor")
    return floor


def versions(program: str) -> list[str]:
    """Returns the versions with known checksums, oldest first."""
    return sorted(_CATALOG["downloads"][program]["sha256"], key=numbers)


def kubernetes_versions() -> list[str]:
    return versions("kubeadm")


def patch_range(minor: str) -> str:
    """Returns a range such as `1.34.0-1.34.12`. A test holds the catalog to ranges without gaps."""
    return f"{_patches(minor)[0]}-{newest_patch(minor)}"


def newest_patch(minor: str) -> str:
    return _patches(minor)[-1]


def _patches(minor: str) -> list[str]:
    return [version for version in kubernetes_versions() if minor_of(version) == minor]


def default_version(program: str, kubernetes_version: str) -> str:
    if program in KUBERNETES_PROGRAMS:
        return kubernetes_version
    if program in _CATALOG["runtimes"]:
        return str(_CATALOG["runtimes"][program]["default"])
    return str(_CATALOG["minors"][minor_of(kubernetes_version)][program])


def checksums(program: str, version: str) -> dict[str, str]:
    """Returns the checksums by architecture. A version outside the catalog has none. gVisor publishes SHA-512."""
    if program in _CATALOG["runtimes"]:
        return dict(_CATALOG["runtimes"][program]["checksums"].get(version, {}))
    return dict(_CATALOG["downloads"][program]["sha256"].get(version, {}))


def url(program: str, version: str, architecture: str) -> str:
    template = str((_CATALOG["downloads"] | _CATALOG["runtimes"])[program]["url"])
    machine = {"amd64": "x86_64", "arm64": "aarch64"}[architecture]
    return template.format(version=version, arch=architecture, machine=machine)


def image(name: str) -> str:
    return str(_CATALOG["images"][name])


def default_addon_version(addon: str) -> str:
    return str(_CATALOG["addons"][addon]["default"])


def addon_versions(addon: str) -> list[str]:
    return sorted({version for known in _CATALOG["addons"][addon]["files"].values() for version in known}, key=numbers)


def addon_files(addon: str, version: str) -> dict[str, str | None]:
    """Returns the checksum of each URL, or None for a version outside the catalog."""
    files = _CATALOG["addons"][addon]["files"]
    return {template.format(version=version): known.get(version) for template, known in files.items()}


def kubernetes_range(addon: str, version: str) -> tuple[str, str | None] | None:
    """Returns the oldest and the newest Kubernetes minor that the addon's makers test, if they say. One may be open."""
    known = _CATALOG["addons"][addon].get("kubernetes", {}).get(minor_of(version))
    return (known[0], known[1]) if known else None


def addons() -> list[str]:
    return list(_CATALOG["addons"])
