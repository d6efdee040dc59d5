"""Validates the facts that host/preflight/preflight.sh reports, for all hosts at once."""

from collections.abc import Callable, Iterator, Mapping

from ..config import ClusterConfig, Problem
from ..state import Owner
from ..state.reports import HostFacts, NodeRecord
from . import adoption, host_settings
from .plan import Plan
from .requirements import JoiningHost, addresses_of
from .takeover.progress import Takeover

#: By node name.
AllFacts = Mapping[str, HostFacts]


def peers_of(config: ClusterConfig, name: str) -> dict[str, str]:
    """Returns the control planes and the members of etcd that the node must reach, by IP/PORT."""
    node, peers = config.nodes[name], dict[str, str]()
    for peer in sorted({*config.control_planes, *config.etcd_members} - {name}):
        other = config.nodes[peer]
        is_needed = {
            6443: other.runs_api_server and node.has_node_object,
            2379: other.runs_etcd and not node.is_worker,
            2380: other.runs_etcd and node.runs_etcd,
        }
        if not other.offline:
            peers |= {f"{other.cluster_ip}/{port}": peer for port in is_needed if is_needed[port]}
    return peers


def errors(plan: Plan, facts: AllFacts, takeover: Takeover | None = None) -> list[Problem]:
    """A joined node's facts date from before it joined, so they only serve to tell one machine from another."""
    same_machine = _duplicates(facts, lambda found: found.machine_id)
    same_uuid = _duplicates_of_joining(plan, facts, lambda found: found.product_uuid)
    problems: list[Problem] = []
    for name, found in sorted(facts.items()):
        texts = list(_identity(plan, name, found))
        if name in same_machine:
            remedy = "Use another host; on a clone, make a new /etc/machine-id."
            texts.append(f"has the machine-id of {same_machine[name]}. {remedy}")
        may_join = not texts and name in plan.membership.unjoined
        if name in same_uuid and not plan.config.preflight.skips("ProductUUID"):
            remedy = f"Give the clone a new one, {_or_skip('ProductUUID')}"
            texts.append(f"has the product_uuid of {same_uuid[name]}. {remedy}")
        if may_join:
            host = JoiningHost(plan.config, name, found, plan.state)
            texts += [*host.unmet(), *_unreachable(plan, facts, name)]
            if found.owner:
                texts += _in_another_cluster(plan, facts, name)
            elif not (takeover and takeover.converts):
                texts += host.leftovers()
            problems += host_settings.refusals(plan.config, name, found)
        problems += [Problem(("nodes", name), text) for text in texts]
    if takeover:
        problems += takeover.problems()
    return problems or list(adoption.refusals(plan, facts))


def warnings(plan: Plan, facts: AllFacts) -> Iterator[Problem]:
    for name in sorted(plan.membership.unjoined):
        for text in JoiningHost(plan.config, name, facts[name], plan.state).warnings():
            yield Problem(("nodes", name), text)
    for name, other in _duplicates_of_joining(plan, facts, lambda found: found.hostname).items():
        text = f"has the hostname of {other}. Kubernetes uses the node names, and logs may not."
        yield Problem(("nodes", name), text)


def _or_skip(check: str) -> str:
    return f"or add {check} to preflight.skip."


def _identity(plan: Plan, name: str, found: HostFacts) -> Iterator[str]:
    # The saved facts of an adopted node still name the owner that it had before.
    if name in plan.membership.unjoined or found.run_id == plan.run_id:
        yield from _other_owner(plan, name, found.owner)
    prepared, instance_id = plan.state.node(name).prepared, plan.config.nodes[name].instance_id or ""
    if prepared and prepared.instance_id == instance_id and prepared.machine_id != found.machine_id:
        yield "is not the machine that it was. Put its address back; if it was rebuilt, give it a new instanceId."
    elif name in plan.membership.rebuilt and _is_same_join(found.record, plan.state.joined[name]):
        yield "has a new instanceId, and has not been wiped. Put the old one back, or rebuild the machine."


def _is_same_join(on_host: NodeRecord | None, saved: NodeRecord) -> bool:
    """Whether the host is the node that it was, and not one whose new join the state has not heard of."""
    if on_host is None:
        return False
    return (on_host.teardown_id, on_host.instance_id) == (saved.teardown_id, saved.instance_id)


def _other_owner(plan: Plan, name: str, line: str) -> Iterator[str]:
    if line in ("", plan.owner(name)) or plan.may_adopt(name, line):
        return
    owner = Owner.parse(line)
    if owner is None:
        yield "belongs to another cluster (see /var/lib/slipway/owner). Remove it there first, or use another host."
    elif owner.node == name and not plan.state.has_cluster:
        remedy = "Log in to the backend that has that state. If it is lost, set adopt: true to take the cluster over."
        yield f"belongs to {owner}. {remedy}"
    else:
        yield f"belongs to {owner}. Remove it there first, or use another host."


def _in_another_cluster(plan: Plan, facts: AllFacts, name: str) -> Iterator[str]:
    """That happens when the state was lost, or a `destroy` stopped half-way."""
    cluster = plan.state.control_plane or facts[plan.config.first]
    if facts[name].ca not in ("", cluster.ca):
        remedy = "Name one of its nodes as firstControlPlane. If a `pulumi destroy` stopped, run it to its end."
        yield f"is in a cluster that {plan.config.first} is not in. {remedy}"


def _duplicates(facts: AllFacts, fact: Callable[[HostFacts], str]) -> dict[str, str]:
    """Returns, for each node that shares the fact with an earlier one, the name of that one."""
    first_with: dict[str, str] = {}
    duplicates = {}
    for name, found in sorted(facts.items()):
        value = fact(found)
        if value in first_with:
            duplicates[name] = first_with[value]
        elif value:
            first_with[value] = name
    return duplicates


def _duplicates_of_joining(plan: Plan, facts: AllFacts, fact: Callable[[HostFacts], str]) -> dict[str, str]:
    unjoined = plan.membership.unjoined
    return {name: other for name, other in _duplicates(facts, fact).items() if name in unjoined or other in unjoined}


def _unreachable(plan: Plan, facts: AllFacts, name: str) -> Iterator[str]:
    config = plan.config
    if config.preflight.skips("Peers"):
        return
    blocked: dict[str, list[str]] = {}
    for probe in facts[name].unreachable:
        blocked.setdefault(peers_of(config, name)[probe], []).append(probe.partition("/")[2])
    for peer, ports in sorted(blocked.items()):
        ip = config.nodes[peer].cluster_ip
        if peer in plan.membership.unjoined:
            will_open = config.hosts.firewalld and "firewalld" in facts[peer].services
            matters = not will_open and ip in addresses_of(facts[peer])
        else:
            # A joined control plane may be down, and a worker can join without it.
            matters = peer == config.first or config.nodes[name].runs_etcd
        if matters:
            remedy = f"Fix the routes, the firewalls or its `ip`, {_or_skip('Peers')}"
            yield f"cannot reach {peer} at {ip}, port {', '.join(ports)}. {remedy}"
