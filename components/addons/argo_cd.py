"""Argo CD, as upstream publishes it."""

from ..config import ClusterConfig
from ..config.addons import ArgoCd
from ..objects import Manifest, upstream


def objects(config: ClusterConfig, addon: ArgoCd) -> list[Manifest]:
    return upstream.objects(config, addon)
