"""The keys that say what is downloaded, and from where: `artifacts`, `images`, `mirror` and `registries`."""

from typing import Literal

from .. import catalog
from . import values as v
from .section import Section


class Checksums(Section):
    sha256: dict[Literal["amd64", "arm64"], v.Sha256] = {}
    """The checksums by architecture. They are required for a version outside the catalog."""


class Artifact(Checksums):
    version: v.Version | None = None
    """The version. Default: the one that the catalog pairs with the Kubernetes minor."""


class RuntimeArtifact(Checksums):
    version: v.ReleaseName | None = None
    """The release. Default: the catalog's."""


class Artifacts(Section):
    kubernetes: dict[v.Version, dict[Literal["kubeadm", "kubelet", "kubectl"], Checksums]] = {}
    """Checksums by version and binary, for your own builds or a patch release newer than the catalog."""
    containerd: Artifact = Artifact()
    """The container runtime, 2.0 or later."""
    runc: Artifact = Artifact()
    """The OCI runtime."""
    cni_plugins: Artifact = Artifact()
    """The reference CNI plugins."""
    crictl: Artifact = Artifact()
    """The CRI client."""
    crun: RuntimeArtifact = RuntimeArtifact()
    """The runtime of the handler `crun`."""
    runsc: RuntimeArtifact = RuntimeArtifact()
    """gVisor, the runtime of the handler `runsc`."""
    runsc_shim: RuntimeArtifact = RuntimeArtifact()
    """gVisor's shim for containerd."""


class Images(Section):
    haproxy: v.ImageName = catalog.image("haproxy")
    """Each node's API load balancer."""
    kube_vip: v.ImageName = catalog.image("kube-vip")
    """The image for `apiEndpoint.mode: kube-vip`, 0.9 or later."""


class RegistryMirror(Section):
    url: v.BaseUrl
    """The mirror, which is tried before the registry. A URL whose path starts with `/v2/` is used as it is."""
    username: v.Line | None = None
    """The login, with its password in `registryPasswords`. Both are sent as HTTP Basic."""


class Registry(Section):
    username: v.Line | None = None
    """The login, with its password or token in `registryPasswords`."""
    ca: v.Certificates | None = None
    """Private CAs to trust for it, as PEM text."""


class Mirror(Section):
    files: v.BaseUrl | None = None
    """Nodes fetch `https://HOST/PATH` from this URL's `/HOST/PATH`. Checksums still apply."""
    manifests: v.DirectoryOrUrl | None = None
    """A directory or URL with the same layout. Manifests and charts are read from it where Pulumi runs."""
    registries: dict[v.Registry, RegistryMirror] = {}
    """Mirrors of image registries, such as `registry.k8s.io` and `docker.io`."""
    ca: v.Certificates | None = None
    """Private CAs to trust for all of these, as PEM text."""
