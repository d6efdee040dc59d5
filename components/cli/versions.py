"""slipway versions."""

import argparse
import datetime
import json
import re
import sys

from .. import catalog
from ..config.problems import show
from . import published
from .stack import CommandError
from .table import print_table


def run(arguments: argparse.Namespace) -> int:
    if arguments.pin is None:
        _list_versions()
    else:
        _pin(arguments.pin)
    return 0


def _pin(given: str) -> None:
    version = given.removeprefix("v")
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", version) or catalog.minor_of(version) not in catalog.minors():
        minors = ", ".join(catalog.minors())
        raise CommandError(f"--pin: {show(given)} is not a supported version. Give X.Y.Z of one of {minors}.")
    lines = ["slipway:artifacts:", "  kubernetes:", f"    {version}:"]
    for program in catalog.KUBERNETES_PROGRAMS:
        lines += [f"      {program}:", "        sha256:"]
        for architecture, sha256 in published.checksums(program, version).items():
            # Without quotes, YAML would read some checksums as numbers.
            lines.append(f"          {architecture}: {json.dumps(sha256)}")
    print("\n".join(f"  {line}" for line in lines))
    print(f"Put this under config: in the stack file, and set kubernetesVersion to {version}.", file=sys.stderr)


def _list_versions() -> None:
    rows = [("KUBERNETES", "END OF LIFE", *(program.upper() for program in catalog.RUNTIME_PROGRAMS))]
    for minor in catalog.minors():
        end = catalog.end_of_life(minor)
        runtime = (catalog.default_version(program, minor) for program in catalog.RUNTIME_PROGRAMS)
        rows.append((catalog.patch_range(minor), f"{end}{' (past)' if end < datetime.date.today() else ''}", *runtime))
    print_table(rows)
    print()
    addons = [
        (name, catalog.default_addon_version(name), " ".join(catalog.addon_versions(name))) for name in catalog.addons()
    ]
    print_table([("ADDON", "DEFAULT", "WITH KNOWN CHECKSUMS"), *addons])
