import importlib
import sys
import tempfile
from pathlib import Path

from tests.isolation import leave_the_network
from tests.lab.folders import SCRATCH
from tests.lab.machines.lab import Lab
from tests.lab.process import progress
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools import addon_images
from tests.lab.tools.conformance import VERSION
from tests.lab.tools.manifests import manifest_mirror

from . import SUITES

NODES = ("cp1", "w1", "w2")
REPORTS = SCRATCH / "conformance"


def build_cluster(lab, folder):
    """It has the default pod network if the lab has Calico's images, and else the lab's."""
    lab.start(*NODES)
    cluster = Cluster(lab, folder, NODES, {"kubernetesVersion": VERSION})
    if not addon_images.missing(addon_images.images_of("calico")):
        mirror = cluster.values["mirror"] | {"manifests": str(manifest_mirror())}
        mirror["registries"]["quay.io"] = mirror["registries"]["docker.io"]
        cluster.edit(mirror=mirror, network={"cni": "calico"}, addons={})
    cluster.save_state_only_at_the_end()
    with progress(f"Building Kubernetes {VERSION} with {cluster.values['network']['cni']} on {', '.join(NODES)}"):
        cluster.up()
    return cluster


def main(focus, *suites):
    leave_the_network()
    REPORTS.mkdir(parents=True, exist_ok=True)
    lab = Lab("conformance")
    lab.remove()
    try:
        with tempfile.TemporaryDirectory() as folder:
            cluster = build_cluster(lab, Path(folder))
            modules = [importlib.import_module(f"{__package__}.{name}") for name in SUITES if name in suites]
            outcomes = [module.passes(cluster, REPORTS, focus) for module in modules]
    finally:
        lab.remove()
    print(f"The full reports are in {REPORTS}.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
