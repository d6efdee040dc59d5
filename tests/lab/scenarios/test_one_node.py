"""A cluster of one host, with the settings that the other scenarios do not use. The tests build on each other."""

import base64
import subprocess

import pytest

from tests.lab.process import wait_for
from tests.lab.tools.debian import parts_root
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

pytestmark = pytest.mark.slow
# The lab keeps a host from the machine's swap, so this host gets a swap of its own to be told about.
PRETEND_TO_SWAP = """
    echo '/dev/zram0 partition 1024 0 100' >>/proc/swaps
    printf '#!/bin/sh\\nheader=$(head -n 1 /proc/swaps); echo "$header" >/proc/swaps' >/usr/local/sbin/swapoff
    chmod +x /usr/local/sbin/swapoff
"""
INOTIFY = "/proc/sys/fs/inotify/max_user_instances"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1", kubernetesVersion=f"v{KUBERNETES_VERSIONS[-1]}", protect=True)
    cluster.on("cp1", f"{PRETEND_TO_SWAP}\nrm /usr/sbin/{{ip,ip6}}tables* /usr/sbin/nft")
    cluster.on("cp1", f"echo 128 >{INOTIFY}")
    values = {key: value for key, value in cluster.values.items() if key != "firstControlPlane"}
    del values["ssh"]["privateKeyFile"], values["kubeProxy"]["mode"]
    cluster.write(values)
    socket = cluster.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            cluster.environment["SSH_AUTH_SOCK"] = str(socket)
            wait_for("the agent", socket.exists)
            subprocess.run(["ssh-add", "-q", cluster.lab.private_key], env=cluster.environment, check=True)
            cluster.up()
            yield cluster
        finally:
            agent.kill()


def test_it_runs_pods_on_its_control_plane(cluster):
    cluster.assert_works()
    assert cluster.outputs()["kubernetesVersion"] == KUBERNETES_VERSIONS[-1]
    assert "mode: iptables" in cluster.kubectl("get", "-n", "kube-system", "configmap/kube-proxy", "-oyaml")
    cluster.serve("web", "cp1")
    cluster.run_pod("client")
    cluster.assert_reaches("client", "web")


def test_the_missing_firewall_tools_were_named(cluster):
    assert "nodes.cp1: has neither iptables nor nft" in cluster.transcript


def test_the_inotify_limit_is_raised_and_never_lowered(cluster):
    assert cluster.on("cp1", f"cat {INOTIFY}; echo 20000 >{INOTIFY}") == "8192\n"
    cluster.edit(hosts={"sysctls": {"net.ipv4.tcp_keepalive_time": 600}})
    cluster.up()
    assert cluster.on("cp1", f"systemctl restart kubelet; cat {INOTIFY}") == "20000\n"


def test_networkd_keeps_routing_rules_that_are_not_its_own(cluster):
    script = r"""
        printf '[Match]\nName=own0\n[Network]\nAddress=198.51.100.1/24\n' >/etc/systemd/network/own.network
        ip link add own0 type veth peer own1; ip link set own1 up
        configured() { /lib/systemd/systemd-networkd-wait-online --interface own0 --timeout 30; }
        systemctl start systemd-networkd; configured
        ip rule add from 203.0.113.0/24 table 77
        networkctl reconfigure own0; sleep 2
        ip rule show table 77
        systemctl stop systemd-networkd{.socket,}; ip link delete own0
    """
    assert "lookup 77" in cluster.on("cp1", script)


def test_swap_is_switched_off_whenever_the_kubelet_starts(cluster):
    assert "zram" not in cluster.on("cp1", "cat /proc/swaps")
    assert "zram" not in cluster.on("cp1", f"{PRETEND_TO_SWAP}\nsystemctl restart kubelet; cat /proc/swaps")


def test_a_secret_cannot_be_read_in_etcd_before_or_after_a_rotation(cluster):
    cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    before = cluster.in_etcd("db")
    cluster.edit(security={"encryptionKey": 1})
    assert "To encrypt every Secret with a new key" in cluster.up().output
    after = cluster.in_etcd("db")
    assert all(each.startswith(b"k8s:enc:secretbox:") and b"correct-horse" not in each for each in (before, after))
    assert before.split(b":")[4].decode() not in cluster.on("cp1", "cat /etc/kubernetes/slipway/encryption.yaml")
    assert base64.b64decode(cluster.get("secret/db")["data"]["password"]) == b"correct-horse"


def test_scripts_that_were_deleted_are_named_and_reconcile_brings_them_back(cluster):
    cluster.on("cp1", "rm -r /opt/slipway/scripts")
    cluster.edit_node("cp1", labels={"rack": "a"})
    assert "is gone. Increment reconcile" in cluster.up(ok=False).output
    cluster.assert_reconcile_restarts_nothing()
    assert cluster.get("node/cp1")["metadata"]["labels"]["rack"] == "a"


def test_protect_stops_destroy_before_anything_is_removed(cluster):
    before, refused = cluster.connections(), cluster.destroy(ok=False)
    assert "protect" in refused.output
    # Nor the steps that are kept from the rotation.
    assert refused.changes.keys() <= {"protection"}
    assert cluster.connections() == before
    cluster.up("--expect-no-changes")


def test_destroy_needs_neither_the_api_nor_firewall_tools_on_the_host(cluster):
    def rules():
        netns = f"--net={cluster.lab.host('cp1').netns.path}"
        save = ["chroot", parts_root(), "/usr/sbin/xtables-nft-multi", "iptables-save"]
        return subprocess.check_output(["nsenter", netns, *save], text=True).lower()

    cluster.edit(protect=False)
    cluster.up()
    cluster.on("cp1", "systemctl stop kubelet; pkill -KILL kube-apiserver")
    assert "kube-services" in rules()
    cluster.destroy()
    assert "kube-" not in rules()
