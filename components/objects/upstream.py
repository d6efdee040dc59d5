"""An addon's pinned files, as upstream publishes them."""

from ..config import ClusterConfig
from ..config.addons import Addon
from . import Manifest
from .reading.fetch import fetch, fetched_objects


def files(config: ClusterConfig, addon: Addon) -> dict[str, bytes]:
    return {url: fetch(url, sha256 or "", config.mirror) for url, sha256 in addon.files().items()}


def objects(config: ClusterConfig, addon: Addon) -> list[Manifest]:
    """The whole of an addon that needs no adapting, as cert-manager and the CRD bundles do not."""
    return [each for url, content in files(config, addon).items() for each in fetched_objects(content, url)]
