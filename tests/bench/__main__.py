import os
import sys
import tempfile
from pathlib import Path

from tests.isolation import leave_the_network
from tests.lab.machines.lab import Lab

from . import addons, lifecycle, scale

PARTS = {
    "create": lifecycle.measure_building,
    "upgrade": lifecycle.measure_upgrading,
    "scale": scale.measure,
    "addons": addons.measure,
}


def main(rounds, *parts):
    leave_the_network()
    lab, missed = Lab("bench"), False
    print(f"On {os.cpu_count()} cores. Each time is a median, with its runs in brackets.", flush=True)
    try:
        for part in parts:
            lab.remove()
            with tempfile.TemporaryDirectory() as folder:
                for figure in PARTS[part](lab, Path(folder), int(rounds)):
                    missed |= figure.is_missed
                    print(figure, flush=True)
    finally:
        lab.remove()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
