"""The plan in the operator's words. It stays short however many nodes there are, and leaves out no deletion."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..documents import merged
from ..state import Settings
from ..state.reports import CoreDnsReport
from . import hooks, host_settings, settings
from .plan import Plan
from .restarts import restarted_by
from .settings import PROXY_MODE
from .wording import differing, listed, nested, shown

#: The most lines that each kind of change may take. With the lines that stand alone, the plan stays under 40.
_LINES = {"update": 14, "hosts": 5, "labels": 4, "held": 4}
_SEE_DIFF = "`pulumi preview --diff` shows all"


@dataclass(frozen=True)
class _Change:
    """What happens to one node. Nodes whose changes are equal share their lines."""

    #: It continues the line that names the nodes.
    manner: str
    #: By key: from what to what.
    values: tuple[tuple[str, str], ...]
    outcome: str = ""


def changes_of(plan: Plan) -> Iterator[str]:
    membership, update = plan.membership, plan.update
    if membership.recovers:
        yield f"To recover: {plan.config.recover_from} becomes etcd's only member, unless etcd has a quorum."
    if not plan.state.has_cluster:
        origin = (
            f"from {plan.config.restore_from}" if plan.backup else f"of Kubernetes {plan.config.kubernetes_version}"
        )
        yield f"To {'adopt' if plan.config.adopt else 'build'} a cluster {origin} on {listed(membership.unjoined)}."
        if plan.config.adopt:
            yield "  If another tool built it: takes a backup, and restarts containerd, the kubelet, etcd, the control"
            yield "  plane and kube-proxy, a few nodes at a time. No node is drained, and no other pod restarts."
        return
    if membership.joining:
        yield f"To join: {listed(membership.joining)}."
    yield from plan.authority.summary()
    yield from plan.key_rotation.summary()
    selected = [name for name in membership.reachable if plan.config.is_in_rollout(name)]
    yield from _grouped("To change on", selected, lambda name: _on_the_host(plan, name), _LINES["hosts"])
    if update.below_etcd_minimum:
        restarted = "etcd" if plan.config.has_separate_etcd else "etcd and kube-apiserver"
        yield f"To restart {restarted} first, if etcd is too old: {listed(update.below_etcd_minimum)}."
    yield from _grouped("To update on", update.nodes, lambda name: _update(plan, name), _LINES["update"])
    yield from _of_the_cluster(plan)
    yield from _grouped("To change on", membership.joined, lambda name: _on_the_node(plan, name), _LINES["labels"])
    yield from _grouped("Held back by rollout.only on", held_back(plan), lambda n: _held(plan, n), _LINES["held"])
    called = list(_hooks(plan))
    if called:
        yield f"To run these hooks: {', '.join(called)}."


def deletions_of(plan: Plan) -> Iterator[str]:
    membership = plan.membership
    if membership.to_force_remove:
        yield f"To force-remove, as lost or rebuilt: {listed(membership.to_force_remove, None)}."
    etcd_hosts = membership.etcd_hosts(membership.leaving)
    if etcd_hosts:
        yield f"To remove from etcd and reset: {listed(etcd_hosts, None)}."
    drained = [*membership.kubernetes_nodes(membership.leaving), *membership.abandoned]
    if drained:
        yield f"To drain, remove and reset: {listed(drained, None)}."


def held_back(plan: Plan) -> dict[str, list[str]]:
    """Returns, by node that `rollout.only` leaves pending, the keys in which it differs."""
    found = {}
    for name in plan.membership.reachable:
        if plan.config.is_in_rollout(name):
            continue
        keys = plan.update.changes(name)
        if name in plan.update.held and not keys:
            keys = ["reconcile"]
        applied, wanted = _host_settings(plan, name)
        keys += sorted(key for key in {*applied, *wanted} if applied.get(key) != wanted.get(key))
        if keys:
            found[name] = keys
    return found


def settings_of(plan: Plan, name: str) -> dict[str, Any]:
    """Returns what the node has after this run, for `pulumi preview --diff`. None of it is secret."""
    config = plan.config
    wanted, of_the_host = settings.of_node(config, name), host_settings.wanted(config, name)
    if name in plan.state.joined and not config.is_in_rollout(name):
        wanted = {key: plan.state.node(name).applied.get(key, "") for key in wanted}
        of_the_host = host_settings.applied(config, plan.state, name)
    found = _effective(wanted, name) | nested(of_the_host)
    found |= json.loads(host_settings.of_node_object(config, name) or "{}")
    if host_settings.FILES in found:
        found[host_settings.FILES] = sorted(found[host_settings.FILES])
    return found


def _effective(recorded: Settings, name: str) -> dict[str, Any]:
    """A host records its own kubelet settings apart from the cluster's."""
    values = nested(recorded)
    own = values.pop(f"nodes.{name}.kubelet.config", None)
    return values | {"kubelet.config": merged(values.get("kubelet.config", {}), own)} if own else values


def _values(old: Any, new: Any) -> tuple[tuple[str, str], ...]:
    found = {}
    for key, before, after in differing(old, new):
        is_flag_file = "/slipway-files/" in f"{before}{after}"
        if key.startswith(f"{host_settings.FILES}.") or (is_flag_file and ".extraArgs." in key):
            what = "changed" if before and after else "written" if after else "removed"
            found[key.replace(".extraArgs.", ".files.") if is_flag_file else key] = what
        elif ".slipway-flag-files." not in key:
            found[key] = f"{shown(before)} to {shown(after)}"
    return tuple(found.items())


def _settings_that_differ(plan: Plan, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    wanted, applied = settings.of_node(plan.config, name), plan.state.node(name).applied
    return _effective({key: applied.get(key, "") for key in wanted}, name), _effective(wanted, name)


def _update(plan: Plan, name: str) -> _Change:
    update, (old, new) = plan.update, _settings_that_differ(plan, name)
    values = _values(old, new)
    keys = [key for key in {*old, *new} if old.get(key) != new.get(key)]
    if "proxyPassword" in update.changes(name):
        values, keys = (*values, ("proxyPassword", "changed")), [*keys, "proxyPassword"]
    if update.changes_proxy_mode(name):
        values, keys = (*values, (PROXY_MODE, f"to {plan.config.kube_proxy.mode}")), [*keys, PROXY_MODE]
    node = plan.config.nodes[name]
    restarted = ["the host"] if update.reboots(name) else restarted_by(keys, node)
    if update.is_unfinished(name) and not update.reboots(name):
        restarted.append("whatever differs on the host")
    at_once = max(map(len, update.batches)) if node.is_worker else 1
    drain = "with a drain" if update.is_drained(name) else "with no drain"
    manner = f", {'one' if at_once == 1 else at_once} at a time, {drain}"
    return _Change(manner, values, f"Restarts {', '.join(restarted) or 'nothing'}.")


def _host_settings(plan: Plan, name: str) -> tuple[Settings, Settings]:
    return host_settings.applied(plan.config, plan.state, name), host_settings.wanted(plan.config, name)


def _on_the_host(plan: Plan, name: str) -> _Change | None:
    values = _values(*map(nested, _host_settings(plan, name)))
    return _Change(", with no restart", values) if values else None


def _on_the_node(plan: Plan, name: str) -> _Change | None:
    saved = plan.node_objects_applied
    if saved is None:
        return None
    texts = saved.get(name, ""), host_settings.of_node_object(plan.config, name)
    values = _values(*(json.loads(text or "{}") for text in texts))
    return _Change(", with no restart", values) if values else None


def _held(plan: Plan, name: str) -> _Change:
    values = _values(*_settings_that_differ(plan, name)) + _values(*map(nested, _host_settings(plan, name)))
    if plan.update.reboots(name):
        values += (("reboot", "pending"),)
    return _Change("", values or (("reconcile", "pending"),))


def _of_the_cluster(plan: Plan) -> Iterator[str]:
    update, config = plan.update, plan.config
    if update.configures and config.runs_kube_proxy and not any(map(update.changes_proxy_mode, update.nodes)):
        wanted = settings.of_proxy(config) | {settings.VERSION: config.kubernetes_version}
        values = _values(nested({key: update.configured.get(key, "") for key in wanted}), nested(wanted))
        if values:
            upgraded = " and CoreDNS" if settings.VERSION in dict(values) else ""
            yield f"To restart kube-proxy{upgraded} on every node, for {_in_one_line(values)}."
    if update.configures and update.takes_coredns:
        yield "To replace CoreDNS by kubeadm's, whose pods start in turn. Its Corefile and its address stay."
    saved = plan.state.notes(CoreDnsReport.key()).settings or {}
    values = _values(nested(saved), nested(settings.of_coredns(config)))
    if values:
        yield f"To change CoreDNS, whose pods are replaced in turn: {_in_one_line(values)}."


def _in_one_line(values: tuple[tuple[str, str], ...]) -> str:
    more = f" and {len(values) - 3} more" if len(values) > 3 else ""
    return ", ".join(f"{key} {text}" for key, text in values[:3]) + more


def _hooks(plan: Plan) -> Iterator[str]:
    drained = [name for name in plan.update.nodes if plan.update.is_drained(name)]
    nodes = dict.fromkeys(hooks.AROUND_A_DRAIN, drained)
    nodes |= {"afterJoin": hooks.newly_joined(plan), "beforeRemove": hooks.leaving(plan)}
    for key in plan.config.hooks.by_key():
        pending = [name for name in nodes[key] if hooks.is_pending(plan, key, name)]
        if pending:
            yield f"{key} for {listed(pending, 3)}"


def _grouped(lead: str, names: Iterable[str], change_of: Callable[[str], _Change | None], room: int) -> list[str]:
    """Each way of grouping is coarser than the one before it. The first that fits is used."""
    changes = {name: change for name in names if (change := change_of(name))}
    ways: list[Callable[[_Change], object]] = [lambda each: each, lambda each: (each.manner, each.outcome)]
    ways += [lambda each: each.manner, lambda _: None]
    for alike in ways:
        groups: dict[object, dict[str, _Change]] = {}
        for name, change in changes.items():
            groups.setdefault(alike(change), {})[name] = change
        if len(groups) * 3 <= room:
            break
    return [line for group in groups.values() for line in _lines_of(lead, group, room // len(groups))]


def _lines_of(lead: str, group: dict[str, _Change], room: int) -> Iterator[str]:
    changes = list(dict.fromkeys(group.values()))
    texts: dict[str, set[str]] = {}
    for change in changes:
        for key, text in change.values:
            texts.setdefault(key, set()).add(text)
    lines = []
    for key, seen in texts.items():
        is_common = len(seen) == 1 and all(key in dict(change.values) for change in changes)
        lines.append(f"{key}: {min(seen) if is_common else 'differs by node'}")
    manners, outcomes = {change.manner for change in changes}, {change.outcome for change in changes} - {""}
    room -= 1 + bool(outcomes)
    if len(lines) > room:
        lines[room - 1 :] = [f"{len(lines) - room + 1} more settings: {_SEE_DIFF}"]
    if outcomes:
        lines.append(min(outcomes) if len(outcomes) == 1 else "What restarts differs by node.")
    yield f"{lead} {listed(group)}{min(manners) if len(manners) == 1 else ', some with a drain'}:"
    yield from (f"  {line}" for line in lines)
