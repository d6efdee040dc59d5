"""An addon with no `version` stays at the one that is installed, whatever the catalog's default has become."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import Addon, unused_networks
from ..state import ClusterState
from ..state.objects import ObjectState, SourceRecord
from . import typha


def as_installed(config: ClusterConfig, state: ClusterState) -> ClusterConfig:
    """Returns the config with the installed version written in, for each addon that names none."""
    saved = ObjectState(state)
    pinned: dict[str, Addon] = {}
    for key, addon in config.addons.by_key().items():
        record = saved.installed(key)
        if record and not addon.version:
            pinned[to_snake(key)] = _pinned(addon, record)
    calico = saved.installed("calico")
    if calico and config.addons.calico.typha is None:
        # Switching Typha on or off restarts the agent on every node, and it needs a port that may be closed.
        has_typha = typha.DEPLOYMENT.text in calico.all_objects
        pinned["calico"] = pinned.get("calico", config.addons.calico).model_copy(update={"typha": has_typha})
    return config.model_copy(update={"addons": config.addons.model_copy(update=pinned)})


def checksums_of(addon: Addon) -> dict[str, str]:
    """The inventory saves these by file name, because a later catalog may not have this version."""
    return {url.rsplit("/", 1)[1]: sha256 for url, sha256 in addon.files().items() if sha256}


def newer_versions(config: ClusterConfig, state: ClusterState) -> Iterator[str]:
    """Yields a notice for each addon that stays behind the catalog's default."""
    saved = ObjectState(state)
    for key, addon in config.addons.by_key().items():
        record = saved.installed(key)
        if record and record.version and addon.enabled and addon.managed and not addon.version:
            default = addon.resolved_version
            if catalog.numbers(record.version) < catalog.numbers(default):
                yield f"addons.{key} stays at {record.version}. To update it, set addons.{key}.version to {default}."


def untested_pairs(config: ClusterConfig, state: ClusterState) -> Iterator[str]:
    """Yields a warning for each addon whose makers do not test it with this Kubernetes."""
    minor = catalog.minor_of(config.kubernetes_version)
    for key, addon in as_installed(config, state).addons.by_key().items():
        tested = catalog.kubernetes_range(addon.catalog_name, addon.resolved_version)
        if not tested or key in unused_networks(config.network.cni) or not (addon.enabled and addon.managed):
            continue
        oldest, newest = tested
        subject, setting = f"addons.{key} {addon.resolved_version} is tested", f"addons.{key}.version"
        if catalog.numbers(minor) < catalog.numbers(oldest):
            yield f"{subject} from Kubernetes {oldest}, not with {minor}. Set an older {setting}, or upgrade."
        elif newest and catalog.numbers(minor) > catalog.numbers(newest):
            yield f"{subject} up to Kubernetes {newest}, not with {minor}. Set a newer {setting} if there is one."


def missing_typha(config: ClusterConfig, state: ClusterState) -> Iterator[str]:
    """Yields a warning for a cluster that has outgrown Calico without Typha."""
    calico, count = config.addons.calico, len(config.kubernetes_nodes)
    if config.network.cni != "calico" or not calico.managed or calico.typha is not None:
        return
    if count > typha.ADVISED_ABOVE and as_installed(config, state).addons.calico.typha is False:
        remedy = "Open TCP port 5473 between the nodes, and set addons.calico.typha to true."
        yield f"Calico on each of {count} nodes watches the API server by itself. {remedy}"


def _pinned(addon: Addon, record: SourceRecord) -> Addon:
    pinned = addon.model_copy(update={"version": record.version})
    if all(pinned.files().values()) or not record.checksums:
        return pinned
    return pinned.with_checksums(record.checksums)
