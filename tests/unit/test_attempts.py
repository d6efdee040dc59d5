"""An edit whose step failed is still pending after it has been reverted."""

import datetime

import pytest
from components.plan.attempts import RECORD, Attempts
from components.plan.history import SavedStep
from components.plan.steps import Plan
from components.plan.upkeep import Upkeep

from components.plan import members
from tests.samples import FACTS, five_nodes, plan, worker
from tests.states import after_a_run, with_steps, without

NODES = list(five_nodes())
EDITS = [
    ({"nodes": five_nodes(w1=worker(101, labels={"a": "b"}))}, {"members"}),
    ({"nodes": five_nodes(w1=worker(101, taints=["a:NoSchedule"]))}, {"members"}),
    ({"mirror": {"registries": {"a.example": {"url": "https://b.example"}}}}, {f"{n}/prepare" for n in NODES}),
    ({"hosts": {"sysctls": {"vm.swappiness": 1}}}, {f"{n}/prepare" for n in NODES}),
    ({"backup": {"keep": 3}}, {f"{n}/upkeep" for n in NODES[:3]}),
]


def attempts(history, run_id, **changes):
    made = plan(history, **changes)
    made = Plan(made.config, history, made.project, made.stack, made.cluster, run_id, secrets=made.secrets)
    return Attempts(made, Upkeep(made, datetime.datetime.now(datetime.UTC)))


def after(run, failing=()):
    """The state after that run, in which those steps failed."""
    made, history = run.plan, run.plan.history
    sent = {"members": members.stdin(made, "ours")}
    for name in made.membership.reachable:
        sent[f"{name}/prepare"] = made.prepare(name, "t", FACTS)
        if name.startswith("cp"):
            sent[f"{name}/upkeep"] = run.upkeep.stdin(name)
    done = {step: SavedStep(run.marked(step, sent[step]), history[step].stdout) for step in sent.keys() - failing}
    return with_steps(history, done | {RECORD: SavedStep(run.record())})


@pytest.fixture(scope="module")
def settled():
    return after(attempts(with_steps(after_a_run(), {"identity": SavedStep("id")}), "first"))


def test_a_run_with_nothing_to_do_lists_nothing_and_changes_no_input(settled):
    run = attempts(settled, "second")
    assert not run.due and after(run).steps == settled.steps


@pytest.mark.parametrize(("edit", "steps"), EDITS)
def test_a_reverted_edit_runs_again_until_it_has_succeeded(settled, edit, steps):
    edited = attempts(settled, "edited", **edit)
    assert edited.due == steps
    reverted = attempts(after(edited, failing=steps), "reverted")
    assert reverted.due == steps
    again = attempts(after(reverted, failing=steps), "again")
    assert {step for step, saved in after(again).steps.items() if saved != settled[step]} == steps | {RECORD}
    assert not attempts(after(again), "last").due


def test_an_offline_node_stays_pending_until_it_is_back(settled):
    failed = after(attempts(settled, "edited", **EDITS[2][0]), failing={"w1/prepare"})
    away = attempts(failed, "away", nodes=five_nodes(w1=worker(101, offline=True)))
    assert "w1/prepare" not in away.due and "w2/prepare" in away.due
    assert attempts(after(away), "back").due == {"w1/prepare"}


def test_a_removed_node_is_not_pending(settled):
    failed = after(attempts(settled, "edited", **EDITS[2][0]), failing={"w1/prepare"})
    assert "w1/" not in attempts(failed, "removed", nodes=without("w1")).record()


def test_adding_a_worker_lists_nothing(settled):
    assert not attempts(settled, "added", nodes=five_nodes(w3=worker(103))).due


def test_passwords_whose_first_delivery_failed_are_removed_again(settled):
    listed = SavedStep('{"id": "edited", "steps": ["w1/secrets"]}')
    assert attempts(with_steps(settled, {RECORD: listed}), "reverted").due == {"w1/secrets"}
