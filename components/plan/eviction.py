"""What the steps that take nodes out of the cluster are sent. Each is None when it has nothing to do."""

from collections.abc import Iterator

from .steps import Plan


def summary(plan: Plan) -> Iterator[str]:
    """For the operator."""
    membership = plan.membership
    if membership.recovers:
        yield f"To recover: {plan.config.first} becomes etcd's only member, unless etcd has a quorum."
    if membership.to_forget:
        yield f"To evict with no drain, as lost or rebuilt: {', '.join(membership.to_forget)}."
    if live := [*membership.leaving, *membership.abandoned]:
        yield f"To drain, evict and reset: {', '.join(sorted(live))}."


def recover(plan: Plan) -> str | None:
    membership = plan.membership
    if not membership.recovers:
        return None
    return plan.on_first(
        "recover",
        nonce=plan.nonce,
        lost_ips=[membership.last_ip(name) for name in membership.to_forget if membership.is_control_plane(name)],
        backup_folder=plan.config.backup.folder,
        kubeadm_seconds=plan.config.timeouts.kubeadm,
    )


def evict_dead(plan: Plan) -> str | None:
    """Before any join: a dead etcd member, or half of one, keeps etcd from taking another."""
    membership = plan.membership
    return _evict(plan, membership.to_forget, membership.abandoned, marks=" ".join(sorted(membership.dead.values())))


def evict_leaving(plan: Plan) -> str | None:
    return _evict(plan, [], plan.membership.leaving, marks="")


def _evict(plan: Plan, dead: list[str], live: list[str], marks: str) -> str | None:
    if not dead and not live:
        return None
    return plan.on_first(
        "evict",
        nonce=plan.nonce,
        dead=dead,
        live=live,
        ips={name: plan.membership.last_ip(name) for name in (*dead, *live)},
        new_ips={name: plan.config.nodes[name].cluster_ip for name in dead if name in plan.membership.rebuilt},
        forced=" ".join(name for name in (*dead, *live) if name in plan.config.force_drain),
        marks=marks,
        drain_seconds=plan.config.timeouts.drain,
        kubeadm_seconds=plan.config.timeouts.kubeadm,
    )
