"""Reads every addon, manifest and chart that the stack names. All that cannot be read is refused at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..config import ClusterConfig, ConfigError, Problem
from ..config.addons import CNI_KEYS, Addon, unused_networks
from ..config.applied import Applied
from ..config.own_sources import Chart, Manifests
from ..config.problems import KeyPath, dotted
from ..config.secrets import Secrets
from ..documents import to_yaml
from ..state import ClusterState
from ..state.objects import ObjectState
from . import Manifest, built_in, charts, control_planes, kubernetes_secrets, runtime_classes, secrecy, versions
from .edits import drop_descriptions
from .identity import CRD, Identity
from .images import use_registry
from .patches import apply_patches
from .reading import ReadError
from .reading.fetch import fetch, fetched_objects
from .reading.manifests import existing, read_path
from .served_kinds import served_by

CONTROL_PLANES = ("apiEndpoint",)
GATEWAY_API = ("addons", "gatewayApi")


@dataclass(frozen=True)
class Source:
    key: KeyPath
    settings: Applied
    objects: list[Manifest] = field(default_factory=list)
    #: The namespace of objects that name none.
    namespace: str | None = None
    #: The inputs of a Helm release. Its objects are then Helm's to apply, and are only here to be checked.
    release: Manifest | None = None
    #: A chart's values, as they may appear in its objects.
    secret_strings: frozenset[str] = frozenset()
    #: The texts in its objects that a Pulumi secret has gone into.
    made_from_secrets: frozenset[str] = frozenset()
    #: Whether this is the DNS cache, and pods are given its own address. Then no pod has DNS without it.
    is_pods_resolver: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.key[0] == "addons"

    @property
    def is_handwritten(self) -> bool:
        """Whether the objects are in files that the user can edit."""
        return isinstance(self.settings, Manifests) and bool(self.settings.path)

    @property
    def is_needed_first(self) -> bool:
        """Whether the objects are applied before the nodes are Ready."""
        is_asked = isinstance(self.settings, Manifests | Chart) and self.settings.early
        # A workload that is applied early may need a Secret.
        is_asked = is_asked or self.key[0] == "secrets"
        return is_asked or self.is_needed_by_pods or self.key in (CONTROL_PLANES, GATEWAY_API)

    @property
    def is_needed_by_pods(self) -> bool:
        """The step `ready` waits for these workloads. Unlike the provider, it passes over a node that is down."""
        return self.is_network or self.is_pods_resolver

    @property
    def is_network(self) -> bool:
        return self.is_built_in and self.key[1] in CNI_KEYS.values()


def read_sources(config: ClusterConfig, state: ClusterState, secrets: Secrets) -> list[Source]:
    """A source that is not managed is listed but not read, so its files may be gone. `nodePath` is not read here."""
    config = versions.as_installed(config, state)
    sources = [Source(CONTROL_PLANES, Applied(), control_planes.objects(config))]
    classes = runtime_classes.objects(config)
    if classes:
        sources.append(Source(("runtimeClasses",), Applied(), classes))
    problems = []
    for source in _listed(config):
        if not source.settings.managed:
            sources.append(source)
        elif source.settings.enabled:
            try:
                sources.append(_edited(_read(source, config, secrets, state, earlier=sources), config))
            except ReadError as error:
                problems.append(Problem(source.key, str(error)))
            except ConfigError as error:
                problems += error.problems
    if problems:
        raise ConfigError(problems)
    return sources


def _listed(config: ClusterConfig) -> Iterator[Source]:
    """Yields the sources in order, with no object that would have to be read."""
    for key, addon in config.addons.by_key().items():
        if key not in unused_networks(config.network.cni):
            is_resolver = key == "nodeLocalDns" and config.dns_cache_ip is not None
            yield Source(("addons", key), addon, namespace=addon.default_namespace, is_pods_resolver=is_resolver)
    for name, secret in sorted(config.secrets.items()):
        yield Source(("secrets", name), Applied(), [kubernetes_secrets.manifest_of(name, secret)], secret.namespace)
    for name, entry in sorted(config.manifests.items()):
        if not entry.node_path:
            yield Source(("manifests", name), entry, namespace=entry.namespace)
    for name, chart in sorted(config.charts.items()):
        yield Source(("charts", name), chart, namespace=chart.namespace)


def _read(
    source: Source, config: ClusterConfig, secrets: Secrets, state: ClusterState, earlier: list[Source]
) -> Source:
    settings = source.settings
    if isinstance(settings, Addon):
        return _addon(config, settings, source, _secret_values(source, secrets))
    if isinstance(settings, Manifests):
        return _manifests(config, settings, source)
    if not isinstance(settings, Chart):
        return source
    # The APIs of other charts are left out, or a chart's name could change what another renders.
    api_versions = _api_versions([each for each in earlier if not isinstance(each.settings, Chart)], state)
    api_versions += sorted(served_by(config.kubernetes_version))
    return _chart(config, secrets, settings, [*api_versions, *settings.api_versions], source)


def _secret_values(source: Source, secrets: Secrets) -> list[KeyPath]:
    """Returns the paths of the Pulumi secrets inside the source's `values`."""
    return [path[3:] for path in secrets.paths if path[:3] == (*source.key, "values")]


def _addon(config: ClusterConfig, addon: Addon, source: Source, secret_values: list[KeyPath]) -> Source:
    key = str(source.key[1])
    objects = built_in.objects_of(key, config, addon)
    decoys = secrecy.with_decoys(addon.secret_values, secret_values)
    if decoys != addon.secret_values:
        render = partial(built_in.objects_of, key, config, addon.model_copy(update={"values": decoys}))
        source = replace(source, made_from_secrets=secrecy.made_from_secrets(objects, render))
    for manifest in objects:
        if manifest["kind"] == "Job":
            # A Job that deletes itself could not be updated, and would run again after each refresh.
            manifest["spec"].pop("ttlSecondsAfterFinished", None)
    return replace(source, objects=objects, secret_strings=secrecy.strings_of(addon.secret_values))


def _manifests(config: ClusterConfig, entry: Manifests, source: Source) -> Source:
    if entry.url and entry.sha256:
        objects = fetched_objects(fetch(entry.url, entry.sha256, config.mirror), entry.url)
    else:
        path = entry.path or ""
        existing(path, f"For a file on {config.first}, use nodePath.")
        objects = read_path(path)
    return replace(source, objects=objects)


def _chart(config: ClusterConfig, secrets: Secrets, entry: Chart, api_versions: list[str], source: Source) -> Source:
    template = charts.template_of(config, secrets, entry, api_versions)
    source = replace(source, secret_strings=secrecy.strings_of(charts.values_of(entry)))
    if not entry.release:
        remedy = "Give values that avoid that, or set `release: true` to install the chart with Helm."
        objects = charts.as_objects(template, remedy)
        decoys = secrecy.with_decoys(charts.values_of(entry), _secret_values(source, secrets))
        if decoys == charts.values_of(entry):
            return replace(source, objects=objects)
        other = replace(template, values=to_yaml(decoys))
        found = secrecy.made_from_secrets(objects, lambda: charts.without_hooks(other.render("--include-crds")))
        return replace(source, objects=objects, made_from_secrets=found)
    release = {
        "name": template.release,
        "namespace": entry.namespace,
        # With ./ the path cannot be taken for the name of a repository.
        "chart": str(template.chart) if template.chart.is_absolute() else f"./{template.chart.as_posix()}",
        "values": charts.values_of(entry),
        "skipAwait": not entry.wait,
        "timeout": config.timeouts.ready,
    }
    if entry.path:
        # The provider looks only at a chart's path and version, and would miss an edit to its files.
        release["description"] = f"Chart {charts.checksum_of(template.chart)}"
    return replace(source, objects=charts.without_hooks(template.render()), release=release)


def _edited(source: Source, config: ClusterConfig) -> Source:
    if not source.objects:
        raise ReadError("holds no object. Check its file or values, or set `enabled: false`.")
    if not config.crd_descriptions:
        drop_descriptions(source.objects)
    if source.settings.image_registry:
        use_registry(source.objects, source.settings.image_registry, embedded=source.is_built_in)
    return replace(source, objects=apply_patches(source.objects, source.settings.patches, source.key))


def _api_versions(sources: list[Source], state: ClusterState) -> list[str]:
    """Sources that are not managed count too, or charts would drop the objects that need their APIs."""
    records = ObjectState(state).records
    manifests: list[Mapping[str, Any]] = []
    for source in sources:
        manifests += source.objects
        record = records.get(dotted(source.key))
        if record and not source.settings.managed:
            listed = record.all_objects
            manifests += [each.live for each in state.objects if Identity.of(each.live).text in listed]
    api_versions = set()
    for spec in (each["spec"] for each in manifests if each["kind"] == CRD):
        for version in spec.get("versions", []):
            group_version = f"{spec.get('group')}/{version['name']}"
            api_versions |= {group_version, f"{group_version}/{spec.get('names', {}).get('kind')}"}
    return sorted(api_versions)
