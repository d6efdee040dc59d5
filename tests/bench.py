"""./dev bench: the speed and size targets, on a lab of their own. docs/performance.md has the figures."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from tests.isolation import leave_the_network
from tests.lab.machines.lab import Lab
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.manifests import manifest_mirror

NODES = ("cp1", "cp2", "cp3", "w1", "w2")
# The programs of Calico and cert-manager cannot be built here, so their pods are not waited for.
ADDONS = {"gatewayApi": {"channel": "experimental"}, "calico": {"wait": False}, "certManager": {"wait": False}}


def addons(lab, folder):
    """Yields what was measured, the figure, its target and its unit."""
    cluster = Cluster(lab, folder, NODES, {"network": {"cni": "calico"}, "addons": ADDONS, "crdDescriptions": False})
    cluster.edit(mirror=cluster.values["mirror"] | {"manifests": str(manifest_mirror())})
    cluster.save_state_only_at_the_end()
    cluster.up()
    del cluster.environment["PULUMI_SKIP_CHECKPOINTS"]
    times = [cluster.time("preview", "--expect-no-changes") for _ in range(5)]
    yield f"No-change preview, median of {', '.join(f'{t:.1f}' for t in times)}", statistics.median(times), 15, "s"
    yield "State", next(folder.glob("state/.pulumi/stacks/*/test.json")).stat().st_size / 1e6, 12, "MB"


def main():
    leave_the_network()
    lab, missed = Lab("bench"), False
    lab.remove()
    print(f"Five nodes with {', '.join(ADDONS)}, on {os.cpu_count()} cores. Building the cluster takes a few minutes.")
    try:
        lab.start(*NODES)
        with tempfile.TemporaryDirectory() as folder:
            for what, figure, target, unit in addons(lab, Path(folder)):
                missed |= figure > target
                print(f"{what}: {figure:.1f} {unit} (target {target} {unit}{', MISSED' if figure > target else ''})")
    finally:
        lab.remove()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
