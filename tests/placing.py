"""The addons of a stack, planned without Pulumi."""

import pytest

from components.addons import guards
from components.addons.layout import lay_out
from components.addons.ownership import Ownership
from components.addons.sources import read_sources
from components.config import ConfigError, parse
from components.plan.history import History, SavedObject, SavedStep
from tests.samples import values


class Placed:
    def __init__(self, before=None, **changes):
        history = before.history() if before else History()
        self.ownership = Ownership(read_sources(parse(values(**changes)), history), history)
        if refusals := guards.refusals(self.ownership):
            raise ConfigError(refusals)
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

    def history(self):
        """The state after an `up` of this."""

        def live(each):
            if not each.source:
                return self.ownership.saved[each.identity].live
            if each.type.endswith(":Release"):
                return {"apiVersion": "helm.sh/v3", "kind": "Release", "metadata": each.inputs}
            stored = [v["name"] for v in each.inputs.get("spec", {}).get("versions", []) if v["storage"]]
            return each.inputs | {"__inputs": each.inputs, "status": {"storedVersions": stored}}

        objects = [SavedObject(each.type, each.name, live(each)) for each in self.all.values()]
        return History({"inventory": SavedStep(self.ownership.record())}, objects)


def refusal(before=None, **changes):
    with pytest.raises(ConfigError) as error:
        Placed(before, **changes)
    [line] = str(error.value).splitlines()
    return line
