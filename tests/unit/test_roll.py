"""Which nodes a run changes or evicts, given what earlier runs reported."""

import datetime

import pytest
from components.plan.history import History, SavedStep
from components.plan.roll import Roll
from components.plan.roll_steps import RollSteps
from components.plan.upkeep import Upkeep

from components.plan import settings
from tests.samples import FACTS, control_plane, five_nodes, plan, worker
from tests.states import after_a_run, half_way, reported, saved, with_steps, without

ALL = ["cp1", "cp2", "cp3", "w1", "w2"]
PODS = {"config": {"maxPods": 9}}


def roll(history, **changes):
    return Roll(plan(history, **changes).membership)


def attempted(history, **changes):
    return with_steps(history, {"roll-attempt": SavedStep(roll(history, **changes).attempt("r"))})


@pytest.mark.parametrize(
    ("changes", "due", "is_drained", "configures"),
    [
        ({}, [], False, False),
        ({"ssh": {"user": "ops"}, "maxUnavailable": 2, "backup": {"keep": 1}}, [], False, False),
        ({"nodes": five_nodes(w3=worker(103))}, [], False, False),
        ({"nodes": five_nodes(cp4=control_plane(14))}, [], False, True),
        ({"kubeProxy": {"mode": "nftables"}}, [], False, True),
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
def test_an_edit_reaches_only_the_nodes_that_it_concerns(changes, due, is_drained, configures):
    made = roll(after_a_run(), **changes)
    assert (made.due, made.configures) == (due, configures)
    assert list(filter(made.is_drained, ALL)) == ALL * is_drained


@pytest.mark.parametrize(("limit", "sizes"), [(None, [2] * 5 + [1]), ("5%", [1] * 11), (4, [4, 4, 3]), ("100%", [11])])
def test_workers_go_in_batches(limit, sizes):
    nodes = {"cp1": control_plane(11)} | {f"w{n}": worker(100 + n) for n in range(11)}
    made = roll(after_a_run(nodes=nodes), nodes=nodes, reboot=1, maxUnavailable=limit)
    assert list(map(len, made.batches)) == sizes


def test_a_node_that_was_left_half_way_comes_first_even_if_the_edit_is_undone():
    assert roll(half_way("w2"), reboot=1).batches == [["w2"], ["w1"]]
    undone = roll(half_way("w2"))
    assert undone.due == ["w2"] and undone.gets_programs("w2") and not undone.reboots("w2")
    assert roll(reported(half_way("w2"), "w2", "uncordon")).due == []


def test_a_reboot_is_owed_until_the_node_is_back():
    rolled = reported(half_way("w1", programs="false", reboot="1"), "w1", "roll", reboot="1")
    assert roll(rolled, reboot=1).reboots("w1")
    assert not roll(reported(rolled, "w1", "uncordon"), reboot=1).reboots("w1")


def test_a_roll_that_failed_is_run_again_when_its_edit_is_undone_and_then_settles():
    failed = attempted(after_a_run(), scheduler={"extraArgs": {"bad": 1}})
    assert roll(failed).due == ALL[:3] and roll(failed).configures
    for name in ALL[:3]:
        failed = reported(failed, name, "roll")
    done = with_steps(failed, {"configure": saved(settings.of_cluster(plan().config) | {"nonce": "r"})})
    assert roll(done).due == [] and not roll(done).configures
    assert roll(done).attempt("other") == done["roll-attempt"].stdin


def test_reconcile_is_owed_to_a_node_that_was_offline():
    history = attempted(attempted(after_a_run()), reconcile=1, nodes=five_nodes(w2=worker(102, offline=True)))
    for name in ALL[:4]:
        history = reported(history, name, "roll")
    assert roll(history, reconcile=1).due == ["w2"]


def test_etcd_is_raised_to_its_floor_only_on_the_way_to_a_new_line():
    assert roll(after_a_run(), kubernetesVersion="1.36.5").below_etcd_floor == []
    assert roll(after_a_run(version="1.35.0")).below_etcd_floor == []
    raised = reported(after_a_run(), "cp1", "etcd-floor", floor="3.6.11-0")
    assert roll(raised, kubernetesVersion="1.37.0").below_etcd_floor == ["cp2", "cp3"]


def test_a_workers_roll_names_no_other_node():
    made = plan(after_a_run(), kubelet=PODS)
    sent = RollSteps(made, Roll(made.membership), awaits_network=True).change("w1")
    assert [node["address"] for node in five_nodes().values() if node["address"] + '"' in sent] == ["203.0.113.101"]


def test_only_names_of_the_state_or_marked_lost_are_evicted():
    def going(history, nodes):
        membership = plan(history, nodes=nodes).membership
        return membership.to_forget, membership.abandoned, membership.leaving

    assert going(after_a_run(), without("cp3")) == ([], [], ["cp3"])
    assert going(after_a_run(joined=["cp1"]), without("cp3")) == ([], ["cp3"], [])
    assert going(after_a_run(), five_nodes(w9=worker(109, lost=True))) == (["w9"], [], [])
    assert going(History(), without("cp3")) == ([], [], [])


def test_a_rebuilt_node_is_evicted_once_and_its_old_reports_no_longer_count():
    rebuilt = five_nodes(w1=worker(101, instanceId="2"))
    history = half_way("w1")
    membership = plan(history, nodes=rebuilt).membership
    assert membership.to_forget == membership.joiners == ["w1"]
    # Its join then fails, perhaps with a new Node in the cluster. Putting the old id back brings no member back.
    history = with_steps(history, {"evict-dead": saved({"marks": membership.dead["w1"]})})
    for nodes in (rebuilt, five_nodes()):
        assert (plan(history, nodes=nodes).membership.to_forget, plan(history, nodes=nodes).joiners) == ([], ["w1"])
    rejoined = with_steps(history, {"w1/kubeadm": saved(history.members["w1"] | {"instanceId": "2"})})
    assert plan(rejoined, nodes=rebuilt).joiners == roll(rejoined, nodes=rebuilt).due == []


@pytest.mark.parametrize(("days", "is_due"), [(91, False), (89, True), (-400, True)])
def test_certificates_are_due_within_90_days_of_their_saved_expiry(days, is_due):
    now = datetime.datetime(2030, 1, 1, tzinfo=datetime.UTC)
    expires = str(int(now.timestamp()) + days * 86400)
    made = plan(after_a_run(cp2_upkeep={"expires": expires}, kubeconfig={"#expires": expires}))
    upkeep = Upkeep(made, now)
    renewed = [name for name in ALL[:3] if f"\nnonce={made.nonce}\n" in upkeep.stdin(name)]
    assert (upkeep.renews_kubeconfig, renewed) == (is_due, ["cp1", "cp2"] * is_due)


def test_only_reconcile_writes_over_edits_and_it_may_until_its_update_has_succeeded():
    assert not roll(attempted(after_a_run(), kubelet=PODS), kubelet=PODS).overwrites("w1")
    failed = reported(attempted(attempted(after_a_run()), reconcile=1), "w1", "roll")
    assert list(filter(roll(failed, reconcile=1).overwrites, ALL)) == ["cp1", "cp2", "cp3", "w2"]


def test_a_new_proxy_password_is_pending_on_each_node_until_its_update_has_reported():
    def with_password(history, password):
        made = plan(history, proxy={"http": "http://proxy.example.org", "username": "web"}, proxyPassword=password)
        return made, Roll(made.membership, made.proxy_changes)

    def stored(history, password):
        made, _ = with_password(history, password)
        return with_steps(history, {f"{n}/secrets": SavedStep(made.store_secrets(n, "t", FACTS)) for n in ALL})

    def updated(history, name, password):
        made, update = with_password(history, password)
        record = settings.of_node(made.config, name) | {"proxyChange": update.proxy_changes.get(name, "")}
        return reported(history, name, "roll", **record)

    history = stored(after_a_run(), "old")
    for name in ALL:
        history = updated(history, name, "old")
    assert with_password(history, "old")[1].due == []
    made, update = with_password(history, "s3same")
    assert {name: update.changes(name) for name in update.due} == {name: ["proxyPassword"] for name in ALL}
    other, other_update = with_password(history, "another")
    assert RollSteps(made, update, True).change("w1") == RollSteps(other, other_update, True).change("w1")
    history = updated(stored(history, "s3same"), "w1", "s3same")
    assert with_password(history, "s3same")[1].due == ["cp1", "cp2", "cp3", "w2"]


def test_the_run_that_loosens_a_policy_is_not_refused_for_that_policy():
    def asked_ahead(**changes):
        made = plan(after_a_run(), reboot=1, **changes)
        return "\nto_admit=(\n)" not in RollSteps(made, Roll(made.membership), True).check()

    assert asked_ahead() and not asked_ahead(security={"podSecurity": {"enforce": "privileged"}})
