"""What another tool may have installed in the way of a built-in addon. The step `check-objects` looks for each."""

import json

from .changes import Changes

_THEN = "and run `pulumi up` at once."
_NETWORK = f"Running pods keep their network meanwhile, and new ones wait. Delete it, {_THEN}"
#: By addon, the objects that cannot run beside it, each with its remedy.
_RIVALS = {
    "flannel": {"DaemonSet.apps/kube-system/kube-flannel": _NETWORK},
    "calico": {"DaemonSet.apps/calico-system/calico-node": "Tigera's operator runs it. Set managed to false again."},
    "cilium": {
        "DaemonSet.apps/kube-system/cilium": "It may give out addresses in another way than Slipway's does. "
        "Set managed to false again. To manage its release, name it under `charts` with its values, and set adopt."
    },
    "nodeLocalDns": {
        "DaemonSet.apps/kube-system/nodelocaldns": "Running pods ask its address. Remove kubelet.config.clusterDNS "
        f"and restart every pod first. Then delete it, {_THEN}"
    },
}
#: These hold no data and carry no traffic, so one with another selector is simply replaced.
_REPLACEABLE = ("Deployment.apps/kube-system/metrics-server",)


def rivals(changes: Changes) -> dict[str, str]:
    """Only a cluster that was taken over has any."""
    ownership = changes.ownership
    handed_over = {source.key[-1] for source in ownership.handed_over if source.is_built_in}
    if changes.plan.config.network.dns_address:
        handed_over |= {ownership.claims[each].source.key[-1] for each in changes.new_objects} & {"nodeLocalDns"}
    return {name: remedy for key in sorted(_RIVALS.keys() & handed_over) for name, remedy in _RIVALS[key].items()}


def selectors(changes: Changes) -> dict[str, str]:
    """Returns the selector of each workload that is handed over, as kubectl prints it. A selector cannot change."""
    found, sources = {}, changes.ownership.handed_over
    for identity in changes.new_objects:
        claim = changes.ownership.claims[identity]
        if identity.kind.endswith(".apps") and any(claim.source is source for source in sources):
            selector = claim.manifest.get("spec", {}).get("selector")
            found[identity.text] = json.dumps(selector, separators=(",", ":"), sort_keys=True)
    return found


def replaceable(changes: Changes) -> list[str]:
    return [each for each in selectors(changes) if each in _REPLACEABLE]
