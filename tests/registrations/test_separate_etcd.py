"""The order of work, and what preview refuses, where etcd is not stacked."""

import pytest

from tests.answers import variables_in

from .cases import LOST, Cases, nodes
from .runs import assert_in_order, refusal

SEPARATE = ("e1", "e2", "e3", "cp1", "cp2", "w1")
NEXT = "1.36.4"


@pytest.fixture(scope="module")
def created(program):
    return Cases(program).new(nodes(*SEPARATE))


@pytest.fixture(scope="module")
def built(created):
    return created.finished


def edited(*more, without=(), **changes):
    return nodes(*(name for name in (*SEPARATE, *more) if name not in without), **changes)


def test_the_members_come_one_by_one_before_init_and_only_the_first_bootstraps(program, created):
    assert_in_order(created, "etcd-ca", "e1/kubeadm", "e2/kubeadm", "e3/kubeadm", "cp1/kubeadm", "cp2/kubeadm")
    assert [variables_in(created.stdin(f"e{n}/kubeadm"))["bootstraps"] for n in (1, 2, 3)] == ["true", "false", "false"]
    assert variables_in(created.stdin("ready"))["nodes"] == "cp1 cp2 w1"
    assert "etcd_ca_key" in variables_in(created.stdin("cp2/kubeadm"))
    assert "etcd_ca_key" not in variables_in(created.stdin("w1/kubeadm"))
    assert program.up(created.finished).ran == set()


def test_no_member_bootstraps_if_one_has_data(program, created):
    has_data = {"e2/preflight": "traces_of_a_cluster=/var/lib/etcd/member\nowner=" + _owner(created, "e2")}
    again = program.up(created.failed_at("cp1/kubeadm"), reports=has_data)
    assert {variables_in(again.stdin(f"e{n}/kubeadm"))["bootstraps"] for n in (1, 2, 3)} == {"false"}


def _owner(run, name):
    return variables_in(run.stdin(f"{name}/prepare"))["owner"]


def test_the_api_servers_learn_after_the_join_and_forget_before_the_removal(program, built):
    run = program.up(built, nodes=edited("e4", without=["e1"]))
    assert_in_order(run, "e4/kubeadm", "cp1/roll", "cp2/roll", "evict")
    assert run.urn_of("cp1/kubeadm") in run.requests[run.urn_of("e4/kubeadm")]["dependencies"]
    assert variables_in(run.stdin("evict"))["forgotten"] == "e1"
    assert not {"w1/roll", "e2/roll", "credentials"} & run.ran
    assert program.up(run.finished).ran == set()


def test_a_member_that_is_rebuilt_at_its_ip_restarts_no_api_server(program, built):
    run = program.up(built, nodes=edited(e2={"instanceId": "2"}))
    assert_in_order(run, "evict-dead", "e2/kubeadm")
    assert not [step for step in run.ran if step.endswith("/roll")]


def test_an_upgrade_takes_the_members_first_with_no_drain_and_no_hook(program, built):
    run = program.up(built, kubernetesVersion=NEXT, reboot=1, hooks={"afterDrain": {"command": "true"}})
    assert_in_order(run, "roll-check", "e1/reboot", "e1/roll", "e2/reboot", "e3/roll", "cp1/drain", "w1/drain")
    assert {step for step in run.ran if step.startswith("e1/")} == {
        f"e1/{step}" for step in ("prepare", "check-files", "reboot", "await-reboot", "roll")
    }
    assert "e2/reboot" in program.up(run.failed_at("e2/await-reboot")).ran


def test_workers_that_are_members_are_updated_alone(program):
    member = {"etcd": True}
    created = Cases(program).new(nodes("cp1", "w1", "w2", "w3", "w4", w1=member, w2=member), maxUnavailable=4)
    assert_in_order(created, "cp1/etcd", "w1/etcd", "w2/etcd", "cp1/kubeadm", "w1/kubeadm", "w1/upkeep")
    assert program.up(created.finished).ran == set()
    assert_in_order(program.up(created.finished, reboot=1), "w1/uncordon", "w2/drain", "w2/uncordon", "w3/drain")


def test_the_survivor_recovers(program, built):
    run = program.up(built, nodes=edited(e1=LOST, e2=LOST), recoverFrom="e3")
    assert_in_order(run, "recover", "evict-dead", "cp1/roll")
    assert variables_in(run.stdin("recover"))["node"] == "e3"


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ({"nodes": nodes("cp1", "cp2", "w1")}, "nodes: would stack etcd, which cannot change on a live cluster"),
        ({"nodes": edited(w1={"etcd": True})}, "nodes.w1.etcd: was false when the node joined. Set it to false"),
        ({"nodes": edited(e1={"etcd": False})}, "nodes.e1.etcd: is false on an etcd host"),
        ({"nodes": edited(e1={"labels": {"a": "b"}})}, "nodes.e1.labels: is for a Node"),
        ({"nodes": nodes("cp1", cp1={"etcd": False})}, "nodes: has no member of etcd. Add a node with `role: etcd`"),
        ({"nodes": edited("e4", e1=LOST, e2=LOST, e3=LOST)}, "nodes: has no member left that holds etcd's data"),
        ({"nodes": edited("e4", e4={"offline": True})}, "nodes.e4.offline: is set for a member of etcd that has not"),
        ({"nodes": edited("e4", e1={"offline": True})}, "nodes.e1.offline: keeps etcd from taking a new member"),
        ({"nodes": edited(without=["e1"], cp2={"offline": True})}, "keeps cp2 from forgetting e1"),
        ({"nodes": edited(without=["e1"]), "rollout": {"only": ["cp1"]}}, "keeps cp2 from forgetting e1"),
        ({"nodes": edited(without=["e1"]), "kubernetesVersion": NEXT}, "nodes.e1: is a member of etcd, which cannot"),
        ({"kubernetesVersion": NEXT, "rollout": {"only": ["cp1"]}}, "would upgrade a control plane before etcd"),
        ({"recoverFrom": "cp1"}, "recoverFrom: is no member of etcd that is left. Name the survivor: e1, e2, e3."),
    ],
)
def test_what_is_refused(program, built, edits, says):
    run = program.up(built, **edits)
    assert says in refusal(run) and run.ran == set()


def test_a_stacked_cluster_cannot_move_its_etcd_and_may_say_what_it_has(program):
    stacked = Cases(program).new(nodes("cp1", "w1")).finished
    assert "would move etcd off the control planes" in refusal(program.up(stacked, nodes=nodes("cp1", "w1", "e1")))
    assert program.up(stacked, nodes=nodes("cp1", "w1", cp1={"etcd": True}, w1={"etcd": False})).ran == set()


def test_an_even_number_of_members_gets_a_warning(program, created):
    assert not [entry for entry in created.log if "survive no more" in entry]
    run = program.up(created.finished, nodes=edited("e4"), preview=True)
    assert [entry for entry in run.log if "4 members of etcd survive no more failures than 3" in entry]
