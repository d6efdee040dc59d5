"""Plays Pulumi's engine and providers. Values are as they travel in its protocol, with secrets wrapped."""

import os
import re
from pathlib import Path

from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import engine_pb2, resource_pb2

from .values import revealed, secret

_MACHINE = re.compile(r"(?m)^machine=.*")
_COMMAND_INPUTS = ("create", "stdin")


class Engine:
    def __init__(self):
        self.log = []

    def Log(self, request):
        if request.severity != engine_pb2.DEBUG:
            self.log.append(f"{engine_pb2.LogSeverity.Name(request.severity).lower()}: {request.message}")

    def RequirePulumiVersion(self, request):
        return engine_pb2.RequirePulumiVersionResponse()


class Monitor(MockMonitor):
    def __init__(self, saved, answers, reports, is_preview):
        """`saved` has the state's resources by URN. `reports` has lines to add to what a step reports, by its name."""
        super().__init__(mocks=None)
        self._saved, self._answers, self._reports, self._is_preview = saved, answers, reports, is_preview
        #: All by URN.
        self.requests, self.resources, self.component_outputs = {}, {}, {}

    def Invoke(self, request):
        if request.tok == "pulumi:pulumi:readStackResourceOutputs":
            outputs = {urn: {"type": each["type"], "outputs": each["outputs"]} for urn, each in self._saved.items()}
        elif request.tok == "pulumi:pulumi:readStackOutputs":
            stacks = (each for each in self._saved.values() if each["type"] == "pulumi:pulumi:Stack")
            outputs = next(stacks, {"outputs": {}})["outputs"]
        else:
            raise ValueError(f"no answer for {request.tok}")
        return resource_pb2.ResourceInvokeResponse(**{"return": _struct({"outputs": outputs})})

    def RegisterResource(self, request):
        parent_type = request.parent.split("::")[2] if request.parent else "pulumi:pulumi:Stack"
        types = request.type if parent_type == "pulumi:pulumi:Stack" else f"{parent_type}${request.type}"
        urn = f"urn:pulumi:test::slipway::{types}::{request.name}"
        assert urn not in self.requests, f"{urn} is registered twice"
        self.requests[urn] = json_format.MessageToDict(request)

        old = self._saved.get(urn)
        inputs = _after_ignoring(json_format.MessageToDict(request.object), old, request.ignoreChanges)
        resource = {"type": request.type, "id": f"{request.name}-id", "inputs": inputs, "ran": False}
        if old:
            resource["id"] = old.get("id", "")
        if request.type.startswith("command:"):
            resource |= self._command(request.name, inputs, old)
        elif request.type.startswith("kubernetes:"):
            resource["outputs"] = _live_object(request.type, inputs, old)
        else:
            resource["outputs"] = dict(inputs)
        for key in set(request.additionalSecretOutputs).intersection(resource["outputs"]):
            resource["outputs"][key] = secret(resource["outputs"][key])
        self.resources[urn] = resource
        known_id = "" if self._is_preview and not old else resource["id"]
        return resource_pb2.RegisterResourceResponse(urn=urn, id=known_id, object=_struct(resource["outputs"]))

    def RegisterResourceOutputs(self, request):
        self.component_outputs[request.urn] = json_format.MessageToDict(request.outputs)
        return empty_pb2.Empty()

    def _command(self, name, inputs, old):
        plain = revealed(inputs)
        if old and all(plain.get(key) == revealed(old["inputs"].get(key)) for key in _COMMAND_INPUTS):
            return {"outputs": old["outputs"] | inputs}
        if "create" not in plain:
            return {"outputs": dict(inputs)}
        if self._is_preview:
            return {"outputs": dict(inputs), "ran": True}
        return {"outputs": inputs | {"stdout": self._stdout(name, plain).removesuffix("\n")}, "ran": True}

    def _stdout(self, name, inputs):
        step, stdin = name.rpartition("/")[2], inputs["stdin"]
        more = self._reports.get(name.partition("/")[2], "")
        if "connection" in inputs:
            stdout = self._answers.stdout(step, stdin, inputs["connection"]["host"], more)
            if step == "prepare":
                stdout = _MACHINE.sub(self._machine_of(name.rpartition("/")[0]), stdout)
        elif step == "preflight":
            # The validation of all hosts. Any line but the first is a problem, and would fail it.
            assert len(stdin.splitlines()) == 1, stdin
            stdout = ""
        elif step == "scripts":
            cached = Path(os.environ["PULUMI_HOME"], "slipway", re.search(r'/slipway/(\w+)"', stdin)[1])
            stdout = f"installed={re.search(r'scripts_id=([0-9a-f]+)', cached.read_text())[1]}\n"
        else:
            stdout = self._answers.stdout(step, stdin, more=more)
        return stdout

    def _machine_of(self, node):
        """A host of a released state has the machine-id that its real preflight reported."""
        (preflight,) = (each for urn, each in self.resources.copy().items() if urn.endswith(f"::{node}/preflight"))
        return _MACHINE.search(revealed(preflight["outputs"]["stdout"]))[0]


def _after_ignoring(inputs, old, ignored):
    if not old:
        return inputs
    if "*" in ignored:
        return old["inputs"]
    kept = {key: value for key, value in old["inputs"].items() if key in ignored}
    return {key: value for key, value in inputs.items() if key not in ignored} | kept


def _live_object(kind, inputs, old):
    before = revealed(old["outputs"]) if old else {}
    outputs = inputs | {"__inputs": inputs}
    if kind.endswith(":Release"):
        return outputs | {"status": {"status": "deployed"}, "resourceNames": before.get("resourceNames", {})}
    generation = before.get("metadata", {}).get("generation", 0)
    if revealed(inputs) != before.get("__inputs"):
        generation += 1
    return outputs | {"metadata": revealed(inputs["metadata"]) | {"generation": generation}}


def _struct(values):
    return json_format.ParseDict(values, struct_pb2.Struct())
