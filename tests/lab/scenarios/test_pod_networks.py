"""Pod networks without their images: the server accepts them, and teardown knows their traces."""

import pytest

from tests.lab.tools.manifests import newest_mirrored

pytestmark = pytest.mark.slow
NETWORKS = {
    "calico": (
        "calico-node",
        {"mtu": 1400},
        """ip link add vxlan.calico type vxlan id 4096 dstport 4789; ip route add blackhole 10.244.7.0/26 proto 80
        iptables -N cali-INPUT; iptables -A INPUT -m comment --comment cali:abc -j cali-INPUT
        iptables -A FORWARD -m comment --comment cali:def -j ACCEPT; mkdir -p /var/lib/calico""",
    ),
    "cilium": (
        "cilium",
        {"kubeProxyReplacement": True, "gatewayApi": True},
        """ip link add cilium_host type veth peer name cilium_net; ip rule add fwmark 0x200/0xf00 lookup 2004 priority 9
        iptables -t nat -N CILIUM_POST_nat; iptables -t nat -A POSTROUTING -j CILIUM_POST_nat""",
    ),
    "flannel": (
        "kube-flannel-ds",
        {},
        """ip link add flannel.1 type vxlan id 1 dstport 8472; ip link add cni0 type bridge
        iptables -N FLANNEL-FWD; iptables -A FORWARD -j FLANNEL-FWD""",
    ),
}
NETWORK_STATE = "ip route; ip rule; ls /sys/class/net /var/lib; iptables-save | grep -E '^-A|^:[^ ]+ -' || true"


@pytest.mark.parametrize("cni", NETWORKS)
def test_the_server_accepts_the_pod_network(new_cluster, official, cni):
    daemon_set, settings, traces = NETWORKS[cni]
    cluster = new_cluster("cp1")
    cluster.save_state_only_at_the_end()
    blank = cluster.on("cp1", f"sudo true; {NETWORK_STATE}")
    addons = {cni: newest_mirrored(cni) | settings | {"wait": False}} | ({"gatewayApi": {}} if cni == "cilium" else {})
    cluster.edit(network={"cni": cni}, mirror=cluster.values["mirror"] | official, addons=addons)
    # Preflight refuses an older Cilium on the newest kernels, where it cannot start. Here it never starts.
    cluster.edit(preflight={"skip": [*cluster.values["preflight"]["skip"], "Kernel"]})
    cluster.up()
    cluster.up("--expect-no-changes")
    running = {each["metadata"]["name"] for each in cluster.get("daemonsets", "-A")}
    assert daemon_set in running
    assert ("kube-proxy" in running) == (cni != "cilium")

    if cni == "flannel":
        cluster.edit(addons={}, timeouts={"ready": 5})
        output = cluster.up(ok=False).output
        assert "cp1: ready failed: gave up after 5 s of waiting for cp1 to be Ready" in output
        assert "kube-flannel-ds" in output and "cni plugin not initialized" in output
        cluster.edit(network={"cni": "calico"})
        [line] = cluster.preview(ok=False).problems
        assert line.startswith("slipway:network.cni: was flannel and is now calico.")
        cluster.edit(network={"cni": cni})

    cluster.on("cp1", traces)
    cluster.destroy()
    assert cluster.on("cp1", NETWORK_STATE) == blank
