"""The life of one cluster of three control planes and two workers. The tests run in order, and build on each other."""

import base64
import json
import re
import subprocess

import pytest
import yaml

from tests.lab.process import wait_for
from tests.lab.scenarios.cluster import is_ready
from tests.lab.scenarios.minted import minted
from tests.lab.tools.debian import parts_root

NODES = ("cp1", "cp2", "cp3", "w1", "w2")
#: The firewall, routes, links, mounts and files of a host, without what varies by itself.
SNAPSHOT = r"""
    { iptables-save; ip6tables-save; } | grep -E '^(-A|:[A-Z-]+ (-|DROP))' | sed 's/ \[.*//' || true
    nft list tables | grep -vE ' (filter|nat|mangle|raw)$' || true
    ip route; ip rule; ls /sys/class/net; ls /run/netns 2>/dev/null || true
    cut -d ' ' -f 5 /proc/self/mountinfo | grep -vE '^/run/(user|netns|credentials)'
    find /etc /opt /usr/local /usr/libexec /var/lib /var/log -not -path '/var/l[io][bg]/systemd*' \
        -not -path '/var/log/journal*' -not -path '/var/lib/sudo*' -not -name 'timers.target.wants' | sort
    ps -eo comm | grep -E 'kube|containerd|haproxy|etcd|pause' || true
"""


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES)
    cluster.on("w1", """
        iptables -N MINE; iptables -A MINE -p tcp --dport 9 -j DROP; iptables -A INPUT -j MINE
        iptables -t nat -A POSTROUTING -s 198.18.0.0/24 -j MASQUERADE; nft add table inet mine
        echo 'timeout: 7' >/etc/crictl.yaml; mkdir -p /opt/cni/bin; echo mine | tee /opt/cni/bin/{bridge,mine}
    """)  # fmt: skip
    cluster.blank = {name: cluster.on(name, SNAPSHOT) for name in NODES}
    cluster.edit_node("w2", labels={"disk": "ssd", "node-role.kubernetes.io/edge": ""}, taints=["a=b:PreferNoSchedule"])
    cluster.first_up = cluster.up()
    cluster.pods_when_up_ended = cluster.get("pods", "-n", "kube-system")
    cluster.nodes_when_up_ended = cluster.ready_nodes()
    return cluster


def test_five_nodes_are_ready_with_three_etcd_voters(cluster):
    assert cluster.nodes_when_up_ended == set(NODES)
    assert cluster.etcd_voters() == {"cp1", "cp2", "cp3"}
    dns = [pod for pod in cluster.pods_when_up_ended if pod["metadata"]["name"].startswith("coredns") and is_ready(pod)]
    assert len({pod["spec"]["nodeName"] for pod in dns}) == 2


def test_a_pod_reaches_a_service_on_another_node_by_name(cluster):
    cluster.serve("web", "w2")
    cluster.run_pod("client", node="w1")
    cluster.assert_reaches("client", "web")
    cluster.assert_reaches("web", "web")


def test_outputs_and_progress(cluster):
    outputs = cluster.outputs()
    assert outputs.keys() == {"kubeconfig", "apiEndpoint", "kubernetesVersion", "nodes"}
    assert outputs["apiEndpoint"] == "https://10.213.0.11:6443"
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.get("nodes")} == {
        f"v{outputs['kubernetesVersion']}"
    }
    assert outputs["nodes"]["w1"] == {"role": "worker", "address": "10.213.0.101", "ip": "10.213.0.101"}
    for name in NODES:
        assert f"{name}: pulling images" in cluster.first_up.output
        assert f"{name}: running kubeadm" in cluster.first_up.output


def test_the_hosts_are_set_up_as_promised(cluster):
    assert cluster.on("w1", "command -v python python3 || true") == ""
    config = cluster.on("w1", "/opt/slipway/bin/containerd config dump")
    [pause] = re.findall(
        r"\S+/pause:\S+",
        cluster.on("w1", f"kubeadm config images list --kubernetes-version {cluster.values['kubernetesVersion']}"),
    )
    assert f"sandbox = '{pause}'" in config
    assert "SystemdCgroup = true" in config
    assert (
        cluster.on("w1", "cd /etc/systemd/system; systemd-analyze verify slipway-* {kubelet,containerd}.service 2>&1")
        == ""
    )
    assert "haproxy" not in cluster.on("w1", "crictl images"), "the kubelet could collect the balancer's image"
    daemon_set = cluster.get("daemonset/kube-router", "-n", "kube-system", "--show-managed-fields")["metadata"]
    assert ("slipway", "Apply") in {(each["manager"], each["operation"]) for each in daemon_set["managedFields"]}


def test_a_second_up_changes_nothing_and_opens_no_connection_in_any_order(cluster):
    before = cluster.connections()
    assert all(before.values())

    def dependencies_of_workers():
        saved = json.loads(cluster.command("stack", "export"))["deployment"]["resources"]
        return {each["urn"]: set(each.get("dependencies", [])) for each in saved if "::cluster/w" in each["urn"]}

    dependencies = dependencies_of_workers()
    cluster.up("--expect-no-changes")
    assert dependencies_of_workers() == dependencies, "Pulumi writes the whole state for each one that changes"
    cluster.edit(nodes=dict(reversed(cluster.values["nodes"].items())))
    cluster.preview("--expect-no-changes")
    cluster.up("--expect-no-changes")
    assert cluster.connections() == before


def test_no_secret_can_be_read(cluster):
    revealed = cluster.command("stack", "export", "--show-secrets")
    user = yaml.safe_load(cluster.outputs()["kubeconfig"])["users"][0]["user"]
    secrets = {
        "SSH key": cluster.lab.private_key.read_text().splitlines()[2],
        "client key": user["client-key-data"][100:160],
        "client certificate": user["client-certificate-data"][100:160],
    }
    assert all(secret in revealed for secret in secrets.values())
    secrets |= {key: getattr(minted(cluster), key) for key in ("token", "certificate_key")}
    [secrets["encryption key"]] = re.findall('secret: "(.+)"', cluster.on("cp3", "cat /etc/kubernetes/slipway/enc*"))
    secrets["decoded client key"] = base64.b64decode(user["client-key-data"]).decode().splitlines()[2]
    places = {
        "output": cluster.transcript,
        "events": json.dumps(cluster.first_up.events),
        "export": cluster.command("stack", "export"),
        "outputs": cluster.command("stack", "output"),
        "backend": "".join(f.read_text() for f in (cluster.folder / "state").rglob("*.json*")),
        **{
            name: cluster.on(name, "cat /var/log/slipway/* /var/lib/slipway/{member,attempt}; journalctl")
            for name in NODES
        },
    }
    assert [(kind, place) for kind, secret in secrets.items() for place, text in places.items() if secret in text] == []
    assert not re.search(r"PRIVATE KEY|\b[a-z0-9]{6}\.[a-z0-9]{16}\b", places["output"] + places["export"])
    assert cluster.get("secrets", "-n", "kube-system") == [], "a join's token or certificates are still there"
    assert cluster.on("cp1", "stat -c %a /var/log/slipway /var/log/slipway/init.log").split() == ["700", "600"]


def test_labels_and_taints_follow_the_stack_and_leave_others_alone(cluster):
    def marks():
        node = cluster.get("node/w2")
        labels = {
            key: value
            for key, value in node["metadata"]["labels"].items()
            if not re.match("(beta.)?kubernetes.io", key)
        }
        return labels, sorted((taint["key"], taint.get("value")) for taint in node["spec"]["taints"])

    assert marks() == ({"disk": "ssd", "node-role.kubernetes.io/edge": ""}, [("a", "b")])
    cluster.kubectl("label", "node/w2", "theirs=1")
    cluster.kubectl("taint", "node", "w2", "theirs:PreferNoSchedule")
    cluster.edit_node("w2", labels={"disk": "1e3"}, taints=["c:PreferNoSchedule"])
    assert cluster.preview().changes.keys() == cluster.up().changes.keys() == {"attempts", "members"}
    assert marks() == ({"disk": "1e3", "theirs": "1"}, [("c", None), ("theirs", None)])


def test_a_change_that_cannot_be_made_is_refused_in_preview(cluster):
    values, before = cluster.values, cluster.connections()
    nodes = {name.replace("w1", "renamed"): node for name, node in values["nodes"].items()}
    cluster.edit(nodes=nodes, network=values["network"] | {"podSubnet": "10.32.0.0/16"})
    runs = cluster.preview(ok=False), cluster.up(ok=False)
    cluster.write(values)
    for run in runs:
        assert [line.split(": ")[0] for line in run.problems] == ["slipway:network.podSubnet", "slipway:nodes.renamed"]
        assert run.changes == {}
    assert cluster.connections() == before


@pytest.mark.slow
def test_a_new_login_and_reconcile_restart_nothing(cluster):
    before = cluster.processes()
    cluster.on("w1", "echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables")
    cluster.edit(ssh=cluster.values["ssh"] | {"user": "root"}, reconcile=1)
    planned = cluster.preview().changes
    assert cluster.up().changes == planned
    assert not [step for step in planned if step.endswith(("/kubeadm", "/drain"))]
    assert cluster.restarted_since(before) == {}
    assert cluster.on("w1", "cat /proc/sys/net/bridge/bridge-nf-call-iptables") == "1\n"


@pytest.mark.slow
def test_the_cluster_outlives_its_first_control_plane(cluster):
    others = set(NODES) - {"cp1"}
    cluster.lab.host("cp1").stop()

    def cp1_is_missed():
        listed = cluster.kubectl("get", "nodes", "-ojson", "--request-timeout=5s", via="cp2", check=False)
        ready = {node["metadata"]["name"] for node in json.loads(listed or '{"items": []}')["items"] if is_ready(node)}
        assert not ready or others <= ready
        return ready == others

    # By then, a kubelet that depended on cp1 would be missed too.
    wait_for("cp1 to be NotReady", cp1_is_missed, 180, 2)
    cluster.preview("--expect-no-changes")
    assert cluster.ready_nodes(via="cp2") == others
    cluster.run_pod("while-down", via="cp2")
    cluster.assert_reaches("while-down", "web", via="cp2")

    cluster.lab.start("cp1")
    wait_for("cp1 to be Ready", lambda: cluster.ready_nodes(via="cp2") == set(NODES), 180, 2)
    wait_for("cp1 to serve", lambda: cluster.kubectl("get", "--raw=/readyz", check=False) == "ok", 120, 2)
    assert cluster.etcd_voters() == {"cp1", "cp2", "cp3"}


def test_destroy_stops_at_a_busy_volume_and_deletes_nothing_through_it(cluster):
    volume = "'/var/lib/kubelet/pods/x/volumes/my disk'"
    cluster.on("w2", f"""
        mkdir -p /srv/data {volume}; echo precious >/srv/data/file; mount --bind /srv/data {volume}
        systemd-run --unit busy --working-directory {volume} sleep infinity
    """)  # fmt: skip
    # Not in /var/log/pods: once a minute, the kubelet itself empties each folder there that belongs to no pod.
    cluster.on("cp1", """
        mkdir -p /etc/kubernetes/tmp /srv/logs /var/log/containers/mine; mount --bind /srv/logs /var/log/containers/mine
        echo precious | tee /var/lib/etcd/snapshot.db /etc/kubernetes/tmp/backup /srv/logs/file
    """)  # fmt: skip
    # containerd at times forgets a shim, and no pod's removal ends that. The next test looks for it.
    cluster.on("cp2", """
        mkdir /run/forgotten; cd /run/forgotten; echo {} >config.json; mkfifo log
        /opt/slipway/bin/containerd-shim-runc-v2 -namespace k8s.io -id forgotten \\
            -address /run/containerd/containerd.sock start </dev/null
        pgrep -f -- '-id [f]orgotten -address'
    """)  # fmt: skip
    output = cluster.destroy(ok=False).output
    assert "w2: teardown failed: /var/lib/kubelet/pods/x/volumes/my disk is still mounted" in output
    cluster.on("w2", "systemctl stop busy")
    cluster.destroy()
    assert cluster.on("w2", "cat /srv/data/file") == "precious\n"
    assert (
        cluster.on("cp1", "cat /var/lib/etcd/snapshot.db /etc/kubernetes/tmp/backup /srv/logs/file") == "precious\n" * 3
    )


def test_destroy_leaves_each_host_as_it_was_found(cluster):
    left = {
        name: set(cluster.on(name, SNAPSHOT).splitlines()) ^ set(cluster.blank[name].splitlines()) for name in NODES
    }
    audit_log = {"/var/log/kubernetes", "/var/log/kubernetes/audit", "/var/log/kubernetes/audit/audit.log"}
    for name in ("cp1", "cp2", "cp3"):
        saved = cluster.on(name, f"tar -tzf /var/backups/slipway/reset-{name}-*.tar.gz").split()
        assert {"etcd.db", "pki/ca.key", "encryption.yaml"} < set(saved)
    assert left.pop("cp1") == {
        *("/etc/kubernetes", "/etc/kubernetes/tmp", "/etc/kubernetes/tmp/backup"),
        *("/var/lib/etcd", "/var/lib/etcd/snapshot.db"),
        *("/var/log/containers", "/var/log/containers/mine", "/var/log/containers/mine/file"),
        *audit_log,
    }
    assert left == {"cp2": audit_log, "cp3": audit_log, "w1": set(), "w2": set()}
    assert cluster.on("w1", "cat /etc/crictl.yaml /opt/cni/bin/{bridge,mine}") == "timeout: 7\nmine\nmine\n"
    # The hosts have no ipset, so this machine looks.
    netns = f"--net={cluster.lab.host('w1').netns.path}"
    assert (
        subprocess.check_output(["nsenter", netns, "chroot", parts_root(), "/usr/sbin/ipset", "list", "-name"]) == b""
    )


@pytest.mark.slow
def test_the_same_hosts_make_a_cluster_again_without_a_reboot(cluster):
    cluster.up()
    cluster.assert_works()
    cluster.serve("web", "w1")
    cluster.run_pod("client", node="w2")
    cluster.assert_reaches("client", "web")
