"""The keys under `manifests` and `charts`."""

from . import values as v
from .applied import Applied
from .raw_settings import RawSettings


class Manifests(Applied):
    path: v.Line | None = None
    """A file, or a folder of .yaml, .yml and .json files, relative to the project."""
    url: v.Url | None = None
    """A file, fetched where Pulumi runs."""
    node_path: v.AbsolutePath | None = None
    """A file on the first control plane. Preview cannot see into it, and it takes no patches, registry or namespace."""
    sha256: v.Sha256 | None = None
    """Required with `url` and `nodePath`."""
    namespace: v.DnsLabel | None = None
    """For objects that name none. It is made if no source defines it."""
    early: bool = False
    """Applied beside the pod network, before the nodes are Ready: for a cloud controller."""


class Chart(Applied):
    path: v.Line | None = None
    """A chart's folder or .tgz, relative to the project."""
    repository: v.Repository | None = None
    """An https:// or oci:// repository."""
    chart: v.ChartName | None = None
    """Its name in the repository."""
    version: v.ChartVersion | None = None
    """Its exact version in the repository."""
    sha256: v.Sha256 | None = None
    """Of the .tgz, if you want it checked."""
    release_name: v.DnsLabel | None = None
    """What the templates see as the release's name. Default: the chart's name."""
    namespace: v.DnsLabel = "default"
    """It is made if no source defines it."""
    values_files: list[v.Line] = []
    """Files of values, relative to the project. Later ones win."""
    values: RawSettings = {}
    """Values, which win over the files. They are not secret."""
    api_versions: list[v.Line] = []
    """APIs that it may assume, as `group/version`, beside those of `addons` and `manifests`."""
    early: bool = False
    """As for a manifest."""
    release: bool = False
    """Install it with Helm, for a chart with hooks or generated passwords. It then takes no patches or registry."""
