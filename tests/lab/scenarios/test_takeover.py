"""Taking over clusters that other tools built. The tests of a class build on each other."""

import base64
import json
import re

import pytest
import yaml

from components.config.layers import layered
from tests.lab.folders import CHECKOUT
from tests.lab.machines.host import address_of
from tests.lab.process import wait_for
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.other_tools.builder import KUBECTL, Builder
from tests.lab.scenarios.tenant import assert_nothing_is_lost, move_in, stays_available
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

slow = pytest.mark.slow
OLD, NEW = KUBERNETES_VERSIONS
#: The takeover restarts these.
RESTARTED = re.compile(r"etcd|kube-(apiserver|controller-manager|scheduler|proxy)|nginx-proxy|haproxy|probe")


def built_by_another_tool(new_cluster, *names, members=(), version=OLD):
    """Returns an empty stack, with which the tests can ask the cluster all the same."""
    cluster = new_cluster(*names)
    builder = Builder(cluster.lab, names, members, version)
    builder.build()
    (cluster.folder / "hosts.yaml").write_text(builder.inventory())
    cluster.kubeconfig.write_text(cluster.on("cp1", "cat /etc/kubernetes/admin.conf"))
    move_in(cluster)
    cluster.before = identity(cluster)
    return cluster


def import_live(cluster, *arguments):
    """Adds what only the lab needs: its own builds and their mirror."""
    imported = cluster.slipway("import", "--live", *(arguments or ["hosts.yaml"]))
    values = {key.removeprefix("slipway:"): each for key, each in yaml.safe_load(imported.stdout)["config"].items()}
    lab = {"artifacts": artifact_settings(), "preflight": lab_settings()["preflight"]}
    lab |= {"mirror": {"files": lab_settings()["mirror"]["files"]}, "ssh": {"knownHostsFile": "/dev/null"}}
    cluster.write(layered(values, lab))
    return imported.stderr


def identity(cluster):
    """What no takeover may change."""
    found = {"ca": cluster.on("cp1", "cat /etc/kubernetes/pki/{ca.crt,ca.key,sa.key}")}
    for node in cluster.get("nodes"):
        name = node["metadata"]["name"]
        running = json.loads(cluster.on(name, "crictl ps -o json"))["containers"]
        found[f"{name}: containers"] = {c["id"] for c in running if not RESTARTED.fullmatch(c["metadata"]["name"])}
        found[name] = node["metadata"]["uid"], node["status"]["addresses"], node["status"]["allocatable"]
    return found


def assert_each_node_reaches_the_apis_service(cluster):
    address = cluster.get("service/kubernetes")["spec"]["clusterIP"]
    # Each request goes to any one of the API servers.
    ask = f"for _ in {{1..10}}; do curl -ks -m 2 -o /dev/null https://{address} || echo refused; done"
    for name in cluster.ready_nodes():
        wait_for(f"{name} to reach the API's Service", lambda name=name: cluster.on(name, ask) == "", 30, 1)


def assert_is_taken_over(cluster):
    assert identity(cluster) == cluster.before
    assert_each_node_reaches_the_apis_service(cluster)
    assert_nothing_is_lost(cluster)
    assert cluster.kubectl("-n", "shop", "exec", "deployment/web", "--", "echo", "alive") == "alive\n"
    assert cluster.preview("--expect-no-changes").changes == {}
    for name in cluster.online:
        assert "start etcd" not in cluster.on(name, "systemctl list-units --all --full")
    cluster.assert_works()


def commit(cluster):
    before = cluster.processes()
    cluster.unset("adopt")
    cluster.up()
    assert cluster.restarted_since(before) == {}


def assert_the_new_node_serves(cluster, name):
    cluster.serve("new", name)
    cluster.run_pod("client", node="cp1")
    cluster.assert_reaches("client", "new")
    cluster.kubectl("delete", "pod/new", "pod/client", "service/new")


def assert_destroy_leaves_no_key(cluster):
    cluster.edit(protect=False)
    cluster.up()
    cluster.destroy()
    # kubeadm's upgrade keeps a copy of the kubelet's config in tmp, which no reset removes.
    places = "/etc/kubernetes /etc/ssl/etcd /var/lib/{etcd,slipway} /usr/local/bin"
    script = f"find {places} ! -type d ! -path '/etc/kubernetes/tmp/*/config.yaml' 2>/dev/null || true"
    for name in cluster.online:
        assert cluster.on(name, f"{script}; pgrep -l 'kube|etcd|containerd|haproxy' || true") == ""


class TestKubespray:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster):
        return built_by_another_tool(new_cluster, "cp1", "w1", members=("cp1",))

    def test_the_import_changes_nothing_and_prints_no_key(self, cluster):
        def files():
            return [cluster.on(name, "find /etc /opt /usr/local -type f -printf '%p %T@\n'") for name in ("cp1", "w1")]

        before, report = files(), import_live(cluster)
        assert files() == before and "Will differ:" in report and "Refused" not in report
        assert "YW4gZXhh" not in report + json.dumps(cluster.values)
        assert cluster.values["network"]["dnsAddress"] == "10.233.0.3" and cluster.values["adopt"]
        cluster.slipway("status")

    def test_a_stack_file_that_differs_is_refused_before_any_change(self, cluster):
        found = cluster.values
        cluster.write(layered(found, {"kubelet": {"config": {"maxPods": 50}}, "security": {"audit": True}}))
        output = cluster.up(ok=False).output
        assert "kubelet.config.maxPods: on cp1, w1 is 50" in output and "security.audit: is true" in output
        assert cluster.on("w1", "ls /var/lib | grep slipway || true") == ""
        cluster.write(found)

    def test_it_is_taken_over_with_no_container_restarted(self, cluster):
        assert "No node is drained" in cluster.preview().output
        cluster.up()
        assert_is_taken_over(cluster)
        assert "YW4gZXhh" not in cluster.transcript + cluster.export()
        cluster.edit(kubernetesVersion=NEW)
        assert "the takeover is not committed" in cluster.preview(ok=False).output
        cluster.edit(kubernetesVersion=OLD)

    def test_then_a_worker_joins_and_the_cluster_is_upgraded(self, cluster):
        commit(cluster)
        cluster.add("w2")
        cluster.up()
        assert_the_new_node_serves(cluster, "w2")
        cluster.edit(kubernetesVersion=NEW)
        cluster.up()
        assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.get("nodes")} == {f"v{NEW}"}
        assert "300Mi" in cluster.kubectl("get", "-n", "kube-system", "deployment/coredns", "-oyaml")
        assert_nothing_is_lost(cluster)
        cluster.slipway("status")

    @slow
    def test_coredns_and_the_pod_network_are_handed_over(self, cluster):
        cluster.run_pod("old-client", node="w1")
        del cluster.values["network"]["coreDns"]
        cluster.edit()
        assert "To replace CoreDNS" in cluster.up().output
        assert "170Mi" in cluster.kubectl("get", "-n", "kube-system", "deployment/coredns", "-oyaml")
        cluster.serve("new", "w2")
        cluster.assert_reaches("old-client", "new")

        cluster.edit_addons(kubeRouter=lab_settings()["addons"]["kubeRouter"])
        assert "To manage addons.kubeRouter from now on. Restarts" in cluster.preview().output
        remedy = re.search(r"run: kubectl (.*), and then pulumi up", cluster.up(ok=False).output)
        cluster.kubectl(*remedy[1].split())
        cluster.up()
        cluster.assert_reaches("old-client", "new")
        cluster.kubectl("delete", "pod/new", "pod/old-client", "service/new")
        cluster.assert_works()

    @slow
    def test_a_control_plane_joins_and_the_keys_are_rotated(self, cluster):
        cluster.add("cp2")
        cluster.up()
        cluster.edit(security=cluster.values["security"] | {"encryptionKey": 1})
        cluster.up()
        cluster.edit(certificates={"authority": 2, "trustFrom": 2})
        cluster.up()
        assert_nothing_is_lost(cluster)
        cluster.assert_works()

    def test_destroy_removes_what_the_old_tool_made_too(self, cluster):
        assert_destroy_leaves_no_key(cluster)


@slow
class TestEtcdOnEveryKindOfHost:
    """etcd is 3.5, where kubeadm's own is 3.6."""

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, new_cluster):
        cluster = built_by_another_tool(new_cluster, "cp1", "cp2", "w1", "e1", members=("cp2", "w1", "e1"), version=NEW)
        import_live(cluster)
        return cluster

    def test_a_kill_in_each_step_and_a_destroy_half_way(self, cluster):
        cluster.crash_in("cp2", "adopt-check", "saving")
        cluster.crash_in("cp1", "adopt-backup")
        cluster.crash_in("cp2", "adopt-node", "restarting containerd")
        cluster.crash_in("w1", "adopt-node", "moving port")
        cluster.crash_in("w1", "adopt-etcd", "moving etcd")
        cluster.unset("adopt")
        assert "was removed before the takeover had ended" in cluster.preview(ok=False).output
        before = cluster.connections()
        cluster.command("state", "unprotect", "--all", "--yes")
        cluster.destroy()
        assert cluster.connections() == before
        cluster.edit(adopt=True)
        cluster.crash_in("cp2", "adopt-control-plane", "restarting kube-apiserver")
        cluster.crash_in("cp1", "adopt-configure", "restarting kube-proxy")
        cluster.crash_in("w1", "adopt-finish")
        cluster.up()
        assert_is_taken_over(cluster)

    def test_then_its_settings_change_and_a_member_is_replaced(self, cluster):
        commit(cluster)
        cluster.edit(etcd={"extraArgs": cluster.values["etcd"]["extraArgs"] | {"snapshot-count": "5000"}})
        cluster.up()
        assert "etcd:3.5" in cluster.on("e1", "cat /etc/kubernetes/manifests/etcd.yaml")
        cluster.add("e2")
        cluster.remove("e1")
        cluster.up()
        assert_nothing_is_lost(cluster)
        cluster.assert_works()


def way_back():
    """The manual's commands: those for the first control plane, and those for every host."""
    section = (CHECKOUT / "docs/takeover.md").read_text().partition("## Go back")[2].partition("\n## ")[0]
    return re.findall(r"(?s)```sh\n(.*?)```", section)


def every_pod_is_ready(cluster):
    """An API server that has just started refuses even the admin, until it has read the role bindings."""
    return set(cluster.kubectl("get", "pods", "-A", "-ojsonpath={..ready}", check=False).split()) == {"true"}


@slow
@pytest.mark.parametrize("members", [("cp1", "w1", "e1"), ()], ids=["kubespray", "kubeadm"])
def test_the_way_back_and_a_second_takeover(new_cluster, tmp_path, members):
    names = ("cp1", "w1", *members[2:])
    cluster = built_by_another_tool(new_cluster, *names, members=members)
    from_one_host = ("--from", f"ops@{address_of('cp1')}", "--key", str(cluster.lab.private_key))
    import_live(cluster, *(() if members else from_one_host))
    found = cluster.values
    # The only API server is away while it restarts.
    with stays_available(cluster, "A takeover", api_may_fail=True, api_may_stall=60):
        cluster.up()
    assert_is_taken_over(cluster)
    backup = base64.b64decode(cluster.on("cp1", "base64 /var/backups/slipway/upgrade-*"))

    cluster.command("state", "unprotect", "--all", "--yes")
    cluster.destroy()
    _, on_the_first, on_each = way_back()
    cluster.on("cp1", on_the_first)
    # The old API server still answers for a while after the script has ended.
    old = int(cluster.on("cp1", "pgrep -x kube-apiserver"))
    is_up = f"test ! -e /proc/{old} && {KUBECTL} get --raw /readyz 2>/dev/null || true"
    for name in names:
        cluster.on(name, on_each)
        wait_for("the new API server", lambda: cluster.on("cp1", is_up) == "ok", 120, 1)
        assert cluster.on(name, "pgrep -af /opt/slipway/ | grep -v -e shim -e pgrep || true") == ""
    wait_for("every pod", lambda: every_pod_is_ready(cluster), 120, 1)
    assert identity(cluster) == cluster.before

    import_live(cluster, *(() if members else from_one_host))
    assert cluster.values == found
    cluster.up()
    assert_is_taken_over(cluster)
    commit(cluster)
    cluster.add("w2")
    cluster.up()
    assert_the_new_node_serves(cluster, "w2")

    (tmp_path / "backup").write_bytes(backup)
    cluster.lab.remove()
    cluster.lab.start(*names)
    restored = Cluster(cluster.lab, tmp_path / "new", names, {})
    restored.write(found | {"adopt": False, "restoreFrom": str(tmp_path / "backup")})
    restored.stored = cluster.stored
    restored.up()
    assert_nothing_is_lost(restored)
