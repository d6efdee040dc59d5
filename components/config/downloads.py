"""What hosts download: the catalog's files, with the stack's changes to them."""

from dataclasses import dataclass

from .. import catalog
from .artifacts import Artifact, Checksums
from .models import ClusterConfig
from .problems import KeyPath


@dataclass(frozen=True)
class Download:
    program: str
    version: str
    #: The checksums by architecture.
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


def downloads(config: ClusterConfig) -> list[Download]:
    def resolve(program: str, version: str, given: Checksums, *key: str) -> Download:
        sha256 = catalog.checksums(program, version) | {str(arch): value for arch, value in given.sha256.items()}
        return Download(program, version, sha256, ("artifacts", *key, "sha256"))

    kubernetes = config.kubernetes_version
    own_builds = {str(name): given for name, given in config.artifacts.kubernetes.get(kubernetes, {}).items()}
    return [
        resolve(program, kubernetes, own_builds.get(program, Checksums()), "kubernetes", kubernetes, program)
        for program in catalog.KUBERNETES_PROGRAMS
    ] + [
        resolve(program, given.version or catalog.default_version(program, kubernetes), given, key)
        for program, (key, given) in runtime_artifacts(config).items()
    ]
