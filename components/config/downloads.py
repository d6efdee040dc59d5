"""What hosts download: the catalog's files, with the stack's changes to them."""

from dataclasses import dataclass

from .. import catalog
from .artifacts import Artifact, Checksums, RuntimeArtifact
from .models import ClusterConfig
from .problems import KeyPath
from .runtime_classes import HANDLERS


@dataclass(frozen=True)
class Download:
    program: str
    version: str
    #: The checksums by architecture. Those of 128 digits are SHA-512.
    sha256: dict[str, str]
    #: Where the stack file would give its checksums.
    key: KeyPath

    def url(self, architecture: str, mirror: str | None) -> str:
        official = catalog.url(self.program, self.version, architecture)
        return f"{mirror}/{official.removeprefix('https://')}" if mirror else official


def runtime_artifacts(config: ClusterConfig) -> dict[str, tuple[str, Artifact]]:
    """Returns, for each binary, its key under `artifacts` and the stack's settings there."""
    given = config.artifacts
    return {
        "containerd": ("containerd", given.containerd),
        "runc": ("runc", given.runc),
        "cni-plugins": ("cniPlugins", given.cni_plugins),
        "crictl": ("crictl", given.crictl),
    }


def downloads(config: ClusterConfig, node: str | None = None) -> list[Download]:
    """Returns those of the node, or else those of all nodes together."""

    def resolve(program: str, version: str, given: Checksums, *key: str) -> Download:
        sha256 = catalog.checksums(program, version) | {str(arch): value for arch, value in given.sha256.items()}
        return Download(program, version, sha256, ("artifacts", *key, "sha256"))

    kubernetes = config.kubernetes_version
    own_builds = {str(name): given for name, given in config.artifacts.kubernetes.get(kubernetes, {}).items()}
    handlers = HANDLERS if node is None else config.catalog_handlers_of(node)
    others: dict[str, tuple[str, Artifact | RuntimeArtifact]] = dict(runtime_artifacts(config))
    for program, key in (binary for handler in handlers for binary in HANDLERS[handler].binaries.items()):
        if key in config.runtime_artifacts:
            others[program] = key, config.runtime_artifacts[key]
    return [
        resolve(program, kubernetes, own_builds.get(program, Checksums()), "kubernetes", kubernetes, program)
        for program in catalog.KUBERNETES_PROGRAMS
    ] + [
        resolve(program, given.version or catalog.default_version(program, kubernetes), given, key)
        for program, (key, given) in others.items()
    ]
