"""The order of a takeover, and what must wait for its commit."""

import pytest

from components.plan.takeover.found import describe
from tests.answers import variables_in
from tests.surveys import as_reported, items_of, stack_of, surveys

from .cases import Cases
from .runs import assert_in_order, refusal

HOSTS = items_of(("cp1", "cp2", "w1", "e1"), members=("cp2", "w1", "e1"))
REPORTS = {f"{name}/survey": as_reported(items) for name, items in HOSTS.items()}
REPORTS |= {f"{name}/preflight": "traces_of_a_cluster=/etc/kubernetes/kubelet.conf" for name in HOSTS}


@pytest.fixture(scope="module")
def taken(program):
    values = stack_of(describe(surveys(HOSTS), "cp1"))
    return Cases(program).new(values.pop("nodes"), reports=REPORTS, **values)


def test_all_hosts_are_checked_and_then_change_one_at_a_time(taken):
    nodes, members = (f"{n}/adopt-node" for n in ("cp1", "cp2", "w1")), (f"{n}/adopt-etcd" for n in ("cp2", "e1", "w1"))
    assert_in_order(taken, "w1/survey", "cp1/prepare", "w1/adopt-check", "adopt-backup", *nodes, *members)
    assert_in_order(taken, "w1/adopt-etcd", "cp1/adopt-control-plane", "cp2/adopt-control-plane", "adopt-configure")
    assert_in_order(taken, "adopt-configure", "cp1/adopt-finish", "w1/adopt-finish", "cp1/kubeadm", "ready")
    assert variables_in(taken.stdin("w1/adopt-node"))["local_port"] == "6443"
    assert variables_in(taken.stdin("cp1/adopt-node"))["local_port"] == ""


def test_no_teardown_is_armed_until_the_commit_which_restarts_nothing(program, taken):
    def armed(run):
        return [urn for urn, each in run.resources.items() if each["inputs"].get("delete")]

    assert armed(taken) == [] and program.up(taken.finished).ran == set()
    committed = program.up(taken.finished, adopt=None)
    assert len(armed(committed)) == 2 * len(HOSTS)
    assert not [urn for urn in committed.resources if "adopt-" in urn or urn.endswith(("/survey", "/roll"))]


@pytest.mark.parametrize("step", ["cp1/adopt-check", "w1/adopt-etcd", "w1/adopt-finish"])
def test_the_commit_is_refused_until_the_takeover_has_ended(program, taken, step):
    assert "was removed before the takeover had ended" in refusal(program.up(taken.failed_at(step), adopt=None))


@pytest.mark.parametrize(
    "edit", [{"kubernetesVersion": "1.36.4"}, {"certificates": {"authority": 2}}, {"security": {"encryptionKey": 1}}]
)
def test_what_would_end_the_way_back_waits_for_the_commit(program, taken, edit):
    assert "the takeover is not committed" in refusal(program.up(taken.finished, **edit))


def test_a_new_cluster_cannot_keep_a_coredns(program):
    nodes = {"cp1": {"role": "control-plane", "address": "203.0.113.11"}}
    assert "a new one would have no DNS" in refusal(Cases(program).new(nodes, network={"coreDns": "kept"}))
