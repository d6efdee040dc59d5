"""Compares the facts that the hosts report with the stack file, and with one another."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...config import ClusterConfig
from ...plan import Plan, settings, summary
from ...plan.expiry import RENEWAL_DAYS
from ...state.status import NodeFacts, NodeObject
from .clocks import Offset, clock_problems

_DAY = 86400
_BACKUP_SECONDS = {"hourly": 3600, "daily": _DAY, "weekly": 7 * _DAY}
_REPAIR = "Increment reconcile, and run `pulumi up`."
_MORE_QUOTA = "Set a higher etcd.extraArgs.quota-backend-bytes, and run `pulumi up`."
#: What an API server says of a token when it lacks the issuer's discovery document or keys, or still waits for them.
_NO_ISSUER = ("authenticator not initialized", "fetching keys", "deadline exceeded", "Timeout")


@dataclass(frozen=True)
class Answer:
    facts: NodeFacts
    clock: Offset


@dataclass
class NodeStatus:
    role: str | None
    #: Ready, NotReady, unknown, unreachable, offline, lost, or not joined.
    health: str
    version: str | None = None
    certificates_expire: str | None = None
    last_backup: str | None = None
    #: The keys in which `rollout.only` holds the node back.
    held_back: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def status_of_nodes(
    plan: Plan, answers: Mapping[str, Answer], errors: Mapping[str, str], now: datetime.datetime
) -> dict[str, NodeStatus]:
    """`errors` says, for each host that was asked and gave no answer, why."""
    config = plan.config
    node_objects: dict[str, NodeObject] = {}
    for answer in answers.values():
        node_objects |= answer.facts.node_objects
    clocks = clock_problems({name: answer.clock for name, answer in answers.items()})
    control_planes = [answer.facts for name, answer in answers.items() if config.nodes[name].runs_api_server]
    etcd_members = [answer.facts for name, answer in answers.items() if config.nodes[name].runs_etcd]
    nodes, held = {}, summary.held_back(plan)
    for name, node in sorted(config.nodes.items()):
        if name not in answers:
            nodes[name] = _without_an_answer(plan, name, errors.get(name))
            continue
        facts = answers[name].facts
        if name in held:
            problems = [f"is held back by rollout.only in {', '.join(held[name])}. Add it there, and run `pulumi up`."]
        else:
            problems = list(_pending_changes(plan, name, facts))
        if node.has_node_object:
            problems += _kubelet_certificate(facts)
        problems += _host(facts)
        if node.has_node_object:
            problems += _node_object(config, name, node_objects)
        if name in clocks:
            problems.append(clocks[name])
        if not node.is_worker:
            problems += _static_pods(config, facts, now.timestamp())
        if node.runs_api_server:
            problems += _encryption_keys(config, facts, control_planes)
        if node.runs_etcd:
            problems += _etcd(facts, etcd_members)
        if node.runs_api_server:
            problems += _backups(config, facts, now.timestamp())
        nodes[name] = NodeStatus(
            role=node.role,
            health=_health(node_objects.get(name)) if node.has_node_object else _health_of_etcd(facts),
            version=facts.kubelet_version or None,
            certificates_expire=_date(facts.certificates_expire),
            last_backup=_date(facts.last_backup),
            held_back=held.get(name, []),
            problems=problems,
        )
    for name in sorted({*node_objects, *plan.membership.leaving} - config.nodes.keys()):
        remedy = "`pulumi up` removes it." if name in plan.membership.leaving else "Add it there, or delete the Node."
        nodes[name] = NodeStatus(None, "unknown", problems=[f"is not in the stack file. {remedy}"])
    return nodes


def _health(node_object: NodeObject | None) -> str:
    if node_object is None:
        return "unknown"
    return "Ready" if node_object.is_ready else "NotReady"


def _health_of_etcd(facts: NodeFacts) -> str:
    return "NotReady" if facts.unhealthy_components else "Ready"


def _without_an_answer(plan: Plan, name: str, error: str | None) -> NodeStatus:
    node = plan.config.nodes[name]
    if error is not None:
        return NodeStatus(node.role, "unreachable", problems=[error])
    if node.offline:
        return NodeStatus(node.role, "offline", problems=["is marked offline, and was not looked at."])
    if node.lost and name in plan.membership.to_force_remove:
        return NodeStatus(node.role, "lost", problems=["has not been removed from the cluster. Run `pulumi up`."])
    if node.lost:
        return NodeStatus(node.role, "lost")
    return NodeStatus(node.role, "not joined", problems=["has not joined. Run `pulumi up`."])


def _pending_changes(plan: Plan, name: str, facts: NodeFacts) -> Iterator[str]:
    config = plan.config
    differing = settings.differences(facts.settings, settings.of_node(config, name))
    if name == config.first and not plan.update.defers_configuring:
        # kube-proxy's settings are the cluster's, and the host that last changed them may be another.
        differing += settings.differences(plan.update.configured, settings.of_proxy(config))
    if differing:
        yield f"differs from the stack file in {', '.join(dict.fromkeys(differing))}. Run `pulumi up`."
    elif config.reboot > facts.reboot:
        yield "has not had the reboot that the stack file asks for. Run `pulumi up`."
    elif name in plan.update.nodes:
        yield "has a rolling update pending. Run `pulumi up`."


def _kubelet_certificate(facts: NodeFacts) -> Iterator[str]:
    if facts.kubelet_expires < facts.clock_at_end:
        remedy = "Run `pulumi up`; if that has nothing to do, increment reconcile."
        yield f"its kubelet's certificate has expired, or is missing. {remedy}"


def _host(facts: NodeFacts) -> Iterator[str]:
    if facts.recorded_version and facts.kubelet_version != facts.recorded_version:
        yield f"has kubelet {facts.kubelet_version or 'missing'} in place of {facts.recorded_version}. {_REPAIR}"
    if facts.stopped_services:
        yield f"stopped: {', '.join(facts.stopped_services)}. {_REPAIR}"
    if facts.kernel_settings_off:
        yield f"switched off: {', '.join(facts.kernel_settings_off)}. {_REPAIR}"
    if facts.edited_files:
        remedy = "Put what you want to keep in the stack file. Then increment reconcile, which writes over the edit."
        yield f"edited or removed by hand: {', '.join(facts.edited_files)}. {remedy}"


def _node_object(config: ClusterConfig, name: str, node_objects: Mapping[str, NodeObject]) -> Iterator[str]:
    if not node_objects:
        yield "cannot be checked, as no API server answers."
        return
    if name not in node_objects:
        yield "has no Node. Restart its kubelet."
        return
    live = node_objects[name]
    if not live.is_ready:
        yield "is not Ready. `kubectl describe node` says why."
    if live.is_cordoned_by_slipway:
        yield "is cordoned by a rolling update that has not ended. Run `pulumi up`."
    lacking = [f"{key}={value}" for key, value in config.labels_of(name).items() - live.labels.items()]
    lacking += [str(taint) for taint in config.taints_of(name) if taint not in live.taints]
    if lacking:
        remedy = "Run `pulumi up`; if that has nothing to do, increment reconcile."
        yield f"lacks these labels or taints: {', '.join(sorted(lacking))}. {remedy}"


def _static_pods(config: ClusterConfig, facts: NodeFacts, now: float) -> Iterator[str]:
    if facts.unhealthy_components:
        yield f"unhealthy: {', '.join(facts.unhealthy_components)}. Look at the logs with crictl."
    lacks_issuer = any(words in facts.oidc_error for words in _NO_ISSUER)
    if lacks_issuer and "kube-apiserver" not in facts.unhealthy_components:
        remedy = "Check the issuer's URL and CA, and this host's DNS and route to it."
        yield f"its API server cannot reach the OIDC issuer, so OIDC logins fail. {remedy}"
    if facts.certificates_expire < now + RENEWAL_DAYS * _DAY:
        yield f"has certificates that expire within {RENEWAL_DAYS} days, or have expired. {_REPAIR}"
    if facts.ca_expires and facts.ca_expires < now + 365 * _DAY:
        yield f"has a CA that expires on {_date(facts.ca_expires)}. Increment certificates.authority."
    is_wanted = {
        "slipway-backup.timer": config.backup.enabled,
        "slipway-certificates.timer": config.certificates.auto_renew,
        "slipway-kubelets.timer": config.signs_kubelets,
    }
    stopped = [timer for timer in facts.stopped_timers if is_wanted[timer]]
    if stopped:
        yield f"stopped: {', '.join(stopped)}. {_REPAIR}"


def _encryption_keys(config: ClusterConfig, facts: NodeFacts, control_planes: list[NodeFacts]) -> Iterator[str]:
    if not config.encrypts:
        return
    counts = Counter(each.encryption_keys for each in control_planes if each.encryption_keys)
    if not facts.encryption_keys or facts.encryption_keys != counts.most_common(1)[0][0]:
        yield "lacks the others' encryption keys. Finish the rotation, or copy their file here."


def _etcd(facts: NodeFacts, members: list[NodeFacts]) -> Iterator[str]:
    if "CORRUPT" in facts.etcd_alarms:
        remedy = "Replace the member that `etcdctl alarm list` names, or restore a backup."
        yield f"etcd refuses writes, as a member's data is damaged (alarm CORRUPT). {remedy}"
    if "NOSPACE" in facts.etcd_alarms:
        yield f"etcd refuses writes, as it has reached its quota (alarm NOSPACE). {_MORE_QUOTA}"
    elif len(facts.etcd_space) == 2:
        size, quota = facts.etcd_space
        if 0 < 0.9 * quota <= size:
            yield f"etcd uses {size / quota:.0%} of its quota of {quota / 2**20:.0f} MiB. {_MORE_QUOTA}"
    clusters = Counter(each.etcd_cluster for each in members if each.etcd_cluster)
    is_in_majority = clusters[facts.etcd_cluster] * 2 > clusters.total()
    if facts.etcd_cluster and not is_in_majority:
        yield "its etcd is of another cluster than the others'. Stop it, and mark it lost."


def _backups(config: ClusterConfig, facts: NodeFacts, now: float) -> Iterator[str]:
    if not config.backup.enabled:
        return
    see_log = "See /var/log/slipway/backup.log."
    if facts.missing_programs:
        yield f"lacks {facts.missing_programs}, which backup.copyCommand runs. Install it."
    newest = max(facts.last_scheduled_backup, facts.backups_since or now)
    if facts.backup_result not in ("", "success"):
        yield f"its last scheduled backup, or the copy of it, failed: {facts.backup_failure or see_log}"
    elif newest < now - 2 * _BACKUP_SECONDS[config.backup.schedule]:
        yield f"has missed its scheduled backups. {see_log}"


def _date(seconds: int) -> str | None:
    if not seconds:
        return None
    return f"{datetime.datetime.fromtimestamp(seconds, datetime.UTC):%FT%TZ}"
