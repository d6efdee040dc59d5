"""The stack of empty_program, which shows what the engine itself costs."""

import json
from pathlib import Path

from tests.pulumi_stack import Stack


class EmptyStack(Stack):
    def __init__(self, real):
        super().__init__(real.folder / "empty", program=Path(__file__).with_name("empty_program"))
        self._real, self._versions = real, {}
        (self.folder / "kubeconfig").write_text(real.outputs()["kubeconfig"])
        self.follow()

    def follow(self, changed=()):
        """Its next `up` makes the resources that the real stack has by now, and updates those named."""
        exported = json.loads(self._real.command("stack", "export"))["deployment"]["resources"]
        self._versions |= {f"cluster/{name}": str(len(self._versions)) for name in changed}
        (self.folder / "resources.json").write_text(json.dumps(list(map(_outline, exported))))
        (self.folder / "versions.json").write_text(json.dumps(self._versions))


def _outline(resource):
    """The program is to spend no time on reading what it does not use."""
    inputs = resource.get("inputs", {}) if resource["type"].startswith("kubernetes:") else {}
    inputs = {key: value for key, value in inputs.items() if not key.startswith("__")}
    return {"type": resource["type"], "name": resource["urn"].split("::")[-1], "inputs": inputs}
