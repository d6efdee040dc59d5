"""The backup that a new stack restores. It is checked before any host is contacted."""

from collections.abc import Iterator
from pathlib import Path

from .. import catalog
from ..config import ClusterConfig, ConfigError, Problem
from ..config.backup_file import BackupFile, BadBackupError, read_backup
from ..config.models import ENCRYPTION_FILE
from ..config.problems import show
from ..state import ClusterState
from ..state.reports import RestoredWorkloadsReport
from . import authority, settings
from .guards import changed
from .plan import Plan
from .settings import VERSION

#: Their image of etcd 3.6.4 has no etcdutl, and etcdctl has had no `snapshot restore` since 3.6.
_CANNOT_RESTORE = ("1.34.0", "1.34.1")


def backup_to_restore(config: ClusterConfig, state: ClusterState) -> BackupFile | None:
    """Returns None once there is a cluster: a restore runs once, and its file is not needed again."""
    if not config.restore_from or state.has_cluster:
        return None
    try:
        backup = read_backup(Path(config.restore_from).expanduser())
    except BadBackupError as error:
        text = f"{show(config.restore_from)} {error}. Give a backup on the machine where Pulumi runs."
        raise ConfigError([Problem(("restoreFrom",), text)]) from None
    problems = list(_refusals(config, backup))
    if problems:
        raise ConfigError(problems)
    return backup


def _refusals(config: ClusterConfig, backup: BackupFile) -> Iterator[Problem]:
    kept = {key: value for key, value in settings.immutable(config).items() if not key.startswith("apiEndpoint.")}
    yield from changed((), backup.info, kept, "A restored cluster keeps the value in its backup.")
    remedy = "Restore with the backup's value, and change it afterwards."
    yield from changed(
        (), authority.in_settings(backup.info), authority.as_settings(authority.wanted_numbers(config)), remedy
    )
    taken_at, wanted = backup.info[VERSION], config.kubernetes_version
    newest = catalog.newest_patch(catalog.minor_of(taken_at)) if taken_at in _CANNOT_RESTORE else ""
    if catalog.minor_of(wanted) != catalog.minor_of(taken_at) or catalog.numbers(wanted) < catalog.numbers(taken_at):
        remedy = f"Restore with {newest or 'that'}, and then upgrade."
        yield Problem((VERSION,), f"is {wanted}, and the backup is of {taken_at}. {remedy}")
    elif wanted in _CANNOT_RESTORE:
        yield Problem((VERSION,), f"is {wanted}, whose etcd image cannot restore a backup. Restore with {newest}.")
    key_file = backup.info.get("encryption")
    if key_file == ENCRYPTION_FILE and not config.encrypts:
        text = "is off, and the backup's Secrets are encrypted. Restore with it on, and switch it off afterwards."
        yield Problem(("security", "encryptSecrets"), text)
    elif key_file and key_file != config.encryption_file:
        remedy = "Give apiServer the extraArgs and extraVolumes that it had."
        yield Problem(("apiServer",), f"does not read {key_file}, which the backup's Secrets need. {remedy}")


def awaits_workloads(plan: Plan) -> bool:
    """It is true from the run that restores until one has got to its end, even if `restoreFrom` is removed."""
    was_restored = any(record.was_restored for record in plan.state.joined.values())
    return (plan.backup is not None or was_restored) and not plan.state.has(RestoredWorkloadsReport.key())


def warnings(report: RestoredWorkloadsReport) -> Iterator[str]:
    if report.waiting:
        yield f"The cluster is restored, but these did not run within timeouts.ready: {report.waiting}."
    if report.lost:
        yield f"These pods were on nodes that are gone, and have no controller to start them again: {report.lost}."
