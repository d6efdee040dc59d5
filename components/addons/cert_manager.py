"""cert-manager, as upstream publishes it."""

from ..config import ClusterConfig
from ..config.addons import CertManager
from ..objects import Manifest, upstream


def objects(config: ClusterConfig, addon: CertManager) -> list[Manifest]:
    return upstream.objects(config, addon)
