import pytest
import yaml

from components.plan import guards
from components.steps.files import kubeconfig
from tests.samples import control_plane, five_nodes, plan, worker
from tests.states import after_a_run, in_progress, prepared, without

LOST = {"cp2": control_plane(12, lost=True), "cp3": control_plane(13, lost=True)}


def refusals(state, **changes):
    return [str(problem) for problem in guards.refusals(plan(state, **changes))]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"network": {"cni": "kube-router", "podSubnet": "10.32.0.0/16"}}, "podSubnet: was 10.244.0.0/16 and is now"),
        ({"network": {"cni": "kube-router", "dnsDomain": "a.b"}}, "dnsDomain: was cluster.local and is now a.b"),
        ({"network": {"cni": "none"}}, "network.cni: was kube-router and is now none. It cannot change"),
        ({"kubernetesVersion": "1.36.3"}, "kubernetesVersion: 1.36.4 -> 1.36.3 is a downgrade"),
        ({"nodes": five_nodes(w1=worker(103))}, "nodes.w1.ip: was 203.0.113.101"),
        ({"nodes": five_nodes(w1=control_plane(101))}, "nodes.w1.role: was worker"),
        ({"nodes": without("w2") | {"w9": worker(102)}}, "nodes.w9: has the ip of w2, and a node's name cannot"),
        ({"nodes": five_nodes(cp4=control_plane(14)), "firstControlPlane": "cp4"}, "cp4 has not joined yet"),
        ({"nodes": five_nodes(cp1=control_plane(11, instanceId="2"))}, "cp1 was rebuilt or reset"),
        ({"nodes": five_nodes(w1=worker(101, offline=True)), "kubernetesVersion": "1.36.5"}, "would miss the upgrade"),
        ({"nodes": five_nodes(cp3=control_plane(13, offline=True), cp4=control_plane(14))}, "keeps etcd from taking"),
        ({"nodes": without("cp3"), "kubernetesVersion": "1.37.0"}, "cannot leave during an upgrade"),
        ({"nodes": five_nodes(**LOST | {"cp3": control_plane(13, offline=True)}), "recoverFrom": "cp1"}, "one lost"),
        ({"restoreFrom": "file"}, "restoreFrom: is for a new stack"),
    ],
)
def test_what_a_live_cluster_cannot_take_is_refused_and_a_failed_first_run_freezes_nothing(changes, says):
    [line] = refusals(after_a_run(), **changes)
    assert says in line
    assert refusals(after_a_run(joined=()), **changes) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"nodes": five_nodes(cp4=control_plane(14), w1=worker(101, offline=True)), "reconcile": 1, "reboot": 1},
        {"kubernetesVersion": "1.37.0", "nodes": without("w2") | {"cp3": control_plane(13, lost=True)}},
        {"nodes": without("cp1"), "firstControlPlane": "cp2"},
        {"nodes": five_nodes(w1=worker(109, instanceId="moved"))},
        {"nodes": five_nodes(**LOST)},
        {"nodes": five_nodes(**LOST), "recoverFrom": "cp1"},
        {"nodes": five_nodes(**LOST, cp1=control_plane(11, lost=True))},
    ],
)
def test_what_a_live_cluster_can_take(changes):
    assert refusals(after_a_run(), **changes) == []


def test_a_skipped_minor_gets_the_path():
    [line] = refusals(after_a_run(version="1.33.4"))
    assert "skips a minor. Run one `up` for each step of 1.33.4 -> 1.34.12 -> 1.35." in line
    assert line.endswith(" -> 1.36.4.")


def test_once_a_node_has_been_drained_for_an_upgrade_no_other_version_will_do():
    begun = in_progress("cp1", kubernetesVersion="1.36.5")
    assert refusals(begun, kubernetesVersion="1.36.5") == []
    for version in ("1.36.4", "1.37.0"):
        assert "the upgrade from 1.36.4 to 1.36.5 has begun" in refusals(begun, kubernetesVersion=version)[0]


def test_a_node_that_was_reset_rejoins_and_never_bootstraps_a_second_cluster():
    reset = prepared("m", teardown="new")
    assert plan(after_a_run(cp2_prepare=reset)).membership.joining == ["cp2"]
    assert refusals(after_a_run(cp2_prepare=reset)) == []
    assert "cp1 was rebuilt or reset" in refusals(after_a_run(cp1_prepare=reset))[0]


def test_the_kubeconfig_follows_an_address_that_is_newer_than_the_certificate():
    def cluster(**changes):
        admin = "{clusters: [{cluster: {server: x}}], users: [{user: {}}]}"
        text = kubeconfig.for_operator(admin, plan(after_a_run(), **changes))
        return yaml.safe_load(text)["clusters"][0]["cluster"]

    assert cluster() == {"server": "https://203.0.113.11:6443"}
    moved = five_nodes(cp1={"role": "control-plane", "address": "2001:db8::1", "ip": "203.0.113.11"})
    assert cluster(nodes=moved) == {"server": "https://[2001:db8::1]:6443", "tls-server-name": "kubernetes"}
