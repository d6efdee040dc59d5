"""slipway versions."""

import argparse
import datetime

from .. import catalog
from .table import print_table


def run(_: argparse.Namespace) -> int:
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
    return 0
