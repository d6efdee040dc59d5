"""The first preview of as many nodes as Kubernetes supports. They are too many for the stack file itself."""

from ipaddress import ip_network

from components.config.models import MAX_NODES
from tests.files import as_yaml
from tests.lab.process import run

from .figures import Figure, memory_of
from .scale import nodes_of, stack_of

#: A preview connects to none of these.
NETWORK = ip_network("10.216.0.0/19")


def measure(_lab, folder, _rounds):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := folder / "id_ed25519")
    stack = stack_of(3, folder / "stack", key)
    del stack.values["nodes"]
    stack.edit(include=["nodes.yaml"], network=stack.values["network"] | {"podSubnet": "10.128.0.0/11"})
    (stack.folder / "nodes.yaml").write_text(as_yaml({"slipway:nodes": nodes_of(MAX_NODES, NETWORK)}))
    process = stack.start("preview")
    with memory_of(process) as samples:
        previewed = stack.finish(process, ok=True)
    joins = [name for name in previewed.changes if name.endswith("/kubeadm")]
    yield Figure("Nodes that the preview leaves out", MAX_NODES - len(joins), "nodes", 0)
    yield Figure(f"First preview of {MAX_NODES} nodes", previewed.seconds, "s", None)
    yield Figure("Memory of all its processes at its peak", max(samples) / 1e9, "GB", None)
