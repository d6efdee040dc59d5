"""The Gateway API's CRDs."""

from ..config import ClusterConfig
from ..config.addons import GatewayApi
from . import Manifest, upstream
from .identity import CRD

CHANNEL, BUNDLE_VERSION = "gateway.networking.k8s.io/channel", "gateway.networking.k8s.io/bundle-version"
POLICY = "safe-upgrades.gateway.networking.k8s.io"


def objects(config: ClusterConfig, addon: GatewayApi) -> list[Manifest]:
    return [each for each in upstream.objects(config, addon) if addon.safe_upgrades or each["kind"] == CRD]


def is_part(manifest: Manifest) -> bool:
    return str(manifest["metadata"]["name"]).endswith((".gateway.networking.k8s.io", ".gateway.networking.x-k8s.io"))
