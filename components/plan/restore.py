"""The backup that a new stack founds its cluster from, checked before any host is contacted."""

from collections.abc import Iterator
from pathlib import Path

from .. import catalog
from ..config import ClusterConfig, ConfigError, Problem
from ..config.backup_file import BackupFile, BadBackupError, read_backup
from ..config.models import ENCRYPTION_FILE
from ..config.problems import show
from . import settings
from .guards import changed
from .history import History
from .settings import VERSION


def backup_to_restore(config: ClusterConfig, history: History) -> BackupFile | None:
    """None once there is a cluster: a restore runs once, and its file is not needed again."""
    if not config.restore_from or history.cluster:
        return None
    try:
        backup = read_backup(Path(config.restore_from).expanduser())
    except BadBackupError as error:
        text = f"{show(config.restore_from)} {error}. Give a backup on the machine where Pulumi runs."
        raise ConfigError([Problem(("restoreFrom",), text)]) from None
    if problems := list(_refusals(config, backup)):
        raise ConfigError(problems)
    return backup


def _refusals(config: ClusterConfig, backup: BackupFile) -> Iterator[Problem]:
    kept = {key: value for key, value in settings.fixed(config).items() if not key.startswith("apiEndpoint.")}
    yield from changed((), backup.info, kept, "A restored cluster keeps the value in its backup.")
    taken_at, wanted = backup.info[VERSION], config.kubernetes_version
    if catalog.minor_of(wanted) != catalog.minor_of(taken_at) or catalog.numbers(wanted) < catalog.numbers(taken_at):
        yield Problem((VERSION,), f"is {wanted}, and the backup is of {taken_at}. Restore with that, and then upgrade.")
    if (key_file := backup.info.get("encryption")) == ENCRYPTION_FILE and not config.encrypts:
        text = "is off, and the backup's Secrets are encrypted. Restore with it on, and switch it off afterwards."
        yield Problem(("security", "encryptSecrets"), text)
    elif key_file and key_file != config.encryption_file:
        remedy = "Give apiServer the extraArgs and extraVolumes that it had."
        yield Problem(("apiServer",), f"does not read {key_file}, which the backup's Secrets need. {remedy}")
