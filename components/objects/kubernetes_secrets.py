"""The Secret of an entry under `secrets`."""

import base64

from ..config.own_sources import KubernetesSecret
from . import Manifest


def manifest_of(key: str, entry: KubernetesSecret) -> Manifest:
    metadata = {"name": entry.name or key, "namespace": entry.namespace, "labels": entry.labels}
    # With stringData, a server-side apply would never remove an entry.
    data = {name: base64.b64encode(text.encode()).decode() for name, text in entry.data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": entry.type, "data": data}
