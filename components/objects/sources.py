"""Reads every addon, manifest and chart that the stack names. All that cannot be read is refused at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from ..config import ClusterConfig, ConfigError, Problem
from ..config.addons import CNI_KEYS, Addon, Cilium
from ..config.applied import Applied
from ..config.own_sources import Chart, Manifests
from ..config.problems import KeyPath, dotted
from ..state import ClusterState
from . import Manifest, built_in, charts, control_planes, secrecy, versions
from .edits import drop_descriptions
from .identity import CRD, Identity
from .images import use_registry
from .inventory import Inventory
from .patches import apply_patches
from .reading import ReadError
from .reading.fetch import fetch, fetched_objects
from .reading.manifests import existing, read_path

CONTROL_PLANES, GATEWAY_API = ("apiEndpoint",), ("addons", "gatewayApi")


@dataclass(frozen=True)
class Source:
    key: KeyPath
    settings: Applied
    objects: list[Manifest] = field(default_factory=list)
    #: For objects that name none.
    namespace: str | None = None
    #: The inputs of a Helm release. Its objects are then Helm's to apply, and are only here to be checked.
    release: Manifest | None = None
    #: A chart's values, as they may appear in its objects.
    secret_strings: frozenset[str] = frozenset()

    @property
    def is_built_in(self) -> bool:
        return self.key[0] == "addons"

    @property
    def is_needed_first(self) -> bool:
        """Before the nodes are Ready."""
        is_asked = isinstance(self.settings, Manifests | Chart) and self.settings.early
        return is_asked or self.is_network or self.key in (CONTROL_PLANES, GATEWAY_API)

    @property
    def is_network(self) -> bool:
        return self.is_built_in and self.key[1] in CNI_KEYS.values()


def read_sources(config: ClusterConfig, state: ClusterState) -> list[Source]:
    """One that is not managed is listed and not read, so its files may be gone. `nodePath` is not read here."""
    config = versions.as_installed(config, state)
    sources, problems = [Source(CONTROL_PLANES, Applied(), control_planes.objects(config))], []
    for blank, read in _wanted(config, state, sources):
        if not blank.settings.managed:
            sources.append(blank)
        elif blank.settings.enabled:
            try:
                sources.append(_edited(read(blank), config))
            except ReadError as error:
                problems.append(Problem(blank.key, str(error)))
            except ConfigError as error:
                problems += error.problems
    if problems:
        raise ConfigError(problems)
    return sources


def _wanted(
    config: ClusterConfig, state: ClusterState, so_far: list[Source]
) -> Iterator[tuple[Source, Callable[[Source], Source]]]:
    unused_networks = set(CNI_KEYS.values()) - {CNI_KEYS.get(config.network.cni)}
    for key, addon in config.addons.by_key().items():
        if key not in unused_networks:
            yield Source(("addons", key), addon, [], addon.default_namespace), partial(_addon, config, addon)
    for name, entry in sorted(config.manifests.items()):
        if not entry.node_path:
            yield Source(("manifests", name), entry, [], entry.namespace), partial(_manifests, config, entry)
    # Not those of other charts, or a chart's name could change what another renders.
    api_versions = _api_versions(so_far, state)
    for name, chart in sorted(config.charts.items()):
        yield (
            Source(("charts", name), chart, [], chart.namespace),
            partial(_chart, config, chart, [*api_versions, *chart.api_versions]),
        )


def _addon(config: ClusterConfig, addon: Addon, blank: Source) -> Source:
    objects = built_in.objects_of(str(blank.key[1]), config, addon)
    for job in (each for each in objects if each["kind"] == "Job"):
        # A Job that deletes itself could not be updated, and would run again after each refresh.
        job["spec"].pop("ttlSecondsAfterFinished", None)
    values = addon.values if isinstance(addon, Cilium) else {}
    return replace(blank, objects=objects, secret_strings=secrecy.strings_of(values))


def _manifests(config: ClusterConfig, entry: Manifests, blank: Source) -> Source:
    if entry.url and entry.sha256:
        objects = fetched_objects(fetch(entry.url, entry.sha256, config.mirror), entry.url)
    else:
        path = entry.path or ""
        existing(path, f"For a file on {config.first}, use nodePath.")
        objects = read_path(path)
    return replace(blank, objects=objects)


def _chart(config: ClusterConfig, entry: Chart, api_versions: list[str], blank: Source) -> Source:
    template = charts.template_of(config, entry, api_versions)
    blank = replace(blank, secret_strings=secrecy.strings_of(charts.values_of(entry)))
    if not entry.release:
        remedy = "Give values that avoid that, or set `release: true` to install the chart with Helm."
        return replace(blank, objects=charts.as_objects(template, remedy))
    release = {
        "name": template.release,
        "namespace": entry.namespace,
        # With ./ it cannot be taken for the name of a repository.
        "chart": str(template.chart) if template.chart.is_absolute() else f"./{template.chart.as_posix()}",
        "values": charts.values_of(entry),
        "allowNullValues": True,
        "skipAwait": not entry.wait,
        "timeout": config.timeouts.ready,
    }
    if entry.path:
        # The provider looks only at a chart's path and version, and would miss an edit to its files.
        release["description"] = f"Chart {charts.checksum_of(template.chart)}"
    return replace(blank, objects=charts.without_hooks(template.render()), release=release)


def _edited(source: Source, config: ClusterConfig) -> Source:
    if not source.objects:
        raise ReadError("holds no object. Check its file or values, or set `enabled: false`.")
    if not config.crd_descriptions:
        drop_descriptions(source.objects)
    if source.settings.image_registry:
        use_registry(source.objects, source.settings.image_registry, embedded=source.is_built_in)
    return replace(source, objects=apply_patches(source.objects, source.settings.patches, source.key))


def _api_versions(sources: list[Source], state: ClusterState) -> list[str]:
    """With those of sources that are handed over, or charts would drop the objects that need them."""
    entries = Inventory(state).entries
    records = (entries.get(dotted(source.key), {}) for source in sources if not source.settings.managed)
    handed_over = {text for record in records for texts in record.values() for text in texts}
    saved = [each.live for each in state.objects if Identity.of(each.live).text in handed_over]
    specs = [each["spec"] for each in chain(saved, *(source.objects for source in sources)) if each["kind"] == CRD]
    return sorted(
        {
            f"{spec.get('group')}/{version['name']}{kind}"
            for spec in specs
            for version in spec.get("versions", [])
            for kind in ("", f"/{spec.get('names', {}).get('kind')}")
        }
    )
