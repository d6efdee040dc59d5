"""The addons of a stack, planned without Pulumi."""

import pytest

from components.config import ConfigError, parse
from components.config.secrets import Secrets
from components.objects import guards, inventory
from components.objects.layout import lay_out
from components.objects.ownership import Ownership
from components.objects.sources import read_sources
from components.state import ClusterState, SavedCommand, SavedObject
from components.state.objects import INVENTORY, INVENTORY_ATTEMPT, inventory_text
from tests.samples import values


class Placed:
    def __init__(self, before=None, **changes):
        """`before` is an earlier Placed, or a ClusterState."""
        state = before.state() if isinstance(before, Placed) else before or ClusterState()
        self.ownership = Ownership(read_sources(parse(values(**changes)), state, Secrets()), state)
        self.warnings = list(guards.warnings(self.ownership))
        errors = guards.errors(self.ownership)
        if errors:
            raise ConfigError(errors)
        self.all = {str(each.identity): each for each in lay_out(self.ownership, "cluster")}

        assert all(
            self.all[str(needed)].is_early for each in self.all.values() if each.is_early for needed in each.after
        )

    def __getitem__(self, name):
        return self.all[name].inputs

    def of_kind(self, kind):
        return [name for name in self.all if name.startswith(f"{kind} ")]

    def before(self, name):
        found, todo = set(), [name]
        while todo:
            new = {str(each) for each in self.all[todo.pop()].after} - found
            found |= new
            todo += new
        return found

    def deleted(self):
        return {str(each) for each in self.ownership.leaving if not self.ownership.is_retained(each)}

    def state(self, finished=True):
        """The state after an `up` of this, which may have failed after its last object."""

        def live(each):
            if not each.source:
                return self.ownership.saved[each.identity].live
            if each.type.endswith(":Release"):
                names = {}
                for held in self.ownership.objects_of(each.identity):
                    names.setdefault(f"{held.kind}/v1", []).append(f"{held.namespace}/{held.name}".lstrip("/"))
                outputs = {"resourceNames": names, "status": {"status": "deployed"}, "__inputs": each.inputs}
                return {"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": each.inputs} | outputs
            stored = [v["name"] for v in each.inputs.get("spec", {}).get("versions", []) if v["storage"]]
            return each.inputs | {"__inputs": each.inputs, "status": {"storedVersions": stored}}

        objects = [SavedObject(each.type, each.name, live(each)) for each in self.all.values()]
        commands = dict(self.ownership.state.cluster.commands)
        commands[INVENTORY_ATTEMPT] = SavedCommand(inventory.attempt(self.ownership, reconcile=0).text())
        if finished:
            commands[INVENTORY] = SavedCommand(inventory_text(inventory.wanted_records(self.ownership)))
        return ClusterState(commands, objects)


def refusal(before=None, **changes):
    with pytest.raises(ConfigError) as error:
        Placed(before, **changes)
    [line] = str(error.value).splitlines()
    return line
