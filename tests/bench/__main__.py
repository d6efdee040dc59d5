import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from tests.isolation import leave_the_network
from tests.lab.machines.lab import Lab

from . import PARTS


def main(rounds, *parts):
    leave_the_network()
    lab, missed = Lab("bench"), False
    print(f"On {os.cpu_count()} cores. Each time is a median, with its runs in brackets.", flush=True)
    try:
        for part in parts:
            lab.remove()
            with tempfile.TemporaryDirectory() as folder:
                for figure in pkgutil.resolve_name(f"{__package__}.{PARTS[part]}")(lab, Path(folder), int(rounds)):
                    missed |= figure.is_missed
                    print(figure, flush=True)
    finally:
        lab.remove()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
