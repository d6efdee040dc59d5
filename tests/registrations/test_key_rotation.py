"""Which key a rotation goes on with after it has failed."""

import pytest

from tests.answers import variables_in

from .cases import Cases, nodes

NAMES = ("cp1", "cp2", "cp3")


@pytest.fixture(scope="module")
def rotated(program):
    return program.up(Cases(program).new(nodes(*NAMES)).finished, security={"encryptionKey": 1})


def key_of(run):
    [name] = {variables_in(run.stdin(step))["key_name"] for step in run.ran if "/encryption-" in step}
    return name


@pytest.mark.parametrize("step", ["cp1/encryption-rewrite", "cp2/encryption-drop"])
def test_a_key_that_every_api_server_writes_with_is_kept_however_often_the_run_fails(program, rotated, step):
    again = program.up(rotated.failed_at(step))
    last = program.up(again.failed_at(step))
    assert key_of(last) == key_of(again) == key_of(rotated)
    assert "cp1/encryption-rewrite" in last.ran and not [each for each in last.ran if each.endswith("encryption-add")]
    assert program.up(last.finished).ran == set()


@pytest.mark.parametrize(
    ("step", "number"),
    [
        ("cp2/encryption-add", 1),
        ("cp3/encryption-promote", 1),
        ("cp1/encryption-rewrite", 2),
        ("cp1/encryption-drop", 0),
    ],
)
def test_an_earlier_failure_or_another_number_gets_a_new_key(program, rotated, step, number):
    again = program.up(rotated.failed_at(step), security={"encryptionKey": number})
    assert key_of(again) != key_of(rotated) and {f"{name}/encryption-add" for name in NAMES} <= again.ran
