"""The CRDs and the controller for volume snapshots, as upstream publishes them."""

from ..config import ClusterConfig
from ..config.addons import CsiSnapshots
from ..objects import Manifest, upstream


def objects(config: ClusterConfig, addon: CsiSnapshots) -> list[Manifest]:
    return upstream.objects(config, addon)
