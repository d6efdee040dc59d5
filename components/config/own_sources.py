"""The keys under `manifests`, `charts` and `secrets`."""

from pydantic import Field

from . import values as v
from .applied import Applied
from .raw_settings import RawSettings
from .section import Section


class Manifests(Applied):
    path: v.Line | None = None
    """A file, or a directory of .yaml, .yml and .json files, relative to the project."""
    url: v.Url | None = None
    """The URL of a file. It is fetched on the machine where Pulumi runs."""
    node_path: v.AbsolutePath | None = None
    """A file on the first control plane. Preview cannot see into it, and it takes no patches, registry or namespace."""
    sha256: v.Sha256 | None = None
    """The file's checksum. It is required with `url` and `nodePath`."""
    namespace: v.DnsLabel | None = None
    """The namespace of objects that name none. It is created if no source defines it."""
    early: bool = False
    """Apply the objects with the pod network, before the nodes are Ready. A cloud controller needs this."""


class Chart(Applied):
    path: v.Line | None = None
    """A chart's directory or .tgz, relative to the project."""
    repository: v.Repository | None = None
    """An https:// or oci:// repository."""
    chart: v.ChartName | None = None
    """The chart's name in the repository."""
    version: v.ChartVersion | None = None
    """The chart's exact version in the repository."""
    sha256: v.Sha256 | None = None
    """The checksum of the .tgz, if you want it checked."""
    release_name: v.DnsLabel | None = None
    """What the templates see as the release's name. Default: the chart's name."""
    namespace: v.DnsLabel = "default"
    """The chart's namespace. It is created if no source defines it."""
    values_files: list[v.Line] = []
    """Files of values, relative to the project. Later ones win."""
    values: RawSettings = {}
    """Values, which win over the files. Any of them may be a Pulumi secret."""
    api_versions: list[v.Line] = []
    """APIs that the chart may assume, as `group/version` or `group/version/Kind`. It already sees the CRDs of `addons`
    and `manifests`, and Kubernetes' own kinds, except those that are newer than 1.34."""
    early: bool = False
    """Apply the chart with the pod network, before the nodes are Ready. A cloud controller needs this."""
    release: bool = False
    """Install with Helm, for a chart with hooks or generated passwords. A release takes no patches or registry."""


class KubernetesSecret(Section):
    data: dict[v.DataKey, v.Text] = Field(repr=False)
    """The entries, not in base64. Set each with `pulumi config set --secret --path secrets.NAME.data.KEY`."""
    namespace: v.DnsLabel = "default"
    """The Secret's namespace. It is created if no source defines it."""
    name: v.ObjectName | None = None
    """The Secret's name. Default: the name of this entry."""
    type: v.Line = "Opaque"
    """The Secret's type, such as `kubernetes.io/tls`."""
    labels: dict[v.LabelKey, v.LabelValue] = {}
    """The Secret's labels."""
