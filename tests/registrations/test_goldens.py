"""All that the program asks of Pulumi. A commit that only moves code changes none of golden/.

UPDATE_GOLDEN=1 rewrites the files. Most hold only the difference from the case that their first line names.
"""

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
