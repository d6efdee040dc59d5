"""An addon with no `version` stays at the one that is installed, whatever the catalog's default has become."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import Addon
from ..state import ClusterState
from ..state.objects import ObjectState, SourceRecord

#: An inventory of format 1 has no versions. These were the defaults when it was written.
#: A new addon needs no entry here.
_UNRECORDED = {
    "argoCd": "3.5.1",
    "calico": "3.32.1",
    "certManager": "1.21.1",
    "cilium": "1.20.0",
    "csiSnapshots": "8.6.0",
    "envoyGateway": "1.9.0",
    "flannel": "0.28.9",
    "gatewayApi": "1.6.2",
    "kubeRouter": "2.11.1",
    "localPath": "0.0.37",
    "metallb": "0.16.1",
    "metricsServer": "0.8.1",
    "nodeLocalDns": "1.25.0",
    "prometheusCrds": "0.88.1",
}


def as_installed(config: ClusterConfig, state: ClusterState) -> ClusterConfig:
    """Returns the config with the installed version written in, for each addon that names none."""
    saved = ObjectState(state)
    pinned = {}
    for key, addon in config.addons.by_key().items():
        record = _installed(key, saved)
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
        record = _installed(key, saved)
        if record and record.version and addon.enabled and addon.managed and not addon.version:
            default = addon.resolved_version
            if catalog.numbers(record.version) < catalog.numbers(default):
                yield f"addons.{key} stays at {record.version}. To update it, set addons.{key}.version to {default}."


def _installed(key: str, state: ObjectState) -> SourceRecord | None:
    """Returns a record that has a version, or None if the addon is not installed."""
    # A finished run comes first, so that reverting a failed update goes back.
    record = state.inventory.get(f"addons.{key}") or state.records.get(f"addons.{key}")
    if record and record.version:
        return record
    if record and record.all_objects and key in _UNRECORDED:
        return SourceRecord(version=_UNRECORDED[key])
    return None


def _pinned(addon: Addon, record: SourceRecord) -> Addon:
    pinned = addon.model_copy(update={"version": record.version})
    if all(pinned.files().values()) or not record.checksums:
        return pinned
    return pinned.with_checksums(record.checksums)
