"""Hosts with Debian's own kernel: cgroup v2, modules, swap, AppArmor and a clock. The tests build on each other."""

import ssl

import pytest
from cryptography import x509

from tests.lab.machines.host import address_of
from tests.lab.machines.virtual import BOOT_SECONDS
from tests.lab.process import wait_for
from tests.lab.scenarios import traffic
from tests.lab.tools.addon_images import images_of

pytestmark = pytest.mark.slow
VIRTUAL = {"is_virtual": True}
#: Without KVM, all on the machine takes some twenty times as long.
PATIENT = {"kubeadm": 900, "ready": 1200, "drain": 900, "connect": BOOT_SECONDS}
KUBECTL = "PATH=$PATH:/opt/slipway/bin; kubectl --kubeconfig /etc/kubernetes/admin.conf"
TRACES = {
    "ipvs": {"ipvs-entries", "ipvs-addresses", "ipvs-sets", "ipvs-rules", "shared-chains"},
    "iptables": {"iptables-rules", "shared-chains"},
    "nftables": {"nftables-rules"},
}


def swaps(cluster, name):
    return cluster.on(name, "tail -n +2 /proc/swaps").split()[:1]


def reported_boot(cluster, name):
    return cluster.get(f"node/{name}")["status"]["nodeInfo"]["bootID"]


def traces_of_modes(cluster):
    script = """
        PATH=$PATH:/opt/slipway/bin
        rules=$(iptables-save; ip6tables-save)
        sets=$(crictl exec "$(crictl ps -q --name kube-proxy)" ipset list -name)
        if grep -qE '^(TCP|UDP)' /proc/net/ip_vs; then echo ipvs-entries; fi
        if [[ -e /sys/class/net/kube-ipvs0 ]]; then echo ipvs-addresses; fi
        if [[ $sets == *KUBE-@(|6-)CLUSTER-IP* ]]; then echo ipvs-sets; fi
        if [[ $rules == *KUBE-IPVS-* ]]; then echo ipvs-rules; fi
        if [[ $rules == *KUBE-SVC-* ]]; then echo iptables-rules; fi
        if [[ $rules == *KUBE-@(SERVICES|MARK-MASQ)* ]]; then echo shared-chains; fi
        if [[ $(nft list tables) == *kube-proxy* ]]; then echo nftables-rules; fi
    """
    return set(cluster.on("cp1", script).split())


class TestAWorkerWithTheDefaultPodNetwork:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster, real_images):
        cluster = new_cluster("cp1", hosts={"w1": VIRTUAL}, mirror=real_images(images_of("calico")), timeouts=PATIENT)
        cluster.unset("network", "addons")
        # The lab's setting for AppArmor goes. A namespace host has no apparmor_parser, so its containerd uses none.
        del cluster.values["containerd"]["config"]["plugins"]["io.containerd.cri.v1.runtime"]["disable_apparmor"]
        cluster.edit_node("w1")
        cluster.blank = traffic.network_state(cluster, "w1")
        assert swaps(cluster, "w1") == ["/dev/vdb"]
        assert "br_netfilter" not in cluster.on("w1", "lsmod")
        cluster.up()
        return cluster

    def test_it_joins_and_carries_traffic(self, cluster):
        cluster.assert_works()
        cluster.kubectl("taint", "node", "cp1", "node-role.kubernetes.io/control-plane-")
        cluster.serve("web", "w1")
        cluster.run_pod("client", node="cp1")
        traffic.assert_client_reaches_web(cluster)
        assert swaps(cluster, "w1") == []

    def test_its_pods_are_in_cgroup_v2_and_confined_by_apparmor(self, cluster):
        assert "memory" in cluster.kubectl("exec", "web", "--", "cat", "/sys/fs/cgroup/cgroup.controllers")
        profile = cluster.kubectl("exec", "web", "--", "cat", "/proc/1/attr/current")
        assert profile == "cri-containerd.apparmor.d (enforce)\n"
        # On a line of its own, or a failure would print the state.
        preflight_saw_apparmor = "apparmor=true" in cluster.export()
        assert preflight_saw_apparmor

    def test_a_reboot_brings_the_modules_back_and_not_the_swap(self, cluster):
        """The key `reboot` would drain cp1 too, and an emulated host cannot start all of its pods in time."""
        before = reported_boot(cluster, "w1")
        cluster.on("w1", "systemd-run --on-active 1 systemctl reboot")
        wait_for("w1 to be back", lambda: reported_boot(cluster, "w1") != before, 2 * BOOT_SECONDS, 5)
        assert swaps(cluster, "w1") == []
        assert "br_netfilter" in cluster.on("w1", "lsmod")
        wait_for("web to answer again", lambda: traffic.fetch(cluster, "client", "web") == "web\n", PATIENT["ready"], 5)

    def test_its_removal_leaves_the_host_as_it_was(self, cluster):
        cluster.kubectl("delete", "pod/web")
        cluster.remove("w1")
        cluster.up()
        assert traffic.network_state(cluster, "w1") == cluster.blank
        assert cluster.on("w1", "ls /sys/fs/cgroup | grep kubepods || true; pgrep -l 'kube|containerd' || true") == ""


class TestAControlPlaneWithIpvs:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster):
        cluster = new_cluster("cp1", hosts={"cp1": VIRTUAL}, timeouts=PATIENT, kubeProxy={"mode": "ipvs"})
        # This host needs none of the lab's allowances.
        cluster.unset("preflight", "kubelet", "containerd")
        # An emulated API server is slow to renew leases, and to build the schema that the Kubernetes provider reads.
        alone = {"extraArgs": {"leader-elect": "false"}}
        cluster.edit(controllerManager=alone, scheduler=alone)
        cluster.environment["PULUMI_K8S_CLIENT_TIMEOUT"] = "300"
        cluster.blank = traffic.network_state(cluster, "cp1")
        cluster.up()
        return cluster

    def test_a_service_answers_through_ipvs(self, cluster):
        cluster.serve("web", "cp1")
        cluster.run_pod("client")
        traffic.assert_client_reaches_web(cluster)
        service = cluster.get("service/web")["spec"]["clusterIP"]
        in_hex = "".join(f"{int(octet):02X}" for octet in service.split("."))
        assert f"TCP  {in_hex}:0050" in cluster.on("cp1", "cat /proc/net/ip_vs")

    @pytest.mark.parametrize("mode", ["nftables", "ipvs", "iptables", "ipvs"])
    def test_a_change_of_the_mode_leaves_nothing_of_the_old_one(self, cluster, mode):
        assert traces_of_modes(cluster) == TRACES[cluster.values["kubeProxy"]["mode"]]
        cluster.edit(kubeProxy={"mode": mode})
        cluster.up()
        assert traces_of_modes(cluster) == TRACES[mode]
        traffic.assert_client_reaches_web(cluster)

    def test_the_timers_fire_by_themselves_when_the_clock_moves_on(self, cluster):
        def served_until():
            served = ssl.get_server_certificate((address_of("cp1"), 6443))
            return x509.load_pem_x509_certificate(served.encode()).not_valid_after_utc

        def backups():
            return cluster.on("cp1", "find /var/backups -name 'scheduled-*.tar.gz'").split()

        expiry, earlier = served_until(), backups()
        cluster.on("cp1", "date --set '+340 days'")
        wait_for("a new backup", lambda: set(backups()) - set(earlier), 600, 5)
        # The renewal is due at a random time in the 12 hours after boot. systemd draws it anew when the clock is set.
        draw = "date -s now >/dev/null; sleep 1; systemctl show --value -p LastTriggerUSec slipway-certificates.timer"
        wait_for("the renewal's timer to fire", lambda: cluster.on("cp1", draw).strip(), 900, 0)
        units = "systemctl show --value -p ActiveState slipway-backup.service slipway-certificates.service"
        wait_for("both jobs to end", lambda: "activating" not in cluster.on("cp1", units), 900, 5)
        assert cluster.on("cp1", units).split() == ["inactive", "inactive"]
        assert (served_until() - expiry).days == 340
        assert cluster.on("cp1", f"{KUBECTL} get --raw /readyz") == "ok"

    def test_destroy_leaves_no_ipvs_entry(self, cluster):
        cluster.destroy()
        assert "TCP" not in cluster.on("cp1", "cat /proc/net/ip_vs")
        assert traffic.network_state(cluster, "cp1") == cluster.blank
