"""How to recognise the objects of the Gateway API, whichever source brings them."""

from . import Manifest

CHANNEL, BUNDLE_VERSION = "gateway.networking.k8s.io/channel", "gateway.networking.k8s.io/bundle-version"
POLICY = "safe-upgrades.gateway.networking.k8s.io"


def is_part(manifest: Manifest) -> bool:
    return str(manifest["metadata"]["name"]).endswith((".gateway.networking.k8s.io", ".gateway.networking.x-k8s.io"))
