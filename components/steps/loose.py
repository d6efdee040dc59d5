"""Steps that have no type yet."""

from dataclasses import dataclass, field

from ..plan import Plan
from ..transport.scripts import Code, pack
from ..transport.shell import Value
from .base import Host, HostStep
from .variables import NOT_SENT


@dataclass(frozen=True, kw_only=True)
class Loose(HostStep):
    script = "objects/check-objects.sh"
    also_needs = (
        "objects/edit-objects.sh",
        "objects/node-manifests.sh",
        "objects/remove-objects.sh",
        "objects/restore-releases.sh",
    )

    given: dict[str, Value] = field(metadata=NOT_SENT)

    def variables(self) -> dict[str, Value]:
        return self.host.variables() | self.given

    def code(self) -> Code:
        if self.name in ("status", "backup"):
            return self.code_that_brings(pack(self.script))
        return super().code()


def on_node(plan: Plan, node: str, step: str, **variables: Value) -> Loose:
    kind = type(
        "Loose",
        (Loose,),
        {
            "name": step,
            "script": f"{'command_line' if step in ('status', 'backup') else 'objects'}/{step}.sh",
            "is_secret": step == "edit-objects",
        },
    )
    made: Loose = kind(host=Host.of(plan, node), given=variables)
    return made


def on_first(plan: Plan, step: str, **variables: Value) -> Loose:
    return on_node(plan, plan.config.first, step, **variables)
