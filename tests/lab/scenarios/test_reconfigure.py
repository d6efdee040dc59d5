"""Changes of settings, binaries and drift, on three control planes and two workers. The tests build on each other."""

import json
import subprocess

import pytest

from tests.lab.process import wait_for
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in, stays_available
from tests.lab.tools.files import artifact_settings, other_runtime_mirror

pytestmark = pytest.mark.slow
CONTROL_PLANES, WORKERS = ("cp1", "cp2", "cp3"), ("w1", "w2")
NODES = (*CONTROL_PLANES, *WORKERS)
#: They end by themselves if their API server is away for long.
FOLLOWERS = {"kube-controller-manager", "kube-scheduler"}
AWKWARD = "a b'\"$(PATH)$$`id`é"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster(*NODES)
    cluster.up()
    move_in(cluster)
    return cluster


def command_line(cluster, name, program):
    return cluster.on(name, f"cat /proc/$(pgrep -of '^(/usr/local/bin/)?{program}')/cmdline").split("\0")


def live_kubelet(cluster, name):
    return json.loads(cluster.kubectl("get", "--raw", f"/api/v1/nodes/{name}/proxy/configz"))["kubeletconfig"]


def with_config(cluster, key, **fields):
    return {key: cluster.values[key] | {"config": cluster.values[key]["config"] | fields}}


def test_every_kind_of_setting_rolls_while_the_cluster_serves(cluster):
    audit = {"logs": {"hostPath": "/var/log/audit", "readOnly": False, "pathType": "DirectoryOrCreate"}}
    cluster.edit(
        apiServer={
            "extraArgs": {"event-ttl": "2h", "audit-log-path": f"/var/log/audit/{AWKWARD}"},
            "extraVolumes": audit,
        },
        controllerManager={"extraArgs": {"terminated-pod-gc-threshold": 50}},
        scheduler={"extraEnv": {"GOGC": "90"}, "extraArgs": {"profiling": False}},
        etcd={"extraArgs": {"quota-backend-bytes": 3000000000}},
        apiEndpoint={"extraSans": ["api.example.org", "*.apps.example.org", "2001:db8::1"]},
        **with_config(cluster, "kubelet", maxPods=60),
        **with_config(cluster, "kubeProxy", metricsBindAddress="0.0.0.0:10249"),
        **with_config(cluster, "containerd", debug={"level": "warn"}),
    )
    cluster.edit_node("w2", kubelet={"config": {"maxPods": 30}})
    pods, planned = cluster.get("pods", "-n", "shop"), cluster.preview().changes
    assert not [name for name in planned if name.endswith("/drain")]
    with stays_available(cluster, "Reconfiguration"):
        done = cluster.up().changes
    assert done == planned
    assert [name for name in done if name.endswith("/roll")] == [f"{name}/roll" for name in NODES]

    for name in CONTROL_PLANES:
        assert f"--audit-log-path=/var/log/audit/{AWKWARD}" in command_line(cluster, name, "kube-apiserver")
        assert "--terminated-pod-gc-threshold=50" in command_line(cluster, name, "kube-controller-manager")
        assert "--profiling=false" in command_line(cluster, name, "kube-scheduler")
        assert "--quota-backend-bytes=3000000000" in command_line(cluster, name, "etcd")
        cluster.kubectl("get", "--raw=/readyz", "--tls-server-name=api.example.org", via=name)
    assert {name: live_kubelet(cluster, name)["maxPods"] for name in NODES} == dict.fromkeys(NODES, 60) | {"w2": 30}
    assert "level = 'warn'" in cluster.on("w1", "/opt/slipway/bin/containerd config dump")
    wait_for("kube-proxy to follow", lambda: cluster.on("cp1", "curl -s 10.213.0.102:10249/proxyMode || true"), 90, 2)
    assert "event-ttl" in cluster.kubectl("get", "-n", "kube-system", "configmap/kubeadm-config", "-oyaml")
    assert {each["metadata"]["uid"] for each in pods} <= {
        e["metadata"]["uid"] for e in cluster.get("pods", "-n", "shop")
    }
    cluster.assert_works()


def test_a_change_costs_only_what_it_changes(cluster):
    before, connections = cluster.processes(), cluster.connections()
    cluster.edit_node("w2")
    cluster.edit(apiEndpoint={})
    cluster.up()
    assert "w1" not in cluster.connected_since(connections)
    assert cluster.restarted_since(before) == {"w2": {"kubelet"}}
    assert live_kubelet(cluster, "w2")["maxPods"] == 60
    gone = ("get", "--raw=/readyz", "--tls-server-name=api.example.org")
    wait_for("the name to go", lambda: not cluster.kubectl(*gone, via="cp3", check=False), 70, 1)


@pytest.mark.parametrize(
    ("key", "broken", "says"),
    [
        ("apiServer", {"extraArgs": {"no-such-flag": "1"}}, "unknown flag: --no-such-flag"),
        ("kubelet", {"config": {"maxPods": -1}}, "kubelet did not come up with the new settings"),
        ("kubeProxy", {"config": {"oomScoreAdj": 5000}}, "kube-proxy did not come up with the new settings"),
    ],
)
def test_a_setting_that_breaks_the_first_control_plane_is_rolled_back_and_stops_the_run(cluster, key, broken, says):
    good, before = cluster.values, cluster.processes()
    cluster.edit(**{key: good[key] | broken})
    output = cluster.up(ok=False).output
    assert says in output and "are back" in output.replace("is back", "are back")
    assert cluster.restarted_since(before).keys() == {"cp1"}
    cluster.kubectl("get", "--raw=/readyz")
    cluster.write(good)
    before = cluster.processes()
    cluster.up()
    assert {program for each in cluster.restarted_since(before).values() for program in each} <= FOLLOWERS
    cluster.slipway("status")


def test_a_new_ssh_key_restarts_nothing(cluster, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", tmp_path / "key"], check=True)
    for name in NODES:
        cluster.on(name, f"echo '{(tmp_path / 'key.pub').read_text()}' >>/etc/ssh/authorized_keys")
    before = cluster.processes()
    cluster.edit(ssh=cluster.values["ssh"] | {"privateKeyFile": str(tmp_path / "key")})
    assert not [name for name in cluster.up().changes if name.endswith(("/roll", "/drain"))]
    assert cluster.restarted_since(before) == {}


def test_status_finds_drift_and_changes_nothing_and_reconcile_repairs_it(cluster):
    table = cluster.slipway("status").stdout.splitlines()
    assert [line.split()[:4] for line in table[4:]] == [[name, "worker", "1.33.4", "Ready"] for name in WORKERS]
    cluster.on("cp2", "sed -i 's/--profiling=false/--profiling=true/' /etc/kubernetes/manifests/kube-scheduler.yaml")
    cluster.on("cp3", "systemctl stop slipway-backup.timer")
    cluster.on(
        "w1", "sed -i 's/^maxPods.*/maxPods: 11/' /var/lib/kubelet/config.yaml; echo 0 >/proc/sys/net/ipv4/ip_forward"
    )
    cluster.kubectl("taint", "node", "cp1", "node-role.kubernetes.io/control-plane-")
    cluster.edit_node("w2", kubelet={"config": {"maxPods": 40}})

    files = "find /etc /opt /var/l*/slipway -type f -printf '%p %T@\\n' | sort"
    untouched, found = cluster.on("cp1", files), cluster.problems()
    assert cluster.on("cp1", files) == untouched
    for name, says in (
        ("cp1", "lacks these labels or taints: node-role.kubernetes.io/control-plane:NoSchedule"),
        ("cp2", "by hand: /etc/kubernetes/manifests/kube-scheduler.yaml"),
        ("cp3", "stopped: slipway-backup.timer"),
        ("w1", "switched off: net.ipv4.ip_forward"),
        ("w1", "by hand: /var/lib/kubelet/config.yaml"),
        ("w2", "differs from the stack file in nodes.w2.kubelet.config"),
    ):
        assert says in found[name]

    cluster.edit_node("w2")
    cluster.edit(reconcile=1)
    before = cluster.processes()
    cluster.up()
    assert cluster.restarted_since(before) == {"cp2": {"kube-scheduler"}, "w1": {"kubelet"}}
    assert "--profiling=false" in command_line(cluster, "cp2", "kube-scheduler")
    cluster.slipway("status")


def test_containerd_and_runc_roll_alone_and_a_budget_stops_the_update_until_it_is_loosened(cluster):
    def runtimes():
        return {n["metadata"]["name"]: n["status"]["nodeInfo"]["containerRuntimeVersion"] for n in cluster.get("nodes")}

    def keep(count):
        cluster.kubectl("patch", "-n", "shop", "pdb/keep-one", "-p", json.dumps({"spec": {"minAvailable": count}}))

    other, old = artifact_settings(other_runtime_mirror()), runtimes()
    cluster.edit(mirror=cluster.values["mirror"] | {"files": cluster.lab.hub.serve_files(other_runtime_mirror(), 8081)})
    cluster.edit(artifacts=cluster.values["artifacts"] | other, timeouts={"drain": 15})
    cluster.run_pod("stray", node="w2")
    assert "w2 has pods that nothing would start again: default/stray" in cluster.up(ok=False).output
    assert runtimes() == old

    cluster.edit(forceDrain=["w2"])
    cluster.kubectl("cordon", "cp2")
    keep(2)
    output = cluster.up(ok=False).output
    assert "pod shop/web-" in output and "the disruption budget keep-one needs 2 healthy pods" in output
    assert cluster.cordoned() == {"cp2"}

    keep(1)
    cluster.edit(timeouts={})
    assert not [name for name in cluster.up().changes if name.startswith("cp") and name.endswith("/roll")]
    assert cluster.cordoned() == {"cp2"}
    cluster.kubectl("uncordon", "cp2")
    wanted = dict.fromkeys(NODES, f"containerd://{other['containerd']['version']}")
    wait_for("the kubelets to tell", lambda: runtimes() == wanted, 30, 1)
    assert f"runc version {other['runc']['version']}" in cluster.on("w2", "/opt/slipway/bin/runc --version")
    assert cluster.on("w2", "ls /opt/slipway/artifacts | grep -c containerd") == "1\n"
    assert_nothing_is_lost(cluster)


def test_one_edit_reboots_every_node_once_and_workers_go_in_batches(cluster):
    def boots():
        return {name: cluster.on(name, "cat /proc/sys/kernel/random/boot_id") for name in NODES}

    before = boots()
    cluster.kubectl("delete", "-n", "shop", "pdb/keep-one")
    cluster.edit(reboot=1, maxUnavailable="100%")
    order = [name for name in cluster.up().changes if name.endswith(("/drain", "/uncordon"))]
    assert order[:6] == [f"{name}/{step}" for name in CONTROL_PLANES for step in ("drain", "uncordon")]
    assert set(order[6:8]) == {"w1/drain", "w2/drain"}
    assert not set(before.values()) & set(boots().values())
    assert_nothing_is_lost(cluster)
    cluster.assert_works()
    cluster.edit(reboot=0)
    cluster.preview("--expect-no-changes")
