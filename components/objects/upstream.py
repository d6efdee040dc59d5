"""An addon's pinned files, as upstream publishes them."""

from ..config import ClusterConfig
from ..config.addons import Addon
from . import Manifest
from .reading.fetch import fetch, fetched_objects


def files(config: ClusterConfig, addon: Addon) -> dict[str, bytes]:
    return {url: fetch(url, sha256 or "", config.mirror) for url, sha256 in addon.files().items()}


def objects(config: ClusterConfig, addon: Addon) -> list[Manifest]:
    """Returns the objects of all the addon's files, unchanged."""
    return [each for url, content in files(config, addon).items() for each in fetched_objects(content, url)]
