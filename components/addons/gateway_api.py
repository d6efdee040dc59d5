"""The Gateway API's CRDs."""

from ..config import ClusterConfig
from ..config.addons import GatewayApi
from ..objects import Manifest, upstream
from ..objects.identity import CRD


def objects(config: ClusterConfig, addon: GatewayApi) -> list[Manifest]:
    return [each for each in upstream.objects(config, addon) if addon.safe_upgrades or each["kind"] == CRD]
