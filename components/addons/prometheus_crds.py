"""The Prometheus operator's CRDs, as upstream publishes them."""

from ..config import ClusterConfig
from ..config.addons import PrometheusCrds
from ..objects import Manifest, upstream


def objects(config: ClusterConfig, addon: PrometheusCrds) -> list[Manifest]:
    return upstream.objects(config, addon)
