"""The removal of control planes: their API servers stop between the drains and the change of etcd's members."""

import pytest

from tests.answers import variables_in

from .cases import FIVE, Cases, nodes
from .runs import assert_in_order


@pytest.fixture(scope="module")
def built(program):
    return Cases(program).new(nodes(*FIVE)).finished


def test_the_api_servers_stop_one_at_a_time_and_the_next_run_does_nothing(program, built):
    run = program.up(built, nodes=nodes("cp1", "w1"))
    assert_in_order(run, "ready", "drain-leaving", "cp2/stop-api-server", "cp3/stop-api-server", "evict")
    drained, removed = (variables_in(run.stdin(step)) for step in ("drain-leaving", "evict"))
    assert drained["to_stop"] == "cp2 cp3" and "to_stop" not in removed
    after = program.up(run.finished)
    assert after.ran == set() and after.resources.keys() == run.resources.keys()


@pytest.mark.parametrize("step", ["cp3/stop-api-server", "evict"])
def test_a_removal_that_failed_checks_and_drains_again(program, built, step):
    failed = program.up(built, nodes=nodes("cp1", "cp2", "w1", "w2")).failed_at(step)
    assert_in_order(program.up(failed), "drain-leaving", "cp3/stop-api-server", "evict")


@pytest.mark.parametrize(("leaving", "forced"), [("w2", []), ("cp3", ["cp3"])])
def test_neither_a_worker_nor_a_forced_control_plane_is_logged_in_to_before_its_removal(
    program, built, leaving, forced
):
    run = program.up(built, nodes=nodes(*(name for name in FIVE if name != leaving)), forceDrain=forced)
    assert "evict" in run.ran and not {"drain-leaving", f"{leaving}/stop-api-server"} & run.ran
