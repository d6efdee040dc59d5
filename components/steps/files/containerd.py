"""containerd's files. The host adds the pause image, which it asks kubeadm for."""

from urllib.parse import urlsplit

import tomli_w

from ...config import ClusterConfig
from ...config.containerd import CRI_IMAGES, CRI_RUNTIME
from ...documents import merged


def config_toml(config: ClusterConfig, name: str) -> str:
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
    # Not version 4, which would keep an older containerd from being put back.
    ours = {
        "version": 3,
        "plugins": {
            CRI_IMAGES: {"registry": {"config_path": "/etc/slipway/registries"}},
            CRI_RUNTIME: {"containerd": {"runtimes": {"runc": runc}}},
        },
    }
    return tomli_w.dumps(merged(ours, config.containerd_of(name)))


def hosts_tomls(config: ClusterConfig) -> dict[str, str]:
    def settings(url: str) -> dict[str, object]:
        ca = {"ca": "/etc/slipway/mirror-ca.crt"} if config.mirror.ca else {}
        has_api_path = {"override_path": True} if urlsplit(url).path.startswith("/v2/") else {}
        return {"capabilities": ["pull", "resolve"], **ca, **has_api_path}

    files: dict[str, dict[str, object]] = {name: {"ca": ca_file_of(name)} for name in private_cas(config)}
    for registry, mirror in config.mirror.registries.items():
        files.setdefault(registry, {})["host"] = {mirror.url: settings(mirror.url)}
    return {registry: tomli_w.dumps(file) for registry, file in files.items()}


def private_cas(config: ClusterConfig) -> dict[str, str]:
    return {name: registry.ca for name, registry in sorted(config.registries.items()) if registry.ca}


def ca_file_of(registry: str) -> str:
    return f"/etc/slipway/registry-cas/{registry}.crt"
