"""Which nodes a run updates or removes, given what earlier runs reported."""

import pytest

from components.plan import settings
from components.state import ClusterState, SavedCommand
from components.steps.maintenance import Maintain
from components.steps.prepare import StoreSecrets
from components.steps.update_cluster import CheckUpdate
from components.steps.update_node import UpdateNode
from tests.samples import NOW, control_plane, five_nodes, found, plan, worker
from tests.states import after_a_run, in_progress, reported, saved, sent, with_steps, without

ALL = ["cp1", "cp2", "cp3", "w1", "w2"]
PODS = {"config": {"maxPods": 9}}


def update_of(state, **changes):
    return plan(state, **changes).update


def attempted(state, **changes):
    return with_steps(state, {"roll-attempt": SavedCommand(update_of(state, **changes).operation("r").text())})


@pytest.mark.parametrize(
    ("changes", "nodes", "is_drained", "configures"),
    [
        ({}, [], False, False),
        ({"ssh": {"user": "ops"}, "maxUnavailable": 2, "backup": {"keep": 1}}, [], False, False),
        ({"nodes": five_nodes(w3=worker(103))}, [], False, False),
        ({"nodes": five_nodes(cp4=control_plane(14))}, [], False, True),
        ({"kubeProxy": {"config": {"oomScoreAdj": 1}}}, [], False, True),
        ({"kubeProxy": {"mode": "nftables"}}, ALL, True, True),
        ({"nodes": five_nodes(w2=worker(102, kubelet=PODS))}, ["w2"], False, False),
        ({"etcd": {"extraArgs": {"a": 1}}}, ALL[:3], False, True),
        ({"apiEndpoint": {"extraSans": ["a.b"]}, "firstControlPlane": "cp3"}, ["cp3", "cp1", "cp2"], False, True),
        ({"kubelet": PODS, "nodes": five_nodes(w2=worker(102, offline=True))}, ALL[:4], False, True),
        ({"containerd": {"config": {"debug": {"level": "warn"}}}}, ALL, False, False),
        ({"artifacts": {"runc": {"version": "1.4.3"}}}, ALL, True, False),
        ({"reboot": 1}, ALL, True, False),
        ({"kubernetesVersion": "1.36.5"}, ALL, True, True),
    ],
)
def test_an_edit_reaches_only_the_nodes_that_it_concerns(changes, nodes, is_drained, configures):
    made = update_of(after_a_run(), **changes)
    assert (made.nodes, made.configures) == (nodes, configures)
    assert list(filter(made.is_drained, ALL)) == ALL * is_drained


@pytest.mark.parametrize(("limit", "sizes"), [(None, [2] * 5 + [1]), ("5%", [1] * 11), (4, [4, 4, 3]), ("100%", [11])])
def test_workers_go_in_batches(limit, sizes):
    nodes = {"cp1": control_plane(11)} | {f"w{n}": worker(100 + n) for n in range(11)}
    made = update_of(after_a_run(nodes=nodes), nodes=nodes, reboot=1, maxUnavailable=limit)
    assert list(map(len, made.batches)) == sizes


def test_a_node_that_was_left_in_progress_comes_first_even_if_the_edit_is_reverted():
    assert update_of(in_progress("w2"), reboot=1).batches == [["w2"], ["w1"]]
    undone = update_of(in_progress("w2"))
    assert undone.nodes == ["w2"] and undone.changes_binaries("w2") and not undone.reboots("w2")
    assert update_of(reported(in_progress("w2"), "w2", "uncordon")).nodes == []


def test_a_reboot_is_pending_until_the_node_is_back():
    rolled = reported(in_progress("w1", programs="false", reboot="1"), "w1", "roll", reboot="1")
    assert update_of(rolled, reboot=1).reboots("w1")
    assert not update_of(reported(rolled, "w1", "uncordon"), reboot=1).reboots("w1")


def test_an_update_that_failed_is_run_again_when_its_edit_is_reverted_and_then_no_more():
    failed = attempted(after_a_run(), scheduler={"extraArgs": {"bad": 1}})
    assert update_of(failed).nodes == ALL[:3] and update_of(failed).configures
    for name in ALL[:3]:
        failed = reported(failed, name, "roll")
    done = with_steps(failed, {"configure": saved(settings.of_cluster(plan().config), operation="r")})
    assert update_of(done).nodes == [] and not update_of(done).configures
    assert update_of(done).operation("other").text() == done.record_text("roll-attempt")


def test_reconcile_is_pending_to_a_node_that_was_offline():
    state = attempted(attempted(after_a_run()), reconcile=1, nodes=five_nodes(w2=worker(102, offline=True)))
    for name in ALL[:4]:
        state = reported(state, name, "roll")
    assert update_of(state, reconcile=1).nodes == ["w2"]


def test_etcd_is_raised_to_its_minimum_only_on_the_way_to_a_new_minor():
    assert update_of(after_a_run(), kubernetesVersion="1.36.5").below_etcd_minimum == []
    assert update_of(after_a_run(version="1.35.0")).below_etcd_minimum == []
    raised = reported(after_a_run(), "cp1", "etcd-floor", floor="3.6.11-0")
    assert update_of(raised, kubernetesVersion="1.37.0").below_etcd_minimum == ["cp2", "cp3"]


def test_a_workers_update_names_no_other_node():
    made = plan(after_a_run(), kubelet=PODS)
    stdin = UpdateNode.planned(made, "w1", awaits_network=True).body()
    assert [node["address"] for node in five_nodes().values() if node["address"] + '"' in stdin] == ["203.0.113.101"]


def test_only_names_of_the_state_or_marked_lost_are_removed():
    def going(state, nodes):
        membership = plan(state, nodes=nodes).membership
        return membership.to_force_remove, membership.abandoned, membership.leaving

    assert going(after_a_run(), without("cp3")) == ([], [], ["cp3"])
    assert going(after_a_run(joined=["cp1"]), without("cp3")) == ([], ["cp3"], [])
    assert going(after_a_run(), five_nodes(w9=worker(109, lost=True))) == (["w9"], [], [])
    assert going(ClusterState(), without("cp3")) == ([], [], [])


def test_a_rebuilt_node_is_removed_once_and_its_old_reports_no_longer_count():
    rebuilt = five_nodes(w1=worker(101, instanceId="2"))
    state = in_progress("w1")
    membership = plan(state, nodes=rebuilt).membership
    assert membership.to_force_remove == membership.joining == ["w1"]
    # Its join then fails, perhaps with a new Node in the cluster. Putting the old id back brings no node back.
    state = with_steps(state, {"evict-dead": saved({"marks": membership.dead["w1"]})})
    for nodes in (rebuilt, five_nodes()):
        assert (plan(state, nodes=nodes).membership.to_force_remove, plan(state, nodes=nodes).membership.joining) == (
            [],
            ["w1"],
        )
    rejoined = with_steps(state, {"w1/kubeadm": saved(state.joined["w1"].settings | {"instanceId": "2"})})
    assert plan(rejoined, nodes=rebuilt).membership.joining == update_of(rejoined, nodes=rebuilt).nodes == []


@pytest.mark.parametrize(("days", "is_due"), [(91, False), (89, True), (-400, True)])
def test_certificates_are_due_within_90_days_of_their_saved_expiry(days, is_due):
    expires = str(int(NOW.timestamp()) + days * 86400)
    made = plan(after_a_run(cp2_upkeep={"expires": expires}, kubeconfig={"#expires": expires}))
    renewed = [name for name in ALL[:3] if Maintain.planned(made, name).notes.run_id == made.run_id]
    assert (made.expiry.renews_kubeconfig, renewed) == (is_due, ["cp1", "cp2"] * is_due)


def test_only_reconcile_writes_over_edits_and_it_may_until_its_update_has_succeeded():
    assert not update_of(attempted(after_a_run(), kubelet=PODS), kubelet=PODS).overwrites("w1")
    failed = reported(attempted(attempted(after_a_run()), reconcile=1), "w1", "roll")
    assert list(filter(update_of(failed, reconcile=1).overwrites, ALL)) == ["cp1", "cp2", "cp3", "w2"]


def test_a_new_proxy_password_is_pending_on_each_node_until_its_update_has_reported():
    def with_password(state, password):
        made = plan(state, proxy={"http": "http://proxy.example.org", "username": "web"}, proxyPassword=password)
        return made, made.update

    def stored(state, password):
        made, _ = with_password(state, password)
        return with_steps(state, {f"{n}/secrets": sent(StoreSecrets.planned(made, n, found())) for n in ALL})

    def updated(state, name, password):
        made, update = with_password(state, password)
        record = settings.of_node(made.config, name) | {"proxyChange": update.proxy_changes.get(name, "")}
        return reported(state, name, "roll", **record)

    state = stored(after_a_run(), "old")
    for name in ALL:
        state = updated(state, name, "old")
    assert with_password(state, "old")[1].nodes == []
    made, update = with_password(state, "s3same")
    assert {name: update.changes(name) for name in update.nodes} == {name: ["proxyPassword"] for name in ALL}
    other, _ = with_password(state, "another")
    assert UpdateNode.planned(made, "w1", True) == UpdateNode.planned(other, "w1", True)
    state = updated(stored(state, "s3same"), "w1", "s3same")
    assert with_password(state, "s3same")[1].nodes == ["cp1", "cp2", "cp3", "w2"]


def test_the_run_that_loosens_a_policy_is_not_refused_for_that_policy():
    def asked_ahead(**changes):
        made = plan(after_a_run(), reboot=1, **changes)
        return bool(CheckUpdate.planned(made, True).to_admit)

    assert asked_ahead() and not asked_ahead(security={"podSecurity": {"enforce": "privileged"}})
