"""After any change to objects has finished, the next run has nothing to do."""

import pytest

from .cases import Cases


@pytest.fixture(scope="module")
def cases(program):
    return Cases(program)


@pytest.mark.parametrize("start", ["new_objects", "budget_edited_after_a_failed_drain", "released_addons"])
@pytest.mark.parametrize(
    "edit", [{}, {"manifests": None}, {"reconcile": 1}], ids=["no edit", "manifests removed", "reconcile"]
)
def test_the_run_after_an_edit_changes_nothing(cases, start, edit):
    edited = cases.up(cases[start].finished, **edit)
    assert not [line for line in edited.log if line.startswith("error")]
    again = cases.up(edited.finished)
    assert again.ran == set()
    for record in ("inventory", "inventory-attempt"):
        assert again.stdin(record) == edited.stdin(record)
