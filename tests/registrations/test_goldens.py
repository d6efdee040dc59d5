"""All that the program asks of Pulumi. A commit that only moves code changes none of golden/.

UPDATE_GOLDEN=1 rewrites the files. Most hold only the difference from the case that their first line names.
"""

import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.golden import assert_golden

from .cases import CASES, Cases
from .record import as_text, blocks_of

GOLDEN = Path(__file__).with_name("golden")


@pytest.fixture(scope="module")
def cases(program):
    return Cases(program)


@pytest.mark.parametrize("name", CASES)
def test_the_registrations_are_the_recorded_ones(cases, program, name):
    run, like = cases[name], CASES[name][1]
    was_refused = any(line.startswith("error") for line in run.log)
    assert was_refused == name.endswith("refused"), run.log
    blocks = blocks_of(run, program)
    text = as_text(blocks)
    if like:
        text = f"Like {like}, except:\n\n{as_text(blocks, blocks_of(cases[like], program))}"
    assert_golden(GOLDEN / f"{name}.txt", text)


def test_each_golden_file_has_a_case():
    assert {file.stem for file in GOLDEN.iterdir()} == set(CASES)


@pytest.mark.parametrize("name", ["no_change", "released_second_run", "after_the_upgrade", "after_the_key_rotation"])
def test_a_run_after_one_that_finished_runs_nothing(cases, name):
    assert cases[name].ran == set()


@pytest.mark.parametrize("name", ["released", "released_addons"])
def test_a_cluster_of_the_last_release_loses_no_resource_and_has_no_node_updated(cases, program, name):
    run = cases[name]
    assert blocks_of(run, program)["deleted"] == [""]
    assert not [step for step in run.ran if step.endswith(("/kubeadm", "/drain", "/roll", "/reboot"))]


def test_control_planes_of_the_last_release_are_named_until_they_have_kubeadms_own_items(cases):
    state = cases.released("fresh")
    flag = {"extraArgs": {"enable-admission-plugins": "AlwaysPullImages"}}
    # This is the record of a cluster that the last release made with that flag.
    recorded = json.dumps({"extraArgs": {"enable-admission-plugins": ["AlwaysPullImages"]}})
    resources = copy.deepcopy(state.resources)
    [kubeadm] = (resource for urn, resource in resources.items() if urn.endswith("/cp1/kubeadm"))
    kubeadm["outputs"]["stdout"] += f"\napiServer={recorded}"

    def warns(run):
        return any("still replaces kubeadm's own items on cp1" in line for line in run.log)

    updated = cases.up(replace(state, resources=resources), apiServer=flag)
    assert warns(updated) and "cp1/roll" not in updated.ran
    reconciled = cases.up(updated.finished, reconcile=1)
    assert not warns(reconciled) and not warns(cases.up(reconciled.finished))
