"""Reads the stack's own state, as it was before this run."""

import pulumi

from ..plan.history import History, SavedStep


def read_history(cluster: str) -> History:
    """Call it before registering anything of the cluster: during `up`, the engine's answer holds that run's writes.

    The function is built into the engine but not documented; tests/engine/test_state.py fails if it changes.
    Secrets come back as plain text, and must be wrapped again before they are used.
    """
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    saved = pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": stack}).value
    steps = {}
    for urn, resource in saved["outputs"].items():
        _, _, types, name = urn.split("::", 3)
        if (
            "slipway:index:Cluster$" in types
            and resource["type"].startswith("command:")
            and name.startswith(f"{cluster}/")
        ):
            outputs = resource["outputs"]
            steps[name.removeprefix(f"{cluster}/")] = SavedStep(outputs.get("stdin", ""), outputs.get("stdout", ""))
    return History(steps)
