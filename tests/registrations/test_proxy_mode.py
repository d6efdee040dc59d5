"""A change of kube-proxy's mode: its order, its resumption, and what preview refuses."""

import pytest

from tests.answers import variables_in

from .cases import Cases, nodes
from .runs import assert_in_order, refusal

NAMES = ("cp1", "w1", "w2")
NFTABLES = {"mode": "nftables"}


@pytest.fixture(scope="module")
def built(program):
    return Cases(program).new(nodes(*NAMES), kubeProxy={"mode": "ipvs"}).finished


@pytest.fixture(scope="module")
def changed(program, built):
    return program.up(built, kubeProxy=NFTABLES)


def modes(run):
    return {step: variables_in(run.stdin(step)).get("proxy_mode") for step in run.ran if step.endswith("/roll")}


def test_every_kernel_is_checked_and_a_backup_taken_before_one_drained_node_changes(program, changed):
    assert_in_order(changed, "w2/check-files", "roll-check", "cp1/drain", "cp1/roll", "w1/drain", "w1/roll", "w2/drain")
    assert variables_in(changed.stdin("roll-check"))["takes_backup"] == "true"
    assert modes(changed) == {f"{name}/roll": "nftables" for name in NAMES}
    assert program.up(changed.finished).ran == set()


def test_the_next_run_takes_the_nodes_that_are_left(program, changed):
    assert modes(program.up(changed.failed_at("w2/roll"))) == {"w2/roll": "nftables"}


def test_a_reverted_edit_takes_every_node_back(program, changed):
    reverted = program.up(changed.failed_at("cp1/roll"), kubeProxy={"mode": "ipvs"})
    assert modes(reverted) == {f"{name}/roll": "ipvs" for name in NAMES}


def test_a_node_that_was_offline_changes_when_it_is_back(program, built):
    away = program.up(built, kubeProxy=NFTABLES, nodes=nodes(*NAMES, w2={"offline": True}))
    assert modes(program.up(away.finished, nodes=nodes(*NAMES))) == {"w2/roll": "nftables"}


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ({"kubernetesVersion": "1.36.4"}, "kubeProxy.mode: cannot change beside an upgrade"),
        ({"nodes": nodes(*NAMES, "w3")}, "kubeProxy.mode: cannot change while nodes come or go: w3"),
        ({"rollout": {"only": ["w1"]}}, "Add cp1."),
    ],
)
def test_what_is_refused(program, built, edits, says):
    run = program.up(built, kubeProxy=NFTABLES, **edits)
    assert says in refusal(run) and run.ran == set()
