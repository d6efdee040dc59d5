"""An addon with no `version` stays at the one that is installed, whatever the catalog's default has become."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import Addon
from ..state import ClusterState
from ..state.objects import ObjectState, SourceRecord


def as_installed(config: ClusterConfig, state: ClusterState) -> ClusterConfig:
    """Returns the config with the installed version written in, for each addon that names none."""
    saved = ObjectState(state)
    pinned = {}
    for key, addon in config.addons.by_key().items():
        record = saved.installed(key)
        if record and not addon.version:
            pinned[to_snake(key)] = _pinned(addon, record)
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


def _pinned(addon: Addon, record: SourceRecord) -> Addon:
    pinned = addon.model_copy(update={"version": record.version})
    if all(pinned.files().values()) or not record.checksums:
        return pinned
    return pinned.with_checksums(record.checksums)
