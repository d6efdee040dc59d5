"""Replacing the CAs and the service-account key, which together are an authority. See docs/authorities.md."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..config import ClusterConfig, Problem
from ..state import Settings, records
from ..state.reports import AuthorityNumbers, DroppedReport, PublishedReport, SignedReport, WithdrawnReport
from .membership import Membership, quorum
from .wording import listed

_AUTHORITY, _TRUST_FROM = ("certificates", "authority"), ("certificates", "trustFrom")
#: With one of these, a component does not read the file that a rotation replaces.
_OWN_FILES = {
    "apiServer": (
        *("client-ca-file", "requestheader-client-ca-file", "etcd-cafile", "etcd-certfile"),
        *("service-account-signing-key-file", "tls-cert-file"),
    ),
    "controllerManager": ("cluster-signing-cert-file", "root-ca-file", "service-account-private-key-file"),
    "etcd": ("trusted-ca-file", "peer-trusted-ca-file", "cert-file", "peer-cert-file"),
}


def wanted_numbers(config: ClusterConfig) -> AuthorityNumbers:
    return AuthorityNumbers(authority=config.certificates.authority, trust_from=config.certificates.trust_from)


def as_settings(numbers: AuthorityNumbers) -> Settings:
    return {".".join(_AUTHORITY): str(numbers.authority), ".".join(_TRUST_FROM): str(numbers.trust_from)}


def in_settings(settings: Settings) -> Settings:
    """Returns both keys, from a host's record or a backup's."""
    return as_settings(AuthorityNumbers.model_validate(settings))


def _newest(found: Iterable[AuthorityNumbers | None]) -> AuthorityNumbers:
    known = [each for each in found if each]
    return AuthorityNumbers(
        authority=max(each.authority for each in known), trust_from=max(each.trust_from for each in known)
    )


@dataclass(frozen=True)
class AuthorityRotation:
    membership: Membership

    @cached_property
    def wanted(self) -> AuthorityNumbers:
        return wanted_numbers(self.membership.config)

    @cached_property
    def of_cluster(self) -> AuthorityNumbers:
        """What all control planes that were online have reached."""
        state = self.membership.state
        if state.control_plane is None:
            return self.wanted
        first = state.joined.get(self.membership.config.first, state.control_plane)
        joined_with = AuthorityNumbers.model_validate(first.settings)
        return _newest([joined_with, state.report(PublishedReport), state.report(WithdrawnReport)])

    def of_node(self, name: str) -> AuthorityNumbers:
        state = self.membership.state
        reports = [state.report(SignedReport, name), state.report(DroppedReport, name)]
        of_this_node = [each for each in reports if each and each.generation == state.node(name).generation]
        return _newest([AuthorityNumbers.model_validate(state.joined[name].settings), *of_this_node])

    # What this run does.

    @property
    def signs(self) -> bool:
        """Whether the cluster gets a new authority."""
        return self.wanted.authority > self.of_cluster.authority

    @property
    def drops(self) -> bool:
        """Whether the cluster stops trusting an old one."""
        return self.wanted.trust_from > self.of_cluster.trust_from

    @cached_property
    def behind(self) -> list[str]:
        """The nodes that have missed what the cluster has done, such as one that was offline."""
        if self.of_cluster == AuthorityNumbers(authority=1, trust_from=1):
            return []
        return [name for name in self._selected if _newest([self.of_node(name), self.of_cluster]) != self.of_node(name)]

    @cached_property
    def to_sign(self) -> list[str]:
        """The nodes that get the live authority, and certificates of it. They first trust it, if it is new."""
        if not self.signs:
            return self.behind
        return [name for name in self._selected if self.of_node(name).authority < self.wanted.authority]

    @cached_property
    def to_drop(self) -> list[str]:
        if not self.drops:
            return []
        return [name for name in self._selected if self.of_node(name).trust_from < self.wanted.trust_from]

    @property
    def has_dropped(self) -> bool:
        """Whether an authority has lost its trust under this state, so that a node may come back with old pods."""
        return self.membership.state.has(WithdrawnReport.key())

    @property
    def has_begun(self) -> bool:
        """Whether an earlier run has begun what this one does."""
        if self.signs:
            return self._attempted(records.SIGNING) == self.wanted.authority
        return self._attempted(records.DROPPING) == self.wanted.trust_from

    # What the operator is told.

    def summary(self) -> Iterator[str]:
        pods, wanted = "etcd, the control plane and the kubelet", self.wanted
        if self.signs:
            yield f"To take a backup, and replace the CAs and the service-account key by authority {wanted.authority}."
            yield f"  Restarts {pods} twice, one host at a time; each worker's kubelet once; and no pod."
        elif self.behind:
            yield f"To bring authority {self.wanted.authority} to {listed(self.behind)}. Restarts their components."
        if self.drops:
            yield f"To stop trusting the authorities before {wanted.trust_from}, with their certificates and tokens."
            yield f"  Restarts each pod that holds one of their tokens or CAs; then {pods}, as in a rolling update."

    def warnings(self) -> Iterator[Problem]:
        if self.wanted.trust_from < self.wanted.authority:
            text = f"is {self.wanted.trust_from}, so the authorities before {self.wanted.authority} are still trusted."
            yield Problem(_TRUST_FROM, f"{text} Set it to {self.wanted.authority} to end that.")

    def refusals(self, is_upgrade: bool) -> Iterator[Problem]:
        yield from self._numbers()
        if not self.signs and not self.drops:
            yield from self._first_control_plane()
            return
        key, membership = _AUTHORITY if self.signs else _TRUST_FROM, self.membership
        changing = [*membership.joining, *membership.leaving, *([] if self.has_begun else membership.to_force_remove)]
        remedy = "Make these edits in runs of their own."
        if is_upgrade:
            yield Problem(key, f"cannot change beside an upgrade. {remedy}")
        elif changing:
            yield Problem(key, f"cannot change while nodes come or go: {listed(set(changing))}. {remedy}")
        elif membership.config.rollout.only:
            yield Problem(key, "needs every node. Remove rollout.only.")
        elif self.signs and self.behind:
            yield Problem(key, f"cannot change until {listed(self.behind)} has caught up. Run `up` once without that.")
        yield from self._first_control_plane()
        yield from self._spare_member(key)
        for section, flags in _OWN_FILES.items():
            for flag in sorted(membership.config.components[section].extra_args.keys() & flags):
                yield Problem(key, f"would not replace the file of {section}.extraArgs.{flag}. Remove that flag first.")

    def _numbers(self) -> Iterator[Problem]:
        wanted, live = self.wanted, self.of_cluster
        authority = max(live.authority, self._attempted(records.SIGNING))
        trust_from = max(live.trust_from, self._attempted(records.DROPPING))
        if wanted.authority < authority:
            yield Problem(_AUTHORITY, f"is {wanted.authority}, and cannot go back. Set it to {authority}.")
        elif wanted.authority > live.authority + 1:
            yield Problem(_AUTHORITY, f"is {wanted.authority}, and goes up by one. Set it to {live.authority + 1}.")
        if wanted.trust_from < trust_from:
            yield Problem(_TRUST_FROM, f"is {wanted.trust_from}, and cannot go back. Set it to {trust_from}.")

    def _first_control_plane(self) -> Iterator[Problem]:
        """The keys are read from it, so it must have the newest."""
        membership, first = self.membership, self.membership.config.first
        if first not in membership.joined:
            return
        numbers = {name: self.of_node(name) for name in membership.api_servers(membership.reachable)}
        ahead = [name for name, each in numbers.items() if _newest([each, numbers[first]]) != numbers[first]]
        if ahead:
            text = f"{first} has missed a change of the authorities. Name {ahead[0]} until {first} has caught up."
            yield Problem(("firstControlPlane",), text)

    def _spare_member(self, key: tuple[str, str]) -> Iterator[Problem]:
        members = self.membership.etcd_members(self.membership.joined)
        offline = [name for name in members if self.membership.config.nodes[name].offline]
        if offline and len(members) - len(offline) <= quorum(len(members)):
            text = f"restarts each member of etcd, and none can be spared while {listed(offline)} is offline."
            yield Problem(key, f"{text} Bring it back first, or mark it lost.")

    def _attempted(self, record: str) -> int:
        return int(self.membership.state.record_text(record) or 0)

    @cached_property
    def _selected(self) -> list[str]:
        return [name for name in self.membership.reachable if self.membership.config.is_in_rollout(name)]
