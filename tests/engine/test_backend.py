"""What a large cluster is told about a file backend."""

import pytest

from tests.samples import control_plane, values, worker


@pytest.mark.parametrize(("size", "is_warned"), [(100, False), (101, True)])
def test_a_run_that_changes_many_nodes_is_warned_of_its_cost(stack, size, is_warned):
    stack.write(values(nodes={"cp1": control_plane(1)} | {f"w{n}": worker(n) for n in range(2, size + 1)}))
    assert (f"adds or updates {size} nodes. With this backend" in stack.preview().output) == is_warned
