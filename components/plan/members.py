"""What the step that sets the Nodes' labels and taints is sent."""

from .documents import to_yaml
from .steps import Plan


def stdin(plan: Plan, ca: str) -> str:
    config = plan.config
    present = {name: config.nodes[name] for name in plan.membership.present}
    taints = {name: " ".join(map(str, config.taints_of(name))) for name in present}
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": node.labels, "annotations": {"slipway/taints": taints[name]}},
        }
        for name, node in present.items()
    ]
    # A node may have joined in a run that failed before this step, with taints that have been edited since.
    joined_with = {name: plan.history.members[name].get("taints", "") for name in plan.membership.members}
    return plan.on_first(
        "members",
        ca=ca,
        node_objects=to_yaml({"apiVersion": "v1", "kind": "List", "items": nodes}),
        taints=taints,
        joined_with={name: old for name, old in joined_with.items() if old and old != taints[name]},
        control_planes=[name for name, node in present.items() if node.is_control_plane],
        kubeadm_seconds=config.timeouts.kubeadm,
        after_joins=plan.last_joins,
        reconcile=config.reconcile,
    )
