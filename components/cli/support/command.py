"""Collects the bundle from every host that answers."""

import argparse
import datetime
import importlib.metadata
import io
import json
import os
import secrets
import sys
import tarfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...steps.base import Host
from ...steps.command_line import CollectSupport
from ...steps.session import saved_keys
from ..stack import CommandError, Stack, open_stack
from ..status import command as status
from .redaction import Redactor


def run(arguments: argparse.Namespace) -> int:
    # A first `up` that has failed leaves no cluster, and much to look at.
    stack = open_stack(arguments, needs_cluster=False)
    name = f"{stack.plan.stack}-support-{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}"
    target: Path = arguments.output or Path()
    if target.is_dir():
        target /= f"{name}.tar.gz"
    redact, errors = Redactor(stack.plan.config, stack.plan.secrets), dict[str, str]()
    try:
        file = os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
    except OSError as error:
        raise CommandError(f"{target} cannot be written ({error.strerror}). Name another file.") from None
    try:
        with file, tarfile.open(fileobj=file, mode="w:gz") as archive:
            for path, text in _files(stack, arguments.stack, errors):
                content, entry = redact(text).encode(), tarfile.TarInfo(f"{name}/{path}")
                entry.size, entry.mtime = len(content), int(stack.plan.now.timestamp())
                archive.addfile(entry, io.BytesIO(content))
    except BaseException as error:
        target.unlink()
        if isinstance(error, OSError):
            raise CommandError(f"{target} cannot be written ({error.strerror}). Name another file.") from None
        raise
    for node, text in errors.items():
        print(f"{node}: {redact(text)}", file=sys.stderr)
    print("Secrets are redacted. Names and addresses are not: read it before you share it.", file=sys.stderr)
    print(target)
    return 1 if errors else 0


def _files(stack: Stack, stack_name: str | None, errors: dict[str, str]) -> Iterator[tuple[str, str]]:
    packages = ("pulumi-slipway", "pulumi", "pulumi-command", "pulumi-kubernetes")
    yield "versions.txt", "".join(f"{each} {importlib.metadata.version(each)}\n" for each in packages)
    if stack.plan.state.has_cluster:
        yield "status.json", json.dumps(status.as_json(*status.examine(stack, stack_name)), indent=2)

    def collect(name: str) -> dict[str, str]:
        try:
            return _of_host(stack, name)
        except CommandError as error:
            errors[name] = str(error)
            return {"error.txt": f"{error}\n"}

    names = stack.plan.config.online
    with ThreadPoolExecutor(16) as pool:
        for name, files in zip(names, pool.map(collect, names), strict=True):
            yield from ((f"{name}/{path}", text) for path, text in files.items())


def _of_host(stack: Stack, name: str) -> dict[str, str]:
    if not all(saved_keys(stack.plan, name).values()):
        raise CommandError("no `pulumi up` has reached this host yet.")
    separator = f"slipway-file-{secrets.token_hex(8)} "
    printed = stack.run_step(CollectSupport(host=Host.of(stack.plan, name), separator=separator), seconds=180)
    parts = (part.partition("\n") for part in printed.split(f"\n{separator}")[1:])
    return {path: text for path, _, text in parts if not path.startswith("/") and ".." not in path}
