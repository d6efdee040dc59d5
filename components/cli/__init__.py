"""The `slipway` command, for what Pulumi has no verb for. It never changes a cluster."""

import argparse
import datetime
import importlib.metadata
from collections.abc import Sequence

from .. import catalog


def _print_versions() -> None:
    rows = [("KUBERNETES", "END OF LIFE", *(program.upper() for program in catalog.RUNTIME_PROGRAMS))]
    for minor in catalog.minors():
        end = catalog.end_of_life(minor)
        runtime = (catalog.default_version(program, minor) for program in catalog.RUNTIME_PROGRAMS)
        rows.append((catalog.patch_range(minor), f"{end}{' (past)' if end < datetime.date.today() else ''}", *runtime))
    _print_table(rows)
    print()
    addons = [
        (name, catalog.default_addon_version(name), " ".join(catalog.addon_versions(name))) for name in catalog.addons()
    ]
    _print_table([("ADDON", "DEFAULT", "WITH KNOWN CHECKSUMS"), *addons])


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(prog="slipway", description="Clusters are made and changed with `pulumi up`.")
    parser.add_argument("--version", action="version", version=importlib.metadata.version("pulumi-slipway"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("versions", help="list the supported versions").set_defaults(run=_print_versions)
    parser.parse_args().run()
