"""Changes that a live cluster cannot take, refused from the config and the state alone."""

from collections.abc import Iterator

from .. import catalog
from ..config import Problem
from ..state import Settings
from ..state.reports import TeardownReport
from . import canaries, flags, hooks, host_settings, proxy_mode, separate_etcd, settings
from .membership import Membership
from .plan import Plan
from .settings import VERSION, differences
from .takeover import progress as takeover

_IMMUTABLE = "It cannot change on a live cluster: put it back, or build a new cluster."
_JOIN_AGAIN = "Put it back. To change it, delete the node's entry, run `up`, and add it again."


def refusals(plan: Plan) -> list[Problem]:
    cluster = plan.state.control_plane
    misplaced = [*separate_etcd.moves(plan), *separate_etcd.absent_members(plan), *takeover.refusals(plan)]
    if cluster is None or misplaced:
        return misplaced
    problems = [
        *changed((), cluster.settings, settings.immutable(plan.config), _IMMUTABLE),
        *_kube_proxy(plan),
        *_version(plan),
        *_first_control_plane(plan.membership),
        *_identities(plan.membership),
        *_absences(plan),
        *separate_etcd.refusals(plan),
        *_removals_while_adopting(plan.membership),
        *_systems(plan),
    ]
    if plan.config.restore_from not in (None, cluster.restore_from):
        text = "is for a new stack with blank hosts, and this one has a cluster. Remove it, or make a new stack."
        problems.append(Problem(("restoreFrom",), text))
    return problems or [
        *plan.key_rotation.refusals(),
        *plan.authority.refusals(plan.update.is_upgrade),
        *proxy_mode.refusals(plan),
        *canaries.refusals(plan),
        *hooks.refusals(plan),
    ]


def warnings(plan: Plan) -> Iterator[Problem]:
    config, membership = plan.config, plan.membership
    if config.adopt:
        text = "is set, so this state takes hosts from any other, and `destroy` resets none."
        yield Problem(("adopt",), f"{text} Remove it once `up` has succeeded.")
    if config.recover_from and not membership.recovers:
        yield Problem(("recoverFrom",), "has nothing to do. Remove it, so that it cannot act by surprise.")
    elif plan.state.has_cluster and not membership.has_quorum and not membership.recovers:
        remedy = "Bring one back, or see docs/recovery.md for recoverFrom. `destroy` needs no quorum."
        members = "members" if config.has_separate_etcd else "control planes"
        yield Problem(("nodes",), f"has too few {members} left for etcd, so `up` will stop. {remedy}")
    yield from _flags_that_lack_items(plan)
    yield from plan.authority.warnings()
    yield from proxy_mode.warnings(plan)


def _flags_that_lack_items(plan: Plan) -> Iterator[Problem]:
    """Updating Slipway restarts nothing, so only the operator can say when these control planes get the items."""
    names = plan.membership.api_servers(plan.membership.joined)
    old = [name for name in names if plan.state.node(name).has_files_of_format_1 and name not in plan.update.nodes]
    if not old:
        return
    for key in flags.with_kept_items(plan.config):
        remedy = "Increment reconcile to add them, which restarts that component on one control plane at a time."
        yield Problem(tuple(key.split(".", 2)), f"still replaces kubeadm's own items on {', '.join(old)}. {remedy}")


def changed(path: tuple[str, ...], was: Settings, wanted: Settings, remedy: str) -> Iterator[Problem]:
    for key in differences(was, wanted):
        text = f"was {was.get(key) or 'unset'} and is now {wanted[key] or 'unset'}. {remedy}"
        yield Problem((*path, *key.split(".")), text)


def _kube_proxy(plan: Plan) -> Iterator[Problem]:
    was, wanted = plan.update.configured.get("kubeProxy.mode"), plan.config.kube_proxy.mode
    if was and was != wanted and "none" in (was, wanted):
        yield Problem(("kubeProxy", "mode"), f"was {was} and is now {wanted}. {_IMMUTABLE}")


def _version(plan: Plan) -> Iterator[Problem]:
    wanted, oldest, newest = plan.config.kubernetes_version, plan.update.versions[0], plan.update.versions[-1]
    live_minor, wanted_minor = catalog.numbers(newest)[1], catalog.numbers(wanted)[1]
    if wanted != newest and oldest != newest:
        text = f"is {wanted}, and the upgrade from {oldest} to {newest} has begun. Set {newest} and finish it first."
    elif catalog.numbers(wanted) < catalog.numbers(newest):
        text = f"{newest} -> {wanted} is a downgrade. Put {newest} back; to go back, restore a backup in a new stack."
    elif wanted_minor > live_minor + 1:
        between = [catalog.newest_patch(f"1.{minor}") for minor in range(live_minor + 1, wanted_minor)]
        text = f"skips a minor. Run one `up` for each step of {' -> '.join([newest, *between, wanted])}."
    else:
        return
    yield Problem((VERSION,), text)


def _first_control_plane(membership: Membership) -> Iterator[Problem]:
    first = membership.config.first
    if first in membership.joined:
        return
    cause = f"{first} was rebuilt or reset" if first in membership.rebuilt else f"{first} has not joined yet"
    others, leaving = membership.api_servers(membership.reachable), membership.api_servers(membership.leaving)
    if others:
        remedy = f"Name one of {', '.join(others)}; {first} can be named once it has joined."
    elif leaving:
        remedy = f"Keep {leaving[0]} as the first for one `up`, in which {first} joins."
    else:
        remedy = "No other control plane is left: restore a backup in a new stack."
    yield Problem(("firstControlPlane",), f"{cause}, and would bootstrap a second cluster. {remedy}")


def _identities(membership: Membership) -> Iterator[Problem]:
    config, records = membership.config, membership.state.joined
    for name in sorted({*membership.joined, *membership.rebuilt}):
        wanted = settings.identity(config, name)
        if name in membership.rebuilt:
            wanted = {"role": wanted["role"]}
        yield from changed(("nodes", name), records[name].settings, wanted, _JOIN_AGAIN)
    leaving_by_ip = {records[name].ip: name for name in membership.leaving}
    for name in sorted(membership.unjoined):
        old_name = leaving_by_ip.get(config.nodes[name].cluster_ip)
        if old_name:
            remedy = f"Put {old_name} back. To rename it, delete its entry, run `up`, and then add {name}."
            yield Problem(("nodes", name), f"has the ip of {old_name}, and a node's name cannot change. {remedy}")


def _systems(plan: Plan) -> Iterator[Problem]:
    """Preflight does the same for a node that has yet to join."""
    for name in plan.membership.reachable:
        facts = plan.state.node(name).facts
        if facts:
            yield from host_settings.refusals(plan.config, name, facts)


def _removals_while_adopting(membership: Membership) -> Iterator[Problem]:
    """The node's host would not be reset, and its kubelet would join again."""
    for name in membership.leaving:
        if membership.config.adopt or membership.state.notes(TeardownReport.key(name)).adopting:
            remedy = "Put its entry back, run `up` without adopt, and then delete the entry."
            yield Problem(("nodes", name), f"cannot be reset while the cluster is being adopted. {remedy}")


def _absences(plan: Plan) -> Iterator[Problem]:
    config, membership, update = plan.config, plan.membership, plan.update
    changes_binaries = update.is_upgrade or any(map(update.changes_binaries, membership.joined))
    offline = sorted(name for name, node in config.nodes.items() if node.offline)
    etcd_members, etcd_grows = membership.etcd_members(membership.joined), membership.etcd_members(membership.joining)
    for name in offline:
        remedy = "Bring it back first, or mark it lost."
        if changes_binaries:
            yield Problem(("nodes", name, "offline"), f"would miss the upgrade. {remedy}")
        elif etcd_grows and name in etcd_members:
            yield Problem(("nodes", name, "offline"), f"keeps etcd from taking a new member. {remedy}")
    if update.is_upgrade:
        control_planes = membership.api_servers(membership.leaving)
        for name in sorted({*control_planes, *membership.etcd_members(membership.leaving)}):
            what = "a control plane" if name in control_planes else "a member of etcd"
            text = f"is {what}, which cannot leave during an upgrade. Put it back until that is done."
            yield Problem(("nodes", name), text)
    if config.recover_from and not membership.recovers and not membership.has_quorum:
        member = "member of etcd" if config.has_separate_etcd else "control plane"
        text = f"keeps one {member} alone. Mark every other one lost; wiped, they can join again afterwards."
        yield Problem(("recoverFrom",), text)
