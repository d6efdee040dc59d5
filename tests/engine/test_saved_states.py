"""The states of the last release, as this one plans for them."""

import pytest

from tests import saved_states


def nodes_with(step, changes):
    return sorted(name.partition("/")[0] for name in changes if name.endswith(f"/{step}"))


@pytest.mark.parametrize(
    ("name", "joins", "rolls"),
    [("fresh", [], []), ("addons", [], []), ("failed-step", ["w2"], []), ("mid-upgrade", [], ["w2"])],
)
def test_nothing_is_replaced_or_deleted_and_only_open_work_goes_on(tmp_path, name, joins, rolls):
    stack = saved_states.restore(name, tmp_path)
    changes = stack.preview().changes
    assert set(changes.values()) == {"create", "update"}
    assert nodes_with("kubeadm", changes) == joins
    assert nodes_with("roll", changes) == nodes_with("drain", changes) == rolls
    assert nodes_with("removal-check", changes) == sorted(stack.values["nodes"])


def test_a_renamed_stack_keeps_the_names_that_its_cluster_was_made_with(tmp_path):
    stack = saved_states.restore("fresh", tmp_path)
    before = stack.preview().changes
    stack.rename("renamed")
    after = stack.preview()
    # The kubeconfig is named after the stack.
    assert after.changes == before | {"cluster": "update"}
    assert '"stack":"renamed"' not in after.output.replace("\\", "")
    assert "slipway/renamed/cluster" not in after.output
