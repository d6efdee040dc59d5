"""The whole of an import: the stack file's text, and the report."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from ...documents import for_people
from .addons import map_addons
from .admission import map_admission
from .ansible import Inventory
from .cluster import map_components, map_version
from .draft import Draft
from .leftovers import report_leftovers
from .network import families_of, map_network
from .node_settings import map_node_settings
from .nodes import hosts_of, map_nodes
from .pools import make_pools
from .refusals import leave_out_what_is_refused
from .registries import map_registries
from .undecided import leave_undecided

_NEW_CLUSTER = "This describes a NEW cluster, for blank hosts. To take over the one that runs, import it with --live."


@dataclass(frozen=True)
class Translation:
    draft: Draft
    #: What became of each group.
    pools: list[str]
    #: What preview would refuse, and only the operator can supply.
    problems: list[str]

    def text(self) -> str:
        lines = [f"# {line}\n" for line in textwrap.wrap(f"Made from a Kubespray inventory. {_NEW_CLUSTER}", 116)]
        return "".join(lines) + for_people({"config": {f"slipway:{k}": v for k, v in self.draft.values.items()}})

    def report(self, stack: str | None) -> Iterator[str]:
        draft = self.draft
        sections = {
            "Mapped": draft.mapped() + self.pools,
            "Not needed": [f"{', '.join(names)}: {reason}." for reason, names in draft.not_needed.items()],
            "Needs a decision": list(draft.decisions),
        }
        last = {"`pulumi preview` will refuse the file until these are fixed": self.problems}
        yield _NEW_CLUSTER
        yield from in_sections(sections, draft.secrets, stack, last)


def in_sections(
    sections: dict[str, list[str]], secrets: list[str], stack: str | None, last: dict[str, list[str]]
) -> Iterator[str]:
    command = f"pulumi config set{f' --stack {stack}' if stack else ''} --secret"
    commands = [f"{command} {each}" for each in dict.fromkeys(secrets)]
    passwords = {"No password was written. Set each, typing it at the prompt": commands}
    for title, lines in (sections | passwords | last).items():
        if lines:
            yield f"\n{title}:"
            yield from (f"  {line}" for line in lines)


def translate(inventory: Inventory, kubernetes_version: str | None) -> Translation:
    draft = Draft(inventory, hosts_of(inventory))
    families = families_of(draft)
    map_version(draft, kubernetes_version)
    map_nodes(draft, families)
    map_network(draft, families)
    map_registries(draft)
    map_components(draft)
    map_admission(draft)
    map_node_settings(draft)
    map_addons(draft)
    leave_undecided(draft)
    problems = leave_out_what_is_refused(draft)
    report_leftovers(draft)
    return Translation(draft, make_pools(draft), problems)
