import pytest

from components.plan import preflight
from components.state import ClusterState, SavedCommand
from components.state.objects import INVENTORY, SourceRecord, inventory_text
from tests.samples import facts, five_nodes, plan, worker
from tests.states import after_a_run, record_of

CILIUM = {"network": {"cni": "cilium"}}
OLD_RUNC = {"artifacts": {"runc": {"version": "1.4.3"}}}
NO_APPARMOR = {"containerd": {"config": {"plugins": {"io.containerd.cri.v1.runtime": {"disable_apparmor": True}}}}}
NO_APPARMOR_ON_W1 = {"nodes": five_nodes() | {"w1": five_nodes()["w1"] | NO_APPARMOR}}


def errors(made, **changed):
    reported = {}
    for name, node in made.config.nodes.items():
        own = {"machine": name, "own_addresses": f"127.0.0.1 {node.cluster_ip}"}
        reported[name] = facts(**own | changed.get(name, {}))
    return [str(problem) for problem in preflight.errors(made, reported)]


@pytest.mark.parametrize(
    ("reported", "says", "skip"),
    [
        ({"cpus": "1"}, "has 1 CPU", "NumCPU"),
        ({"memory_kb": "1024000"}, "has 1000 MB", "Mem"),
        ({"listening_ports": "22 6443"}, "port 6443, which the API server needs", "Port-6443"),
        ({"glibc": "2.28"}, "has glibc 2.28, and the official containerd 2.3.6 needs 2.34", "Glibc"),
        ({"architecture": "riscv64"}, "riscv64", None),
        ({"cgroup": "1"}, "uses cgroup v1", None),
        ({"missing_commands": "curl flock"}, "lacks curl, flock", None),
        ({"missing_features": "overlay"}, "lacks overlay", None),
        ({"missing_features": "br_netfilter"}, "Install kernel-modules-extra-5.14.0-el9.", None),
        ({"cni_configs": "/etc/cni/net.d/87-podman.conflist"}, "has /etc/cni/net.d/87-podman.conflist", "CNI"),
        ({"own_addresses": "127.0.0.1 203.0.113.9"}, "one that it has: 203.0.113.9.", None),
        ({"machine": "cp1"}, "machine-id of cp1", None),
        ({"traces_of_a_cluster": "/etc/kubernetes/kubelet.conf"}, "that Slipway did not make", None),
        ({"services": "docker"}, "runs Docker", "Docker"),
        ({"services": "docker containers"}, "runs containers", None),
        ({"services": "kubelet"}, "already has kubelet", None),
        ({"free_mb": "9000 100"}, "100 MB free for /var/lib/containerd", "Disk"),
        ({"nameservers": ""}, "Set network.upstreamDns", "DNS"),
        ({"own_addresses": "203.0.113.12 10.244.9.1"}, "10.244.9.1, which is in network.podSubnet", "Subnets"),
        ({"unreachable": "203.0.113.13/2379 203.0.113.13/2380"}, "cp3 at 203.0.113.13, port 2379, 2380", "Peers"),
        ({"owner": plan().owner("old")}, "belongs to node old of slipway/test", None),
        ({"owner": "garbage"}, "belongs to another cluster", None),
        ({"owner": plan().owner("cp2"), "ca": "left over"}, "in a cluster that cp1 is not in", None),
    ],
)
def test_preflight_names_the_node_and_the_cause(reported, says, skip):
    [line] = errors(plan(), cp2=reported)
    assert line.startswith("slipway:nodes.cp2: ")
    assert says in line
    if skip:
        assert skip in line
        assert errors(plan(preflight={"skip": [skip]}), cp2=reported) == []


def test_a_tunnel_whose_mtu_calico_would_overlook_is_refused():
    def errors_with(links, **changes):
        return errors(plan(network={"cni": "calico"}, **changes), cp2={"links": links})

    tunnel = "eth0,1500,198.51.100.2 wg0,1420,203.0.113.12"
    [line] = errors_with(tunnel)
    assert "has its ip on wg0" in line and "Set addons.calico.mtu to 1370" in line
    assert errors_with(tunnel, addons={"calico": {"mtu": 1370}}) == []
    assert errors_with(tunnel, preflight={"skip": ["MTU"]}) == []
    for links in ("eth0,1400,203.0.113.12", "eno1,1400 bond0,1400,203.0.113.12", "ens3,1500,203.0.113.12 wg0,1280,::5"):
        assert errors_with(links) == []


def test_a_cilium_that_cannot_start_on_the_kernel_is_refused():
    def installed(version):
        text = inventory_text({"addons.cilium": SourceRecord(version=version)})
        return ClusterState({INVENTORY: SavedCommand(text)})

    new_kernel = {"kernel": "7.2.5-1-default"}
    [line] = errors(plan(installed("1.19.6"), **CILIUM), w1=new_kernel)
    assert "Cilium 1.19.6 cannot start. Set addons.cilium.version to 1.20.2" in line
    assert errors(plan(installed("1.19.6"), **CILIUM), w1={"kernel": "7.1.8"}) == []
    assert errors(plan(**CILIUM), w1=new_kernel) == []
    assert errors(plan(), w1=new_kernel) == []
    assert errors(plan(installed("1.20.2"), **CILIUM), w1=new_kernel) == []
    for cilium in ({"version": "1.20.2"}, {"managed": False}):
        assert errors(plan(installed("1.19.6"), **CILIUM, addons={"cilium": cilium}), w1=new_kernel) == []


def test_glibc_fits_from_2_34_or_with_an_older_containerd():
    assert errors(plan(), w1={"glibc": "2.34"}) == []
    assert errors(plan(artifacts={"containerd": {"version": "2.0.11"}}), w1={"glibc": "2.28"}) == []


@pytest.mark.parametrize(
    ("reported", "changes", "says"),
    [
        ({"packet_filter": "false"}, {}, "no pod with a hostPort can start"),
        ({"packet_filter": "false"}, CILIUM, "no pod with a hostPort can start"),
        ({"packet_filter": "false"}, CILIUM | {"addons": {"cilium": {"kubeProxyReplacement": True}}}, None),
        ({"kernel": "6.17.0-5-generic"}, OLD_RUNC, "runc 1.4.3 can crash"),
        ({"kernel": "7.1.9"}, OLD_RUNC, "runc 1.4.3 can crash"),
        ({"kernel": "7.1.9"}, {}, None),
        ({"kernel": "7.1.9", "cgroup": "1"}, OLD_RUNC, None),
        ({"kernel": "6.16.12"}, OLD_RUNC, None),
        ({"kernel": "7.2.0"}, OLD_RUNC, None),
        ({"kernel": "6.17.0-5-generic", "apparmor": "true"}, {}, "exec probes may be unable to send signals"),
        ({"kernel": "6.17.0-5-generic", "apparmor": "true"}, NO_APPARMOR, None),
        ({"kernel": "6.17.0-5-generic", "apparmor": "true"}, NO_APPARMOR_ON_W1, None),
        ({"kernel": "6.16.12", "apparmor": "true"}, {}, None),
    ],
)
def test_preflight_warns_of_what_will_fail_later(reported, changes, says):
    made = plan(**changes)
    reports = {name: facts(**reported if name == "w1" else {}) for name in made.config.nodes}
    lines = [str(problem) for problem in preflight.warnings(made, reports)]
    assert [line.startswith("slipway:nodes.w1: ") and says in line for line in lines] == ([True] if says else [])


def test_clones_are_named():
    clones = {name: {"product_uuid": "same"} for name in ("w1", "w2")}
    [line] = errors(plan(), **clones)
    assert "nodes.w2: has the product_uuid of w1" in line
    assert errors(plan(preflight={"skip": ["ProductUUID"]}), **clones) == []


def test_a_peer_may_be_closed_if_slipway_opens_it_or_a_worker_can_do_without_it():
    closed = {"w1": {"unreachable": "203.0.113.12/6443"}, "cp2": {"services": "firewalld"}}
    assert errors(plan(), **closed) == []
    assert len(errors(plan(hosts={"firewalld": False}), **closed)) == 1
    assert errors(plan(after_a_run(joined=("cp1", "cp2", "cp3"))), w1=closed["w1"]) == []


def test_nftables_needs_its_kernel():
    assert errors(plan(), w1={"kernel": "4.18.0-el8"}) == []
    assert "nftables needs 5.13" in errors(plan(kubeProxy={"mode": "nftables"}), w1={"kernel": "4.18.0-el8"})[0]


def test_preflight_needs_checksums_for_the_hosts_architecture():
    made = plan(artifacts={"runc": {"version": "9.9.9", "sha256": {"amd64": "a" * 64}}})
    assert errors(made) == []
    assert "artifacts.runc.sha256" in errors(made, w1={"architecture": "arm64"})[0]


def test_cgroup_v1_is_allowed_before_1_35_or_when_asked_for():
    asked = {"kubelet": {"config": {"failCgroupV1": False}}, "preflight": {"skip": ["SystemVerification"]}}
    assert (
        errors(plan(**asked), w1={"cgroup": "1"}) == errors(plan(kubernetesVersion="1.34.3"), w1={"cgroup": "1"}) == []
    )


def test_an_address_that_leads_to_another_machine_is_refused():
    state = after_a_run(joined=("cp1",))
    assert "is not the machine that it was" in errors(plan(state), w1={"machine": "other"})[0]
    assert errors(plan(state, nodes=five_nodes(w1=worker(101, instanceId="2"))), w1={"machine": "other"}) == []


def test_a_new_instance_id_needs_a_wiped_host():
    made = plan(after_a_run(), nodes=five_nodes(w1=worker(101, instanceId="2")))
    assert errors(made) == []
    [line] = errors(made, w1=of_a_joined_node("w1") | {"owner": made.owner("w1")})
    assert "nodes.w1: has a new instanceId, and has not been wiped" in line
    # Its new join had ended when Pulumi was killed.
    assert errors(made, w1=of_a_joined_node("w1") | {"owner": made.owner("w1"), "member.instanceId": "2"}) == []


def of_a_joined_node(name):
    owner = plan().owner(name).replace(plan().state_id, "lost")
    return {"owner": owner, "ca": "ours"} | {f"member.{key}": value for key, value in record_of(name).items()}


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({}, None),
        ({"kubelet": {"config": {"maxPods": 9}}}, None),
        ({"nodes": five_nodes(w3=worker(103))}, None),
        ({"nodes": five_nodes(w3=worker(103)), "kubelet": {"config": {"maxPods": 9}}}, "until w3 has joined"),
        ({"kubernetesVersion": "1.36.5"}, "kubernetesVersion: was 1.36.4"),
        ({"network": {"cni": "calico"}}, "network.cni: was kube-router"),
        ({"nodes": five_nodes(w1=worker(104))}, "nodes.w1.ip: was 203.0.113.101"),
        ({"restoreFrom": "file"}, "restoreFrom: needs blank hosts"),
    ],
)
def test_a_new_state_adopts_a_cluster_as_it_is(changes, says):
    lines = errors(plan(adopt=True, **changes), **{name: of_a_joined_node(name) for name in five_nodes()})
    assert [says in line for line in lines] == ([True] if says else [])


def test_a_new_state_bootstraps_no_second_cluster_on_a_first_control_plane_that_is_blank():
    [line] = errors(plan(adopt=True), cp2=of_a_joined_node("cp2"))
    assert "is in a cluster that cp1 is not in. Name one of its nodes as firstControlPlane" in line


def test_without_adopt_a_cluster_of_another_state_is_refused_with_its_owner_and_the_remedy():
    lines = errors(plan(), **{name: of_a_joined_node(name) for name in five_nodes()})
    assert len(lines) == 5
    assert all("of slipway/test, in a state with the id lost" in line and "set adopt: true" in line for line in lines)


def test_adopt_takes_no_host_that_is_another_node():
    [line] = errors(plan(adopt=True), w1=of_a_joined_node("w2") | {"ca": ""})
    assert "nodes.w1: belongs to node w2" in line


def test_an_adopted_node_is_not_validated_again_by_the_owner_that_it_had():
    assert errors(plan(after_a_run()), w1=of_a_joined_node("w1")) == []
