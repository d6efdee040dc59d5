"""slipway backup."""

import argparse
import datetime
import os
import sys
import tempfile
from pathlib import Path

from ..config.backup_file import BadBackupError, read_backup
from ..config.backup_key import recipient_in
from ..steps.base import Host
from ..steps.command_line import TakeBackup
from .stack import CommandError, Stack, open_stack


def run(arguments: argparse.Namespace) -> int:
    stack = open_stack(arguments)
    membership, now = stack.plan.membership, datetime.datetime.now(datetime.UTC)
    target: Path = arguments.output or Path()
    key = stack.plan.config.backup.encrypt_to
    if target.is_dir():
        target /= f"{stack.plan.stack}-{now:%Y%m%dT%H%M%SZ}.tar.gz{'.enc' if key else ''}"
    if os.path.lexists(target):
        raise CommandError(f"{target} exists, and a backup is never overwritten. Name another file.")
    names = membership.api_servers(membership.reachable)
    if arguments.node and arguments.node not in names:
        raise CommandError(f"--node: {arguments.node} is not a control plane that is online. Use {', '.join(names)}.")
    for name in [arguments.node] if arguments.node else names:
        try:
            _take(stack, name, target)
        except CommandError as error:
            print(f"{name}: {error}", file=sys.stderr)
        except BadBackupError as error:
            print(f"{name}: what it sent {error}", file=sys.stderr)
        except OSError as error:
            raise CommandError(f"{target} cannot be written ({error.strerror}). Name another file.") from None
        else:
            care = "It holds the cluster's keys and Secrets: keep it as safe as those."
            print(f"Taken on {name}. {f'It is encrypted to {key}.' if key else care}", file=sys.stderr)
            print(target)
            return 0
    raise CommandError("No backup was taken.")


def _take(stack: Stack, name: str, target: Path) -> None:
    """The file gets its name only once it has been read back whole. An encrypted one cannot be read here."""
    key = stack.plan.config.backup.encrypt_to
    step = TakeBackup(host=Host.of(stack.plan, name), backup_recipient=recipient_in(key) if key else "")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".slipway-") as directory:
        draft = Path(directory, "backup")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            stack.run_step(step, file)
            os.fsync(file.fileno())
        if not key:
            read_backup(draft)
        draft.rename(target)
