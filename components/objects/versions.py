"""An addon with no `version` stays at the one that is installed, whatever the catalog's default has become."""

from collections.abc import Iterator

from .. import catalog
from ..config import ClusterConfig
from ..config.addons import Addon, CsiSnapshots
from ..state import ClusterState
from .inventory import Inventory

#: The defaults of the release whose inventory had no versions. These never change.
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
    """The config in which each installed addon has a version."""
    inventory, pinned = Inventory(state), {}
    for field, description in type(config.addons).model_fields.items():
        addon, key = getattr(config.addons, field), description.alias or field
        if addon and not addon.version and (entry := _installed(key, inventory)):
            pinned[field] = _pinned(addon, entry)
    return config.model_copy(update={"addons": config.addons.model_copy(update=pinned)})


def entry_of(addon: Addon) -> dict[str, list[str]]:
    """For the inventory. With its checksums, since a later catalog may not have this version."""
    checksums = [f"{sha256} {url.rsplit('/', 1)[1]}" for url, sha256 in addon.files().items() if sha256]
    return {"version": [addon.resolved_version], "sha256": checksums}


def newer_versions(config: ClusterConfig, state: ClusterState) -> Iterator[str]:
    """For the operator."""
    inventory = Inventory(state)
    for key, addon in config.addons.by_key().items():
        if addon.enabled and addon.managed and not addon.version and (entry := _installed(key, inventory)):
            [installed], default = entry["version"], addon.resolved_version
            if catalog.numbers(installed) < catalog.numbers(default):
                yield f"addons.{key} stays at {installed}. To update it, set addons.{key}.version to {default}."


def _installed(key: str, inventory: Inventory) -> dict[str, list[str]] | None:
    # A finished run comes first, so that undoing a failed update goes back.
    entry = inventory.finished.get(f"addons.{key}") or inventory.entries.get(f"addons.{key}")
    if not entry or not any(entry.values()):
        return None
    if "version" in entry:
        return entry
    return {"version": [_UNRECORDED[key]], "sha256": []} if key in _UNRECORDED else None


def _pinned(addon: Addon, entry: dict[str, list[str]]) -> Addon:
    pinned = addon.model_copy(update={"version": entry["version"][0]})
    checksums = {file: sha256 for sha256, file in (line.split(" ", 1) for line in entry["sha256"])}
    if all(pinned.files().values()) or not checksums:
        return pinned
    sha256 = checksums if isinstance(addon, CsiSnapshots) else next(iter(checksums.values()))
    return pinned.model_copy(update={"sha256": sha256})
