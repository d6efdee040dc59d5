"""Judges the facts that components/host/preflight.sh reports, for all hosts at once."""

from collections.abc import Iterator, Mapping

from ..config import Problem
from . import requirements, takeback
from .history import Report
from .owner import Owner
from .requirements import Newcomer, addresses_of
from .steps import Plan


def judge(plan: Plan, facts: Mapping[str, Report]) -> list[Problem]:
    """A member's facts date from before it joined, so they only serve to tell one machine from another."""
    problems, machines = [], dict(_twins(plan, facts, "machine"))
    clones = {} if plan.config.preflight.skips("ProductUUID") else dict(_twins(plan, facts, "product_uuid"))
    for name, found in sorted(facts.items()):
        texts = list(_identity(plan, name, found))
        if twin := machines.get(name):
            texts.append(f"has the machine-id of {twin}. Use another host; on a clone, make a new /etc/machine-id.")
        is_judged = not texts and name in plan.pending
        if twin := clones.get(name):
            texts.append(f"has the product_uuid of {twin}. Give the clone a new one, {_or_skip('ProductUUID')}")
        if is_judged:
            newcomer = Newcomer(plan.config, name, found)
            texts += [*newcomer.unmet(), *_unreachable(plan, facts, name)]
            texts += _stranded(plan, facts, name) if found["owner"] else newcomer.leftovers()
        problems += [Problem(("nodes", name), text) for text in texts]
    return problems or list(takeback.refusals(plan, facts))


def warnings(plan: Plan, facts: Mapping[str, Report]) -> Iterator[Problem]:
    for name in sorted(plan.pending):
        yield from (Problem(("nodes", name), text) for text in requirements.warnings(facts[name]))
    for name, twin in _twins(plan, facts, "hostname"):
        yield Problem(("nodes", name), f"has the hostname of {twin}. Kubernetes uses the node names, and logs may not.")


def _or_skip(check: str) -> str:
    return f"or add {check} to preflight.skip."


def _identity(plan: Plan, name: str, found: Report) -> Iterator[str]:
    # The facts of an adopted node still name the owner that it had before.
    if name in plan.pending or found.get("nonce") == plan.nonce:
        yield from _other_owner(plan, name, found["owner"])
    prepared = plan.history[f"{name}/prepare"].report
    same_instance = prepared.get("instanceId") == (plan.config.nodes[name].instance_id or "")
    if same_instance and prepared["machine"] != found["machine"]:
        yield "is not the machine that it was. Put its address back; if it was rebuilt, give it a new instanceId."
    elif name in plan.membership.rebuilt and _still_holds(found, plan.history.members[name]):
        yield "has a new instanceId, and has not been wiped. Put the old one back, or rebuild the machine."


def _still_holds(found: Report, joined: Report) -> bool:
    """Whether the host is the member that it was, and not one whose new join only went unheard."""
    return all(found.get(f"member.{key}") == joined[key] for key in ("teardown", "instanceId"))


def _other_owner(plan: Plan, name: str, line: str) -> Iterator[str]:
    if line in ("", plan.owner(name)) or plan.may_adopt(name, line):
        return
    owner = Owner.parse(line)
    if owner is None:
        yield "belongs to another cluster (see /var/lib/slipway/owner). Remove it there first, or use another host."
    elif owner.node == name and not plan.history.cluster:
        remedy = "Log in to the backend that has that state. If it is lost, set adopt: true to take the cluster over."
        yield f"belongs to {owner}. {remedy}"
    else:
        yield f"belongs to {owner}. Remove it there first, or use another host."


def _stranded(plan: Plan, facts: Mapping[str, Report], name: str) -> Iterator[str]:
    """A member of a cluster that the state does not have: the state was lost, or a `destroy` stopped half-way."""
    ca = plan.history.cluster["ca"] if plan.history.cluster else facts[plan.config.first]["ca"]
    if facts[name]["ca"] not in ("", ca):
        remedy = "Name a member as firstControlPlane; or, if a `pulumi destroy` stopped half-way, run it to its end."
        yield f"is in a cluster that {plan.config.first} is not in. {remedy}"


def _twins(plan: Plan, facts: Mapping[str, Report], key: str) -> Iterator[tuple[str, str]]:
    """Pairs that share the fact."""
    seen: dict[str, str] = {}
    for name, found in sorted(facts.items()):
        twin = seen.setdefault(found[key], name) if found.get(key) else name
        if twin != name and (key == "machine" or not plan.pending.isdisjoint((name, twin))):
            yield name, twin


def _unreachable(plan: Plan, facts: Mapping[str, Report], name: str) -> Iterator[str]:
    config, blocked = plan.config, dict[str, list[str]]()
    for probe in facts[name]["unreachable"].split():
        blocked.setdefault(plan.peers(name)[probe], []).append(probe.partition("/")[2])
    for peer, ports in sorted(blocked.items()):
        ip = config.nodes[peer].cluster_ip
        if peer in plan.pending:
            will_open = config.hosts.firewalld and "firewalld" in facts[peer]["services"].split()
            matters = not will_open and ip in addresses_of(facts[peer])
        else:
            # A member may be down, and a worker can join without it.
            matters = peer == config.first or config.nodes[name].is_control_plane
        if matters and not config.preflight.skips("Peers"):
            remedy = f"Mend the routes, the firewalls or its `ip`, {_or_skip('Peers')}"
            yield f"cannot reach {peer} at {ip}, port {', '.join(ports)}. {remedy}"
