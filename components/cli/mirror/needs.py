"""Lists what a stack needs from the internet. The stack's own mirror is ignored, because it may still be empty."""

import importlib.metadata
import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence

from ... import catalog
from ...config import ClusterConfig
from ...config.artifacts import Mirror
from ...config.downloads import downloads
from ...config.stack_file import StackFile
from ...objects.images import images_in
from ...objects.reading.fetch import cache_directory
from ...objects.sources import read_sources
from ...state import ClusterState
from . import MirrorError, Need
from .files import save

_OWN_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
OWN_PLATFORM = f"{platform.system().lower()}-{_OWN_ARCHITECTURE}"


def needs_of(stack: StackFile, architectures: Sequence[str], operator: str | None) -> list[Need]:
    """`operator` is the platform where Pulumi runs."""
    config = stack.config.model_copy(update={"mirror": Mirror()})
    files = list(_files(config, architectures or ["amd64"]))
    sources = read_sources(config, ClusterState(), stack.secrets)
    images = {*_node_images(config), *(image for source in sources for image in images_in(source.objects))}
    urls = {url for source in sources for url in _manifests(config, source.key)}
    return [
        *files,
        *sorted(urls),
        *(Need("image", each) for each in sorted(images)),
        *_plugins(operator or OWN_PLATFORM),
    ]


def _files(config: ClusterConfig, architectures: Sequence[str]) -> Iterator[Need]:
    for each in downloads(config):
        for architecture in dict.fromkeys(architectures):
            if architecture not in each.sha256:
                raise MirrorError(f"slipway:{'.'.join(map(str, each.key))}: has none for {architecture}. Add it.")
            yield Need("file", each.url(architecture, None), each.sha256[architecture])


def _manifests(config: ClusterConfig, key: Sequence[str | int]) -> Iterator[Need]:
    section, name = key[0], str(key[-1])
    if section == "addons":
        addon = config.addons.by_key()[name]
        if addon.managed:
            for url, sha256 in addon.files().items():
                yield Need("manifest", url, sha256)
    elif section == "manifests":
        entry = config.manifests[name]
        if entry.managed and entry.url:
            yield Need("manifest", entry.url, entry.sha256)
    elif section == "charts":
        chart = config.charts[name]
        if chart.managed and chart.chart and chart.version:
            source = f"{chart.repository}/{chart.chart}-{chart.version}.tgz"
            yield Need("chart", source, chart.sha256, (chart.chart, chart.version))


def _node_images(config: ClusterConfig) -> Iterator[str]:
    # Hosts pull kube-proxy's image even where it does not run. A reset uses its firewall tools.
    yield from _kubeadm_images(config)
    minimum_etcd = catalog.etcd_floor(config.kubernetes_version)
    if minimum_etcd:
        yield f"registry.k8s.io/etcd:{minimum_etcd}"
    if config.api_endpoint.mode != "external":
        yield config.images.haproxy if config.api_endpoint.mode == "local" else config.images.kube_vip


def _kubeadm_images(config: ClusterConfig) -> list[str]:
    """Tags change in patch releases, so only that version's kubeadm knows them."""
    [kubeadm] = (each for each in downloads(config) if each.program == "kubeadm")
    if sys.platform != "linux" or _OWN_ARCHITECTURE not in kubeadm.sha256:
        raise MirrorError(f"kubeadm must run here to name its images, and there is none for {OWN_PLATFORM}. Use Linux.")
    need = Need("file", kubeadm.url(_OWN_ARCHITECTURE, None), kubeadm.sha256[_OWN_ARCHITECTURE])
    binary = save(need, cache_directory() / "programs")
    binary.chmod(0o755)
    command = [str(binary), "config", "images", "list", "--kubernetes-version", f"v{config.kubernetes_version}"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise MirrorError(f"kubeadm cannot list its images: {result.stderr.strip()[:300]}")
    return result.stdout.split()


def _plugins(operator: str) -> Iterator[Need]:
    for name in ("command", "kubernetes"):
        version = importlib.metadata.version(f"pulumi-{name}")
        release = f"https://github.com/pulumi/pulumi-{name}/releases/download/v{version}"
        checksums = f"{release}/pulumi-{name}_{version}_checksums.txt"
        yield Need("plugin", f"{release}/pulumi-resource-{name}-v{version}-{operator}.tar.gz", None, (checksums,))
