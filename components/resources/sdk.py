"""Costs of Pulumi's Python SDK that matter with thousands of resources."""

import contextlib
import sys
from collections.abc import Iterator

from pulumi_command import local, remote


@contextlib.contextmanager
def without_stack_traces() -> Iterator[None]:
    """The SDK saves in the state where each resource was made, which takes 1.4 KB for each."""
    earlier = vars(sys).get("tracebacklimit")
    sys.tracebacklimit = 1
    try:
        yield
    finally:
        vars(sys)["tracebacklimit"] = earlier


class _OutOfCycleSearch:
    """For each new edge the SDK looks for a cycle by walking, recursively, all that comes before. That is quadratic,
    and overflows the stack when hundreds of nodes are rolled in turn. A step only ever follows those made before it.
    """

    _direct_computed_dependencies = property(lambda _: set(), lambda _, __: None)


class LocalCommand(_OutOfCycleSearch, local.Command):
    pass


class RemoteCommand(_OutOfCycleSearch, remote.Command):
    pass
