"""An edit whose step failed is still pending after it has been reverted."""

from dataclasses import replace

import pytest

from components.state import Operation, SavedCommand
from components.state.records import RETRIES
from components.steps.cluster import ApplyNodeObjects
from components.steps.maintenance import Maintain
from components.steps.prepare import Prepare
from components.steps.retries import Retries
from tests.samples import five_nodes, found, plan, worker
from tests.states import after_a_run, with_steps, without

NODES = list(five_nodes())
EDITS = [
    ({"nodes": five_nodes(w1=worker(101, labels={"a": "b"}))}, {"members"}),
    ({"nodes": five_nodes(w1=worker(101, taints=["a:NoSchedule"]))}, {"members"}),
    ({"mirror": {"registries": {"a.example": {"url": "https://b.example"}}}}, {f"{n}/prepare" for n in NODES}),
    ({"hosts": {"sysctls": {"vm.swappiness": 1}}}, {f"{n}/prepare" for n in NODES}),
    ({"backup": {"keep": 3}}, {f"{n}/upkeep" for n in NODES[:3]}),
]


def retries(state, run_id, **changes):
    return Retries(replace(plan(state, **changes), run_id=run_id))


def after(run, failing=()):
    """Returns the state after that run, in which those steps failed."""
    made, state = run.plan, run.plan.state
    steps = [ApplyNodeObjects.planned(made, "ours")]
    for name in made.membership.reachable:
        steps.append(Prepare.planned(made, name, found(), None))
        if name.startswith("cp"):
            steps.append(Maintain.planned(made, name))
    done = {RETRIES: SavedCommand(run.operation().text())}
    for step in steps:
        if step.key not in failing:
            stdout = state.commands[step.key].stdout if state.has(step.key) else "expires=9999999999"
            done[step.key] = SavedCommand(step.in_operation(run.operation_of(step.key)).stdin(state), stdout)
    return with_steps(state, done)


@pytest.fixture(scope="module")
def finished():
    return after(retries(with_steps(after_a_run(), {"identity": SavedCommand("id")}), "first"))


def test_a_run_with_nothing_to_do_lists_nothing_and_changes_no_input(finished):
    run = retries(finished, "second")
    assert not run.keys and after(run).commands == finished.commands


@pytest.mark.parametrize(("edit", "keys"), EDITS)
def test_a_reverted_edit_runs_again_until_it_has_succeeded(finished, edit, keys):
    edited = retries(finished, "edited", **edit)
    assert edited.keys == keys
    reverted = retries(after(edited, failing=keys), "reverted")
    assert reverted.keys == keys
    again = retries(after(reverted, failing=keys), "again")
    assert {key for key, saved in after(again).commands.items() if saved != finished.commands[key]} == keys | {RETRIES}
    assert not retries(after(again), "last").keys


def test_an_offline_node_stays_pending_until_it_is_back(finished):
    failed = after(retries(finished, "edited", **EDITS[2][0]), failing={"w1/prepare"})
    away = retries(failed, "away", nodes=five_nodes(w1=worker(101, offline=True)))
    assert "w1/prepare" not in away.keys and "w2/prepare" in away.keys
    assert retries(after(away), "back").keys == {"w1/prepare"}


def test_a_removed_node_is_not_pending(finished):
    failed = after(retries(finished, "edited", **EDITS[2][0]), failing={"w1/prepare"})
    steps = retries(failed, "removed", nodes=without("w1")).operation().steps
    assert "w2/prepare" in steps and "w1/prepare" not in steps


def test_adding_a_worker_lists_nothing(finished):
    assert not retries(finished, "added", nodes=five_nodes(w3=worker(103))).keys


def test_passwords_whose_first_delivery_failed_are_removed_again(finished):
    listed = SavedCommand(Operation(id="edited", steps={"w1/secrets": ""}).text())
    assert retries(with_steps(finished, {RETRIES: listed}), "reverted").keys == {"w1/secrets"}
