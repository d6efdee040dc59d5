"""The whole of an import: the stack file's text, and the report."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from ...config import ConfigError, Problem, parse
from ...config.problems import KeyPath
from ...documents import for_people
from .ansible import Inventory
from .cluster import map_addons, map_components, map_version
from .draft import Draft
from .leftovers import report_leftovers
from .network import families_of, map_network
from .nodes import hosts_of, map_nodes

_NEW_CLUSTER = (
    "This describes a NEW cluster, for blank hosts. Slipway does not adopt a running Kubespray cluster: preflight "
    "refuses such hosts, and leaves them untouched."
)


@dataclass(frozen=True)
class Translation:
    draft: Draft
    #: What preview would refuse, and only the operator can supply.
    problems: list[Problem]

    def text(self) -> str:
        lines = [f"# {line}\n" for line in textwrap.wrap(f"Made from a Kubespray inventory. {_NEW_CLUSTER}", 116)]
        return "".join(lines) + for_people({"config": {f"slipway:{k}": v for k, v in self.draft.values.items()}})

    def report(self, stack: str | None) -> Iterator[str]:
        draft, command = self.draft, f"pulumi config set{f' --stack {stack}' if stack else ''} --secret"
        sections = {
            "Mapped": draft.mapped(),
            "Not needed": [f"{', '.join(names)}: {reason}." for reason, names in draft.not_needed.items()],
            "Needs a decision": draft.decisions,
            "No password was written. Set each, typing it at the prompt": [
                f"{command} {each}" for each in dict.fromkeys(draft.secrets)
            ],
            "`pulumi preview` will refuse the file until these are fixed": list(map(str, self.problems)),
        }
        yield _NEW_CLUSTER
        for title, lines in sections.items():
            if lines:
                yield f"\n{title}:"
                yield from (f"  {line}" for line in lines)


def translate(inventory: Inventory, kubernetes_version: str | None) -> Translation:
    draft = Draft(inventory, hosts_of(inventory))
    families = families_of(draft)
    map_version(draft, kubernetes_version)
    map_nodes(draft, families)
    map_network(draft, families)
    map_components(draft)
    map_addons(draft)
    problems = _leave_out_what_is_refused(draft)
    report_leftovers(draft)
    return Translation(draft, problems)


def _is_essential(path: KeyPath) -> bool:
    """Without such a key, the stack would describe other hosts, or other networks, which are immutable."""
    if path[0] == "nodes":
        return path[2:3] in (("role",), ("address",), ("ip",), ("port",), ("ssh",))
    return path[0] in ("kubernetesVersion", "firstControlPlane", "ssh") or path[-1] in ("podSubnet", "serviceSubnet")


def _leave_out_what_is_refused(draft: Draft) -> list[Problem]:
    while True:
        try:
            parse(draft.values)
            return []
        except ConfigError as error:
            problems = error.problems
        for problem in problems:
            related = [path for path in draft.origins if all(a == b for a, b in zip(path, problem.path, strict=False))]
            if related and not any(map(_is_essential, related)):
                origins = ", ".join(dict.fromkeys(draft.origins[path] for path in related))
                draft.decide(f"{origins}: was left out. {problem}")
                for path in sorted(related, key=len, reverse=True):
                    draft.remove(path)
                break
        else:
            return problems
