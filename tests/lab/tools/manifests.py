"""The official manifests and charts of the catalog, laid out as `mirror.manifests` reads them."""

import functools
from pathlib import Path

from components import catalog

from ..folders import CHECKOUT
from ..process import say
from .cache import cached
from .sources import download


@functools.cache
def manifest_mirror() -> Path:
    """A copy beside the checkout if there is one, and else downloaded. The product checks each file's checksum."""
    beside = CHECKOUT.parent / "shared" / "upstream" / "mirror"
    if beside.is_dir():
        return beside
    versions = ((addon, version) for addon in catalog.addons() for version in catalog.addon_versions(addon))
    urls = [url for addon, version in versions for url in catalog.addon_files(addon, version)]

    def fill(folder: Path) -> None:
        for url in urls:
            content, target = download(url), folder / url.removeprefix("https://")
            say(f"==> Fetched {url}")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)

    return cached("manifests", urls, fill)


def mirrored_versions(addon: str) -> list[str]:
    """Oldest first. The copy beside the checkout can lack the catalog's newest."""

    def is_there(url: str) -> bool:
        return (manifest_mirror() / url.removeprefix("https://")).exists()

    return [each for each in catalog.addon_versions(addon) if all(map(is_there, catalog.addon_files(addon, each)))]


def newest_mirrored(addon: str) -> dict[str, str]:
    """The addon's settings for that version."""
    return {"version": mirrored_versions(addon)[-1]}
