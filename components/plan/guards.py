"""Changes that a live cluster cannot take, refused from the config and the state alone."""

from collections.abc import Iterator

from .. import catalog
from ..config import Problem
from . import settings
from .history import Report
from .membership import Membership
from .roll import Roll
from .settings import VERSION, differences, value_in

_FOR_GOOD = "It cannot change on a live cluster: put it back, or build a new cluster."
_JOIN_AGAIN = "Put it back. To change it, delete the node's entry, run `up`, and add it again."


def refusals(roll: Roll) -> Iterator[Problem]:
    membership = roll.membership
    config, cluster = membership.config, membership.history.cluster
    if cluster is None:
        return
    yield from changed((), cluster, settings.fixed(config), _FOR_GOOD)
    if ((was := roll.configured.get("kubeProxy.mode")) == "none") != (config.kube_proxy.mode == "none") and was:
        yield Problem(("kubeProxy", "mode"), f"was {was} and is now {config.kube_proxy.mode}. {_FOR_GOOD}")
    yield from _version(roll)
    yield from _first_control_plane(membership)
    yield from _identities(membership)
    yield from _absences(roll)
    yield from _removals_while_adopting(membership)
    if config.restore_from not in (None, cluster.get("restoreFrom")):
        text = "is for a new stack with blank hosts, and this one has a cluster. Remove it, or make a new stack."
        yield Problem(("restoreFrom",), text)


def warnings(membership: Membership) -> Iterator[Problem]:
    config = membership.config
    if config.adopt:
        text = "is set, so this state takes hosts from any other, and `destroy` resets none."
        yield Problem(("adopt",), f"{text} Remove it once `up` has succeeded.")
    if config.recover_from and not membership.recovers:
        yield Problem(("recoverFrom",), "has nothing to do. Remove it, so that it cannot act by surprise.")
    elif membership.history.cluster and not membership.has_quorum and not membership.recovers:
        remedy = "Bring one back, or see docs/operations.md for recoverFrom. `destroy` needs no quorum."
        yield Problem(("nodes",), f"has too few control planes left for etcd, so `up` will stop. {remedy}")


def changed(path: tuple[str, ...], was: Report, wanted: Report, remedy: str) -> Iterator[Problem]:
    for key in differences(was, wanted):
        text = f"was {value_in(was, key) or 'unset'} and is now {wanted[key] or 'unset'}. {remedy}"
        yield Problem((*path, *key.split(".")), text)


def _version(roll: Roll) -> Iterator[Problem]:
    wanted, oldest, newest = roll.membership.config.kubernetes_version, roll.versions[0], roll.versions[-1]
    (_, live_minor, _), (_, minor, _) = catalog.numbers(newest), catalog.numbers(wanted)
    if wanted != newest and oldest != newest:
        text = f"is {wanted}, and the upgrade from {oldest} to {newest} has begun. Set {newest} and finish it first."
    elif catalog.numbers(wanted) < catalog.numbers(newest):
        text = f"{newest} -> {wanted} is a downgrade. Put {newest} back; to go back, restore a backup in a new stack."
    elif minor > live_minor + 1:
        between = (catalog.newest_patch(f"1.{each}") for each in range(live_minor + 1, minor))
        text = f"skips a minor. Run one `up` for each step of {' -> '.join([newest, *between, wanted])}."
    else:
        return
    yield Problem((VERSION,), text)


def _first_control_plane(membership: Membership) -> Iterator[Problem]:
    first = membership.config.first
    if first not in membership.members:
        cause = f"{first} was rebuilt or reset" if first in membership.rebuilt else f"{first} is not a member yet"
        others = [name for name in membership.reachable if membership.is_control_plane(name)]
        if others:
            remedy = f"Name one of {', '.join(others)}; {first} can be named once it has joined."
        elif leaving := [name for name in membership.leaving if membership.is_control_plane(name)]:
            remedy = f"Keep {leaving[0]} as the first for one `up`, in which {first} joins."
        else:
            remedy = "No other control plane is left: restore a backup in a new stack."
        yield Problem(("firstControlPlane",), f"{cause}, and would found a second cluster. {remedy}")


def _identities(membership: Membership) -> Iterator[Problem]:
    config, joined = membership.config, membership.history.members
    for name in sorted({*membership.members, *membership.rebuilt}):
        wanted = settings.identity(config, name)
        if name in membership.rebuilt:
            wanted = {"role": wanted["role"]}
        yield from changed(("nodes", name), joined[name], wanted, _JOIN_AGAIN)
    old_names = {joined[name]["ip"]: name for name in membership.leaving}
    for name in sorted(membership.pending):
        if old := old_names.get(config.nodes[name].cluster_ip):
            remedy = f"Put {old} back. To rename it, delete its entry, run `up`, and then add {name}."
            yield Problem(("nodes", name), f"has the ip of {old}, and a node's name cannot change. {remedy}")


def _removals_while_adopting(membership: Membership) -> Iterator[Problem]:
    """Its host would not be reset, and its kubelet would join again."""
    for name in membership.leaving:
        if membership.config.adopt or membership.history[f"{name}/teardown"].variable("adopting"):
            remedy = "Put its entry back, run `up` without adopt, and then delete the entry."
            yield Problem(("nodes", name), f"cannot be reset while the cluster is being adopted. {remedy}")


def _absences(roll: Roll) -> Iterator[Problem]:
    membership = roll.membership
    config, is_control_plane = membership.config, membership.is_control_plane
    upgrades = roll.is_upgrade or any(map(roll.gets_programs, membership.members))
    for name in (name for name, node in sorted(config.nodes.items()) if node.offline):
        remedy = "Bring it back first, or mark it lost."
        if upgrades:
            yield Problem(("nodes", name, "offline"), f"would miss the upgrade. {remedy}")
        elif name in membership.members and is_control_plane(name) and any(map(is_control_plane, membership.joiners)):
            yield Problem(("nodes", name, "offline"), f"keeps etcd from taking a new member. {remedy}")
    for name in filter(is_control_plane, membership.leaving if roll.is_upgrade else ()):
        text = "is a control plane, which cannot leave during an upgrade. Put it back until that is done."
        yield Problem(("nodes", name), text)
    if config.recover_from and not membership.recovers and not membership.has_quorum:
        text = "keeps one control plane alone. Mark every other one lost; wiped, they can join again afterwards."
        yield Problem(("recoverFrom",), text)
