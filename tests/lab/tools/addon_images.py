"""Images that the lab cannot build: those of a directory that you name, or else the official ones."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from components import catalog
from components.cli.mirror import MirrorError, images

from ..folders import CACHE
from ..process import LabError, progress, say
from .debian import install_packages
from .manifests import manifest_mirror, mirrored_versions
from .sources import reachable

VARIABLE = "SLIPWAY_LAB_IMAGES"
#: The addons whose own programs some scenario runs.
_ADDONS = ("calico", "cert-manager", "flannel", "local-path", "metallb")
_OFFICIAL = CACHE / "official-images"
_REGISTRY_LAYOUT = Path("docker", "registry", "v2")


def storage() -> Path:
    """It is laid out as docker-registry's storage, which is how `slipway mirror` saves images. It need not exist."""
    if not os.environ.get(VARIABLE):
        return _OFFICIAL
    named = Path(os.environ[VARIABLE]).absolute()
    if not (named / _REGISTRY_LAYOUT).is_dir():
        raise LabError(f"{VARIABLE} is {named}, which has no {_REGISTRY_LAYOUT}. See docs/development.md.")
    return named


def images_of(addon: str, version: str | None = None) -> list[str]:
    """Leaves out an image with no tag. That is local-path's busybox, which the lab has."""
    urls = catalog.addon_files(addon, version or catalog.default_addon_version(addon))
    text = "".join((manifest_mirror() / url.removeprefix("https://")).read_text() for url in urls)
    return sorted(set(re.findall(r'(?m)^ +image: "?([^\s"]+:[^\s"]+)', text)))


def of_scenarios() -> list[str]:
    versions = [(addon, version) for addon in _ADDONS for version in mirrored_versions(addon)]
    return [catalog.image("kube-vip"), *(image for each in versions for image in images_of(*each))]


def missing(references: Iterable[str]) -> list[str]:
    repositories = storage() / _REGISTRY_LAYOUT / "repositories"
    tags = {each: each.partition("/")[2].replace(":", "/_manifests/tags/") for each in references}
    return [each for each, tag in tags.items() if not (repositories / tag).exists()]


def fetch_official(references: Iterable[str]) -> None:
    """Leaves out what cannot be reached. A scenario that lacks an image says so."""
    if storage() != _OFFICIAL:
        return
    for reference in missing(references):
        if not reachable(f"https://{reference.partition('/')[0]}/"):
            continue
        install_packages("skopeo")
        try:
            with progress(f"Downloading {reference}"):
                images.save(reference, _OFFICIAL)
        except MirrorError as error:
            say(str(error))
