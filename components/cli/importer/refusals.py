"""Leaves out the settings that Slipway would refuse, unless the stack would then describe another cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...config import ConfigError, Problem, parse
from ...config.problems import KeyPath
from ...plan.wording import listed
from .draft import UNDECIDED, Draft

#: These say which hosts the cluster is on, or cannot change once it exists.
_ESSENTIAL = [
    tuple(key.split("."))
    for key in (
        *("kubernetesVersion", "firstControlPlane", "ssh", "cloudProvider", "hosts.dataDirs", "kubeProxy.mode"),
        *(f"network.{name}" for name in ("cni", "podSubnet", "serviceSubnet", "nodePrefix", "nodePrefixV6")),
        *("network.dnsDomain", "apiEndpoint.mode", "apiEndpoint.address", "apiEndpoint.port"),
        *("addons.calico.encapsulation", "addons.cilium.kubeProxyReplacement"),
        *(f"nodes.*.{name}" for name in ("role", "address", "ip", "port", "ssh", "hosts.dataDirs")),
    )
]


def leave_out_what_is_refused(draft: Draft) -> list[str]:
    """Returns a line for each problem that remains."""
    while True:
        problems = _problems_of(draft)
        removable = {problem: keys for problem, keys in _with_keys(draft, problems) if _may_go(draft, keys)}
        if not removable:
            asked = [Problem(path, f"is {UNDECIDED}, as {why}") for path, why in draft.undecided.items()]
            return list(_lines([*asked, *(each for each in problems if each.path not in draft.undecided)]))
        # Leaving out one of the cluster's keys may settle another's problem. Nodes do not depend on each other.
        of_nodes = [problem for problem in removable if problem.path[0] == "nodes"]
        by_origin: dict[str, list[Problem]] = {}
        for problem in of_nodes or list(removable)[:1]:
            origins = ", ".join(dict.fromkeys(draft.origins[key] for key in removable[problem]))
            by_origin.setdefault(origins, []).append(problem)
        for origins, found in by_origin.items():
            for line in _lines(found):
                draft.decide(f"{origins}: was left out. {line}")
        for key in {key for found in by_origin.values() for problem in found for key in removable[problem]}:
            draft.remove(key)


def _problems_of(draft: Draft) -> list[Problem]:
    try:
        parse(draft.values)
    except ConfigError as error:
        return error.problems
    return []


def _with_keys(draft: Draft, problems: list[Problem]) -> Iterator[tuple[Problem, list[KeyPath]]]:
    """Yields each problem with the imported keys at, under or above its path."""
    under: dict[KeyPath, list[KeyPath]] = {}
    for key in draft.origins:
        for length in range(1, len(key) + 1):
            under.setdefault(key[:length], []).append(key)
    for problem in problems:
        above = [problem.path[:length] for length in range(len(problem.path))]
        yield problem, [*under.get(problem.path, ()), *(key for key in above if key in draft.origins)]


def _may_go(draft: Draft, keys: list[KeyPath]) -> bool:
    def is_essential(key: KeyPath) -> bool:
        return any(_of_any_node(key)[: len(each)] == each for each in _ESSENTIAL)

    return bool(keys) and not any(is_essential(key) or key in draft.undecided for key in keys)


def _of_any_node(path: KeyPath) -> KeyPath:
    return ("nodes", "*", *path[2:]) if path[:1] == ("nodes",) and path[2:] else path


def _lines(problems: Iterable[Problem]) -> Iterator[str]:
    """A problem that several nodes have gets one line."""
    alike: dict[Problem, list[Problem]] = {}
    for problem in problems:
        alike.setdefault(replace(problem, path=_of_any_node(problem.path)), []).append(problem)
    for general, found in alike.items():
        yield str(found[0]) if len(found) == 1 else f"{general} ({listed([str(each.path[1]) for each in found])})"
