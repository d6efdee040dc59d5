"""MetalLB in its native mode, with its pools and peers."""

from ..config import ClusterConfig
from ..config.addons import Metallb
from ..config.taints import CONTROL_PLANE_TAINT
from ..objects import Manifest, upstream
from ..objects.edits import find, pod_of


def objects(config: ClusterConfig, addon: Metallb) -> list[Manifest]:
    found = upstream.objects(config, addon)
    if any(CONTROL_PLANE_TAINT not in config.taints_of(name) for name in config.control_planes):
        # kubeadm labels each control plane so that no speaker there would announce an address.
        pod_of(find(found, "DaemonSet", "speaker"))["containers"][0]["args"].append("--ignore-exclude-lb")
    for name, pool in sorted(addon.pools.items()):
        found.append(_object("IPAddressPool", name, {"addresses": pool.addresses, "autoAssign": pool.auto_assign}))
        found.append(_object(f"{pool.protocol.upper()}Advertisement", name, {"ipAddressPools": [name]}))
    for name, peer in sorted(addon.peers.items()):
        spec = {"peerAddress": peer.address, "peerASN": peer.asn, "myASN": peer.local_asn}
        found.append(_object("BGPPeer", name, spec, "v1beta2"))
    return found


def _object(kind: str, name: str, spec: Manifest, version: str = "v1beta1") -> Manifest:
    metadata = {"name": name, "namespace": "metallb-system"}
    return {"apiVersion": f"metallb.io/{version}", "kind": kind, "metadata": metadata, "spec": spec}
