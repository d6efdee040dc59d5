import pytest
import yaml

from components.plan import guards, kubeconfig
from components.plan.history import History, SavedStep
from components.plan.preflight import judge
from tests.samples import control_plane, five_nodes, plan, worker


def saved(report):
    return SavedStep(stdout="\n".join(f"{key}={value}" for key, value in report.items()))


def after_a_run(joined=("cp1", "cp2", "cp3", "w1", "w2"), **more):
    config, steps = plan().config, {}
    for name in config.nodes:
        steps[f"{name}/teardown"] = SavedStep()
        steps[f"{name}/prepare"] = saved({"machine": name, "instanceId": "", "teardown": "t"})
    for name in joined:
        report = guards.node_settings(config, name) | {"teardown": "t", "ca": "ours", "names": "203.0.113.11"}
        steps[f"{name}/kubeadm"] = saved(report | guards.cluster_settings(config))
    return History(steps | {name.replace("_", "/"): saved(report) for name, report in more.items()})


def refusals(history, **changes):
    return [str(problem) for problem in guards.refusals(plan(**changes).config, history)]


def without(name):
    return {other: node for other, node in five_nodes().items() if other != name}


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"network": {"cni": "kube-router", "podSubnet": "10.32.0.0/16"}}, "podSubnet: was 10.244.0.0/16 and is now"),
        ({"network": {"cni": "none"}}, "network.cni: was kube-router and is now none. It cannot change"),
        ({"kubernetesVersion": "1.36.5"}, "kubernetesVersion: was 1.36.4 and is now 1.36.5. This release cannot"),
        ({"firstControlPlane": "cp2"}, "firstControlPlane: was cp1"),
        ({"kubelet": {"config": {"maxPods": 9}}}, "kubelet.config: was {}"),
        ({"artifacts": {"runc": {"version": "1.5.1"}}}, "artifacts.runc.version: was unset"),
        ({"nodes": five_nodes(w1=worker(103))}, "nodes.w1.ip: was 203.0.113.101"),
        ({"nodes": five_nodes(w1=control_plane(101))}, "nodes.w1.role: was worker"),
        ({"nodes": without("w2")}, "nodes.w2: is in the cluster"),
    ],
)
def test_what_a_live_cluster_cannot_take_is_refused_and_a_failed_first_run_freezes_nothing(changes, says):
    [line] = refusals(after_a_run(), **changes)
    assert says in line
    assert refusals(after_a_run(joined=()), **changes) == []


def test_what_a_live_cluster_can_take():
    nodes = five_nodes(w1=worker(101, labels={"a": "b"}, taints=["a:NoSchedule"]), cp4=control_plane(14))
    assert refusals(after_a_run(), nodes=nodes, ssh={"user": "ops"}, reconcile=1, mirror={"files": "http://m"}) == []


def test_a_node_that_never_joined_may_go_unless_it_may_be_in_etcd():
    history = after_a_run(joined=("cp1",), credentials={"control_planes": "cp2"})
    assert refusals(history, nodes=without("w1")) == refusals(history, nodes=without("cp3")) == []
    assert "nodes.cp2: is in the cluster" in refusals(history, nodes=without("cp2"))[0]


def test_a_member_that_was_reset_rejoins_if_it_is_a_worker_and_never_founds_a_second_cluster():
    reset = {"machine": "m", "instanceId": "", "teardown": "new"}
    assert plan(after_a_run(w1_prepare=reset)).joiners == ["w1"]
    assert refusals(after_a_run(w1_prepare=reset)) == []
    assert "nodes.cp1: was reset" in refusals(after_a_run(cp1_prepare=reset))[0]


def test_the_kubeconfig_follows_an_address_that_is_newer_than_the_certificate():
    def cluster(**changes):
        admin = "{clusters: [{cluster: {server: x}}], users: [{user: {}}]}"
        text = kubeconfig.for_operator(admin, plan(**changes).config, after_a_run(), "test")
        return yaml.safe_load(text)["clusters"][0]["cluster"]

    assert cluster() == {"server": "https://203.0.113.11:6443"}
    moved = five_nodes(cp1={"role": "control-plane", "address": "2001:db8::1", "ip": "203.0.113.11"})
    assert cluster(nodes=moved) == {"server": "https://[2001:db8::1]:6443", "tls-server-name": "kubernetes"}


def verdict(made, **changed):
    def blank(name, node):
        lists = ("missing_commands", "missing_features", "traces_of_a_cluster", "installed_services", "owner", "ca")
        numbers = {"cpus": "2", "memory_kb": "4000000", "cgroup": "2", "listening_ports": "22"}
        own = {"architecture": "amd64", "machine": name, "own_addresses": f"127.0.0.1 {node.cluster_ip}"}
        return dict.fromkeys(lists, "") | numbers | own

    facts = {name: blank(name, node) | changed.get(name, {}) for name, node in made.config.nodes.items()}
    return [str(problem) for problem in judge(made, facts)]


@pytest.mark.parametrize(
    ("facts", "says", "skip"),
    [
        ({"cpus": "1"}, "has 1 CPU", "NumCPU"),
        ({"memory_kb": "1024000"}, "has 1000 MB", "Mem"),
        ({"listening_ports": "22 6443"}, "port 6443, which the API server needs", "Port-6443"),
        ({"architecture": "riscv64"}, "riscv64", None),
        ({"cgroup": "1"}, "uses cgroup v1", None),
        ({"missing_commands": "curl flock"}, "lacks curl, flock", None),
        ({"missing_features": "overlay"}, "lacks overlay", None),
        ({"own_addresses": "127.0.0.1 203.0.113.9"}, "one that it has: 203.0.113.9.", None),
        ({"machine": "cp1"}, "machine-id of cp1", None),
        ({"traces_of_a_cluster": "/etc/kubernetes/kubelet.conf"}, "that Slipway did not make", None),
        ({"installed_services": "docker"}, "already has docker", None),
        ({"owner": plan().owner("old")}, "belongs to node old of slipway/test", None),
        ({"owner": "garbage"}, "belongs to another cluster", None),
        ({"owner": plan().owner("cp2"), "ca": "left over"}, "in a cluster that cp1 is not in", None),
    ],
)
def test_preflight_names_the_node_and_the_cause(facts, says, skip):
    [line] = verdict(plan(), cp2=facts)
    assert line.startswith("slipway:nodes.cp2: ")
    assert says in line
    if skip:
        assert skip in line
        assert verdict(plan(preflight={"skip": [skip]}), cp2=facts) == []


def test_preflight_needs_checksums_for_the_hosts_architecture():
    made = plan(artifacts={"runc": {"version": "9.9.9", "sha256": {"amd64": "a" * 64}}})
    assert verdict(made) == []
    assert "artifacts.runc.sha256" in verdict(made, w1={"architecture": "arm64"})[0]


def test_cgroup_v1_is_allowed_before_1_35_or_when_asked_for():
    asked = {"kubelet": {"config": {"failCgroupV1": False}}, "preflight": {"skip": ["SystemVerification"]}}
    assert (
        verdict(plan(**asked), w1={"cgroup": "1"})
        == verdict(plan(kubernetesVersion="1.34.3"), w1={"cgroup": "1"})
        == []
    )


def test_an_address_that_leads_to_another_machine_is_refused():
    history = after_a_run(joined=("cp1",))
    assert "is not the machine that it was" in verdict(plan(history), w1={"machine": "other"})[0]
    assert verdict(plan(history, nodes=five_nodes(w1=worker(101, instanceId="2"))), w1={"machine": "other"}) == []
