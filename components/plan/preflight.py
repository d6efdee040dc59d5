"""Judges the facts that components/host/preflight.sh reports, for all hosts at once."""

import json
from collections.abc import Iterator, Mapping

from .. import catalog
from ..config import ClusterConfig, Problem
from ..config.downloads import downloads
from . import takeback
from .history import Report
from .steps import Plan

_NODE_PORTS = {7443: "the API load balancer", 10248: "the kubelet", 10250: "the kubelet", 10256: "kube-proxy"}
_CONTROL_PLANE_PORTS = {
    **dict.fromkeys((2379, 2380, 2381), "etcd"),
    6443: "the API server",
    10257: "the controller manager",
    10259: "the scheduler",
}
# kubeadm's own limits for a control plane.
_MIN_CPUS, _MIN_MEMORY_MB = 2, 1700


def judge(plan: Plan, facts: Mapping[str, Report]) -> list[Problem]:
    """A member's facts date from before it joined, so they only serve to tell one machine from another."""
    problems, machines = [], dict[str, str]()
    for name, found in sorted(facts.items()):
        texts = list(_identity(plan, name, found))
        if found["machine"] and (twin := machines.setdefault(found["machine"], name)) != name:
            texts.append(f"has the machine-id of {twin}. Use another host; on a clone, make a new /etc/machine-id.")
        if not texts and name in plan.pending:
            texts += _requirements(plan.config, name, found)
            texts += _stranded(plan, facts, name) if found["owner"] else _leftovers(plan.config, name, found)
        problems += [Problem(("nodes", name), text) for text in texts]
    return problems or list(takeback.refusals(plan, facts))


def _or_skip(check: str) -> str:
    return f"or add {check} to preflight.skip."


def _identity(plan: Plan, name: str, found: Report) -> Iterator[str]:
    if found["owner"] and not takeback.has_our_names(plan, name, found["owner"]):
        yield f"belongs to {_describe_owner(found['owner'])}. Remove it there first, or use another host."
    prepared = plan.history[f"{name}/prepare"].report
    same_instance = prepared.get("instanceId") == (plan.config.nodes[name].instance_id or "")
    if same_instance and prepared["machine"] != found["machine"]:
        yield "is not the machine that it was. Put its address back; if it was rebuilt, give it a new instanceId."
    elif name in plan.membership.rebuilt and _still_holds(found, plan.history.members[name]):
        yield "has a new instanceId, and has not been wiped. Put the old one back, or rebuild the machine."


def _still_holds(found: Report, joined: Report) -> bool:
    """Whether the host is the member that it was, and not one whose new join only went unheard."""
    return all(found.get(f"member.{key}") == joined[key] for key in ("teardown", "instanceId"))


def _describe_owner(marker: str) -> str:
    try:
        return "node {node} of {project}/{stack}, in a state with the id {nonce}".format_map(json.loads(marker))
    except (ValueError, KeyError, TypeError):
        return "another cluster (see /var/lib/slipway/owner)"


def _stranded(plan: Plan, facts: Mapping[str, Report], name: str) -> Iterator[str]:
    """A member of a cluster that the state does not have: the state was lost, or a `destroy` stopped half-way."""
    ca = plan.history.cluster["ca"] if plan.history.cluster else facts[plan.config.first]["ca"]
    if facts[name]["ca"] not in ("", ca):
        remedy = "Name a member as firstControlPlane; or, if a `pulumi destroy` stopped half-way, run it to its end."
        yield f"is in a cluster that {plan.config.first} is not in. {remedy}"


def _requirements(config: ClusterConfig, name: str, found: Report) -> Iterator[str]:
    node, skipped = config.nodes[name], {check.lower() for check in config.preflight.skip}
    if (architecture := found["architecture"]) not in catalog.ARCHITECTURES:
        yield f"is an {architecture} machine. Use {' or '.join(catalog.ARCHITECTURES)}."
    elif lacking := [each for each in downloads(config) if architecture not in each.sha256]:
        keys = ", ".join(".".join(map(str, each.key)) for each in lacking)
        yield f"is an {architecture} machine. Add checksums for that under {keys}."
    if missing := found["missing_commands"].split():
        yield f"lacks {', '.join(missing)}. Install what is missing."
    if missing := found["missing_features"].split():
        yield f"lacks {', '.join(missing)}. Use a system that runs systemd, and a kernel with overlay and br_netfilter."
    if node.cluster_ip not in (addresses := found["own_addresses"].split()):
        usable = ", ".join(address for address in addresses if not address.startswith("127.")) or "none"
        yield f"does not have the address {node.cluster_ip}. Set its `ip` to one that it has: {usable}."
    if node.is_control_plane and int(found["cpus"]) < _MIN_CPUS and "numcpu" not in skipped:
        yield f"has {found['cpus']} CPU, and a control plane needs {_MIN_CPUS}. Add one, {_or_skip('NumCPU')}"
    if node.is_control_plane and (memory := int(found["memory_kb"]) // 1024) < _MIN_MEMORY_MB and "mem" not in skipped:
        yield f"has {memory} MB of memory, and a control plane needs {_MIN_MEMORY_MB}. Add some, {_or_skip('Mem')}"
    if found["cgroup"] == "1" and config.needs_cgroup_v2(name):
        yield (
            "uses cgroup v1, which Kubernetes refuses from 1.35. Boot it with cgroup v2, or set "
            "kubelet.config.failCgroupV1 to false and add SystemVerification to preflight.skip."
        )


def _leftovers(config: ClusterConfig, name: str, found: Report) -> Iterator[str]:
    if traces := found["traces_of_a_cluster"].split():
        yield f"has {traces[0]}, of a cluster that Slipway did not make. Reset the host, or use another."
        return
    if services := found["installed_services"].split():
        yield f"already has {' and '.join(services)}, and Slipway brings its own. Uninstall it, or use another host."
    needed = _NODE_PORTS | (_CONTROL_PLANE_PORTS if config.nodes[name].is_control_plane else {})
    skipped = {check.lower() for check in config.preflight.skip}
    for port in map(int, found["listening_ports"].split()):
        if port in needed and f"port-{port}" not in skipped:
            yield f"has a program on port {port}, which {needed[port]} needs. Stop it, {_or_skip(f'Port-{port}')}"
