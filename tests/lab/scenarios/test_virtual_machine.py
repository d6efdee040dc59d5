"""Hosts with Debian's own kernel: cgroup v2, modules, swap, AppArmor and a clock. The tests build on each other."""

import pytest

from tests.lab.machines.virtual import BOOT_SECONDS
from tests.lab.process import wait_for
from tests.lab.scenarios import traffic
from tests.lab.tools.addon_images import images_of

pytestmark = pytest.mark.slow
VIRTUAL = {"is_virtual": True}
#: Without KVM, all on the machine takes some twenty times as long.
PATIENT = {"kubeadm": 900, "ready": 1200, "drain": 900, "connect": BOOT_SECONDS}
KUBECTL = "PATH=$PATH:/opt/slipway/bin; kubectl --kubeconfig /etc/kubernetes/admin.conf"


def swaps(cluster, name):
    return cluster.on(name, "tail -n +2 /proc/swaps").split()[:1]


def reported_boot(cluster, name):
    return cluster.get(f"node/{name}")["status"]["nodeInfo"]["bootID"]


def traces_of_ipvs(cluster):
    script = "grep TCP /proc/net/ip_vs; ls /sys/class/net | grep kube-ipvs0; iptables-save | grep KUBE-SERVICES"
    return cluster.on("cp1", f"set +e; {script}; true")


class TestAWorkerWithTheDefaultPodNetwork:
    @pytest.fixture(scope="class")
    def cluster(self, new_cluster, real_images):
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
    def cluster(self, new_cluster):
        cluster = new_cluster("cp1", hosts={"cp1": VIRTUAL}, timeouts=PATIENT, kubeProxy={"mode": "ipvs"})
        # This host needs none of the lab's allowances.
        cluster.unset("preflight", "kubelet", "containerd")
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

    def test_the_change_to_nftables_leaves_no_entry_address_or_rule(self, cluster):
        assert all(word in traces_of_ipvs(cluster) for word in ("TCP", "kube-ipvs0", "KUBE-SERVICES"))
        cluster.edit(kubeProxy={"mode": "nftables"})
        cluster.up()
        assert traces_of_ipvs(cluster) == ""
        assert "kube-proxy" in cluster.on("cp1", "nft list tables")
        traffic.assert_client_reaches_web(cluster)

    def test_and_back_to_ipvs(self, cluster):
        cluster.edit(kubeProxy={"mode": "ipvs"})
        cluster.up()
        assert "TCP" in traces_of_ipvs(cluster) and "kube-proxy" not in cluster.on("cp1", "nft list tables")
        traffic.assert_client_reaches_web(cluster)

    def test_the_timers_fire_by_themselves_when_the_clock_moves_on(self, cluster):
        def served_until():
            connect = "openssl s_client -connect 127.0.0.1:6443 2>/dev/null </dev/null"
            date = cluster.on("cp1", f"{connect} | openssl x509 -noout -enddate 2>/dev/null || true")
            return int(cluster.on("cp1", f"date +%s -d '{date.partition('=')[2].strip() or '@0'}'"))

        def backups():
            return cluster.on("cp1", "find /var/backups -name 'scheduled-*.tar.gz'").split()

        expiry, earlier = served_until(), backups()
        cluster.on("cp1", "date --set '+340 days'")
        wait_for("a new backup", lambda: set(backups()) - set(earlier), 600, 5)
        wait_for("a renewed certificate", lambda: served_until() > expiry + 339 * 86400, 900, 5)
        units = "systemctl show --value -p ActiveState slipway-backup.service slipway-certificates.service"
        wait_for("both jobs to end", lambda: "activating" not in cluster.on("cp1", units), 900, 5)
        assert cluster.on("cp1", units).split() == ["inactive", "inactive"]
        assert cluster.on("cp1", f"{KUBECTL} get --raw /readyz") == "ok"

    def test_destroy_leaves_no_ipvs_entry(self, cluster):
        cluster.destroy()
        assert "TCP" not in cluster.on("cp1", "cat /proc/net/ip_vs")
        assert traffic.network_state(cluster, "cp1") == cluster.blank
