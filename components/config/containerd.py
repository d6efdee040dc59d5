"""The keys under `containerd`."""

from typing import Annotated

from .raw_settings import RawSettings, without
from .section import Section

CRI_IMAGES, CRI_RUNTIME = "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"


class Containerd(Section):
    config: Annotated[
        RawSettings,
        without(
            ("version",),
            ("root",),
            ("state",),
            ("grpc", "address"),
            ("plugins", CRI_IMAGES, "pinned_images"),
            ("plugins", CRI_IMAGES, "registry", "config_path"),
            ("plugins", CRI_RUNTIME, "containerd", "runtimes", "runc", "options", "SystemdCgroup"),
        ),
    ] = {}
    """Settings that are merged into containerd's config.toml, which has version 3."""
