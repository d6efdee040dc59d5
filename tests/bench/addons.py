"""Five nodes with three large addons."""

import statistics

from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.manifests import manifest_mirror

from .figures import Figure, listed, state_bytes

NODES = ("cp1", "cp2", "cp3", "w1", "w2")
# The lab has no images of Calico and cert-manager, so their pods are not waited for.
ADDONS = {"gatewayApi": {"channel": "experimental"}, "calico": {"wait": False}, "certManager": {"wait": False}}
SETTINGS = {"network": {"cni": "calico"}, "addons": ADDONS, "crdDescriptions": False}


def measure(lab, folder, _rounds):
    lab.start(*NODES)
    cluster = Cluster(lab, folder, NODES, SETTINGS)
    cluster.edit(mirror=cluster.values["mirror"] | {"manifests": str(manifest_mirror())})
    cluster.save_state_only_at_the_end()
    cluster.up()
    del cluster.environment["PULUMI_SKIP_CHECKPOINTS"]
    times = [cluster.time("preview", "--expect-no-changes") for _ in range(5)]
    yield Figure("No-change preview with large addons", statistics.median(times), "s", 15, listed(times))
    yield Figure("State with large addons", state_bytes(cluster) / 1e6, "MB", 12)
