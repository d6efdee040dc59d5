"""Judges the facts that components/host/command_line/status.sh reports, against the stack file."""

import base64
import collections
import datetime
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...config import ClusterConfig
from ...config.taints import Taint
from ...plan import Plan, settings
from ...plan.expiry import RENEWAL_DAYS
from ...plan.rolling_update import RollingUpdate
from ...state import Settings as Report
from ...state import loose
from ...steps.files import api_server
from .clocks import Offset, clock_problems

#: The one fact about a host that gave none.
ERROR = "error"
#: Facts of this machine: its time before it asked the host, and after the answer.
ASKED, ANSWERED = "asked", "answered"
_DAY = 86400
_BACKUP_SECONDS = {"hourly": 3600, "daily": _DAY, "weekly": 7 * _DAY}
_REPAIR = "Increment reconcile, and run `pulumi up`."
_MORE_QUOTA = "Set a higher etcd.extraArgs.quota-backend-bytes, and run `pulumi up`."
#: What an API server says of a token when it lacks the issuer's discovery document or keys, or still waits for them.
_NO_ISSUER = ("authenticator not initialized", "fetching keys", "deadline exceeded", "Timeout")


@dataclass
class NodeStatus:
    role: str | None
    #: Ready, NotReady, unknown, unreachable, offline, lost, or not joined.
    health: str
    version: str | None = None
    certificates_expire: str | None = None
    last_backup: str | None = None
    problems: list[str] = field(default_factory=list)


def judge(plan: Plan, facts: Mapping[str, Report], now: datetime.datetime) -> dict[str, NodeStatus]:
    config = plan.config
    in_api = {key[5:]: line for found in facts.values() for key, line in found.items() if key.startswith("node.")}
    clusters = collections.Counter(filter(None, (found.get("etcd_cluster") for found in facts.values())))
    keys = [found["keys"] for found in facts.values() if found.get("keys")]
    most_have_keys, nodes = max(keys, key=keys.count, default=""), {}
    clocks = clock_problems({name: _offset(found) for name, found in facts.items() if ERROR not in found})
    roll = plan.update
    for name, node in sorted(config.nodes.items()):
        if name not in facts or ERROR in facts[name]:
            nodes[name] = _unseen(plan, name, facts.get(name))
            continue
        found, line = facts[name], in_api.get(name)
        problems = [*_host(plan, roll, name, found), *_in_the_api(config, name, line, api_answers=bool(in_api))]
        if name in clocks:
            problems.append(clocks[name])
        if node.runs_api_server:
            problems += _control_plane(config, found, now.timestamp())
            if config.encrypts and (found["keys"] != most_have_keys or not found["keys"]):
                problems.append("lacks the others' encryption keys. Finish the rotation, or copy their file here.")
            if len(clusters) > 1 and clusters[found["etcd_cluster"]] * 2 <= clusters.total():
                problems.append("its etcd is of another cluster than the others'. Stop it, and mark it lost.")
        health = "unknown" if line is None else "Ready" if line.startswith("True|") else "NotReady"
        dates = (_date(found.get(key)) for key in ("expires", "last_backup"))
        nodes[name] = NodeStatus(node.role, health, found["kubelet"] or None, next(dates), next(dates), problems)
    for name in sorted({*in_api, *plan.membership.leaving} - config.nodes.keys()):
        remedy = "`pulumi up` removes it." if name in plan.membership.leaving else "Add it there, or delete the Node."
        nodes[name] = NodeStatus(None, "unknown", problems=[f"is not in the stack file. {remedy}"])
    return nodes


def _unseen(plan: Plan, name: str, found: Report | None) -> NodeStatus:
    node = plan.config.nodes[name]
    if found:
        return NodeStatus(node.role, "unreachable", problems=[found[ERROR]])
    if node.offline:
        return NodeStatus(node.role, "offline", problems=["is marked offline, and was not looked at."])
    if node.lost:
        is_pending = name in plan.membership.to_force_remove
        return NodeStatus(node.role, "lost", problems=["has not been evicted. Run `pulumi up`."] * is_pending)
    return NodeStatus(node.role, "not joined", problems=["has not joined. Run `pulumi up`."])


def token_review(config: ClusterConfig) -> str:
    """For a token of the OIDC issuer that nobody has signed. Empty if there is no issuer."""
    flags = api_server.flags(config) | config.api_server.extra_args
    if not flags.get("oidc-issuer-url") or not flags.get("oidc-client-id"):
        return ""
    header = {"alg": (flags.get("oidc-signing-algs") or ["RS256"])[0].partition(",")[0], "kid": "slipway-status"}
    claims = {"iss": flags["oidc-issuer-url"][-1], "aud": flags["oidc-client-id"][-1], "exp": 2**32}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in (header, claims, ""))
    return json.dumps(
        {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": ".".join(parts)}}
    )


def _offset(found: Report) -> Offset:
    start, end = int(found["clock_at_start"]), int(found["clock_at_end"])
    return Offset.between(float(found[ASKED]), start, end, float(found[ANSWERED]))


def _host(plan: Plan, roll: RollingUpdate, name: str, found: Report) -> Iterator[str]:
    config, record = (
        plan.config,
        {key.removeprefix("member."): found[key] for key in found if key.startswith("member.")},
    )
    wanted = settings.of_node(config, name)
    if name == config.first:
        record, wanted = record | _configured(plan, record), wanted | settings.of_proxy(config)
    if keys := settings.differences(record, wanted):
        yield f"differs from the stack file in {', '.join(keys)}. Run `pulumi up`."
    elif config.reboot > int(record.get("reboot", 0)):
        yield "has not had the reboot that the stack file asks for. Run `pulumi up`."
    elif name in roll.nodes:
        yield "has a rolling update pending. Run `pulumi up`."
    if int(found["kubelet_expires"] or 0) < int(found["clock_at_end"]):
        remedy = "Run `pulumi up`; if that has nothing to do, increment reconcile."
        yield f"its kubelet's certificate has expired, or is missing. {remedy}"
    if found["kubelet"] != record[settings.VERSION]:
        yield f"has kubelet {found['kubelet'] or 'missing'} in place of {record[settings.VERSION]}. {_REPAIR}"
    for key, what in (("stopped", "stopped"), ("kernel", "switched off")):
        if found[key]:
            yield f"{what}: {', '.join(found[key].split())}. {_REPAIR}"
    if found["edited"]:
        remedy = "Put what you want to keep in the stack file. Then increment reconcile, which writes over the edit."
        yield f"edited or removed by hand: {', '.join(found['edited'].split())}. {remedy}"


def _configured(plan: Plan, record: Report) -> Report:
    """kube-proxy's settings are the cluster's, and the host that last changed them may be another."""
    saved = loose.saved(plan.state, "configure").report or record
    return {key: value for key, value in saved.items() if key.startswith("kubeProxy.")}


def _in_the_api(config: ClusterConfig, name: str, line: str | None, api_answers: bool) -> Iterator[str]:
    if line is None:
        yield "has no Node. Restart its kubelet." if api_answers else "cannot be checked, as no API server answers."
        return
    ready, is_cordoned, labels, taints = line.split("|", 3)
    if ready != "True":
        yield "is not Ready. `kubectl describe node` says why."
    if is_cordoned:
        yield "is cordoned by a roll that has not ended. Run `pulumi up`."
    has = {Taint(each["key"], each.get("value", ""), each["effect"]) for each in json.loads(taints or "[]")}
    lacking = [f"{key}={value}" for key, value in config.nodes[name].labels.items() - json.loads(labels).items()]
    if lacking := sorted([*lacking, *map(str, set(config.taints_of(name)) - has)]):
        yield f"lacks these labels or taints: {', '.join(lacking)}. Run `pulumi up`, or else raise reconcile."


def _control_plane(config: ClusterConfig, found: Report, now: float) -> Iterator[str]:
    if found["unhealthy"]:
        yield f"unhealthy: {', '.join(found['unhealthy'].split())}. Look at the logs with crictl."
    yield from _etcd(found)
    if any(words in found["oidc_error"] for words in _NO_ISSUER) and "kube-apiserver" not in found["unhealthy"]:
        remedy = "Check the issuer's URL and CA, and this host's DNS and route to it."
        yield f"its API server cannot reach the OIDC issuer, so OIDC logins fail. {remedy}"
    if int(found["expires"] or 0) < now + RENEWAL_DAYS * _DAY:
        yield f"has certificates that expire within {RENEWAL_DAYS} days, or have expired. {_REPAIR}"
    if found["ca_expires"] and int(found["ca_expires"]) < now + 365 * _DAY:
        yield f"has a CA that expires on {_date(found['ca_expires'])}. Slipway does not renew CAs."
    timers = {
        "slipway-backup.timer": config.backup.enabled,
        "slipway-certificates.timer": config.certificates.auto_renew,
        "slipway-kubelets.timer": config.signs_kubelets,
    }
    if stopped := [timer for timer in found["stopped_timers"].split() if timers[timer]]:
        yield f"stopped: {', '.join(stopped)}. {_REPAIR}"
    if config.backup.enabled:
        yield from _backups(config, found, now)


def _etcd(found: Report) -> Iterator[str]:
    alarms = found["etcd_alarms"].split()
    if "CORRUPT" in alarms:
        remedy = "Replace the control plane that `etcdctl alarm list` names, or restore a backup."
        yield f"etcd refuses writes, as a member's data is damaged (alarm CORRUPT). {remedy}"
    if "NOSPACE" in alarms:
        yield f"etcd refuses writes, as it has reached its quota (alarm NOSPACE). {_MORE_QUOTA}"
    elif len(found["etcd_space"].split()) == 2:
        size, quota = map(float, found["etcd_space"].split())
        if 0 < 0.9 * quota <= size:
            yield f"etcd uses {size / quota:.0%} of its quota of {quota / 2**20:.0f} MiB. {_MORE_QUOTA}"


def _backups(config: ClusterConfig, found: Report, now: float) -> Iterator[str]:
    see_log = "See /var/log/slipway/backup.log."
    if found["missing_programs"]:
        yield f"lacks {found['missing_programs']}, which backup.copyCommand runs. Install it."
    newest = max(int(found["last_scheduled_backup"] or 0), int(found["backups_since"] or now))
    if found["backup_result"] not in ("", "success"):
        yield f"its last scheduled backup, or the copy of it, failed: {found['backup_failure'] or see_log}"
    elif newest < now - 2 * _BACKUP_SECONDS[config.backup.schedule]:
        yield f"has missed its scheduled backups. {see_log}"


def _date(seconds: str | None) -> str | None:
    return f"{datetime.datetime.fromtimestamp(int(seconds), datetime.UTC):%FT%TZ}" if seconds else None
