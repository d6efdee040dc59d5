"""Runs of the real program, each of which starts from what an earlier run or a real release left.

def test_a_failed_update_is_tried_again(program):
    built = program.up(NOTHING, **values())
    updated = program.up(built.finished, reboot=1)
    assert "w1/uncordon" in program.up(updated.failed_at("w1/reboot"), reboot=0).ran
"""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.lab.folders import CHECKOUT

from .values import revealed, secret, with_secrets

#: The day after the saved states were recorded: 2026-12-30, at midnight UTC.
_FIRST_DAY = 1_798_588_800
# It is right for charts whose templates are plain YAML.
_HELM = """\
#!/bin/sh
case $1 in
  show) cat "$3/Chart.yaml" ;;
  template) cat "$3"/templates/*.yaml ;;
  *) exit 1 ;;
esac
"""


@dataclass(frozen=True)
class Stack:
    """A stack file, the project's other files, and the state."""

    values: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    #: By URN.
    resources: dict = field(default_factory=dict)
    #: How many mocked runs it has had. The run id of the first is 1111111111111111, and so on.
    runs: int = 0
    days: int = 0

    def after_days(self, days):
        return replace(self, days=self.days + days)

    def with_files(self, files):
        return replace(self, files=self.files | files)


NOTHING = Stack()


@dataclass(frozen=True)
class Secret:
    """A value that the stack file holds encrypted."""

    value: object


@dataclass(frozen=True)
class Run:
    #: With the edits of this run, and the state from before it.
    stack: Stack
    #: Each RegisterResource request, and each resource as the state would hold it. Both are by URN.
    requests: dict
    resources: dict
    log: list

    @property
    def finished(self):
        return replace(self.stack, resources=self.resources)

    def failed_at(self, *steps):
        """The stack if these steps had failed: nothing that follows them is saved, and nothing is deleted."""
        unsaved = {self.urn_of(step) for step in steps}
        # A resource is registered after all that it depends on.
        for urn, request in self.requests.items():
            provider = request.get("provider", "").rpartition("::")[0]
            if unsaved.intersection([provider, *request.get("dependencies", ())]):
                unsaved.add(urn)
        saved = {urn: resource for urn, resource in self.resources.items() if urn not in unsaved}
        return replace(self.stack, resources=self.stack.resources | saved)

    @property
    def ran(self):
        """The steps whose commands ran, such as `w1/prepare`."""
        return {_step_of(urn) for urn, resource in self.resources.items() if resource["ran"]}

    def urn_of(self, step):
        (urn,) = (urn for urn in self.requests if "$command:" in urn and _step_of(urn) == step)
        return urn

    def stdin(self, step):
        return revealed(self.requests[self.urn_of(step)]["object"]["stdin"])


def _step_of(urn):
    return urn.rpartition("::")[2].partition("/")[2]


def assert_in_order(run, *steps):
    for earlier, later in itertools.pairwise(steps):
        assert earlier in run.ran and later in run.ran
        assert run.urn_of(later) not in _saved_anew(run, earlier), f"{later} does not wait for {earlier}"


def _saved_anew(run, failed):
    return {urn for urn, each in run.failed_at(failed).resources.items() if each is run.resources.get(urn)}


def refusal(run):
    [error] = (entry for entry in run.log if entry.startswith("error"))
    return error


class Program:
    def __init__(self, folder, process):
        self._process, self.folder = process, folder
        self.key_file, self.pulumi_home = folder / "id_ed25519", folder / "pulumi-home"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key_file], check=True)
        (folder / "bin").mkdir()
        (folder / "bin" / "helm").write_text(_HELM)
        (folder / "bin" / "helm").chmod(0o755)

    def released(self, name):
        """One of tests/saved_states."""
        text = (CHECKOUT / "tests" / "saved_states" / "format-1" / f"{name}.json").read_text()
        saved = json.loads(text.replace("@PROJECT@", str(self.folder)))
        resources = with_secrets(saved["state"]["deployment"]["resources"], secret)
        by_urn = {each["urn"]: {"inputs": {}, "outputs": {}} | each for each in resources}
        return Stack(saved["values"], saved["files"], by_urn)

    def up(self, stack, *, preview=False, reports=None, entry=CHECKOUT / "__main__.py", **edits):
        """An edit to None removes the key. `reports` has lines to add to what a step reports, by the step's name."""
        values = {key: value for key, value in (stack.values | edits).items() if value is not None}
        stack = replace(stack, values=values, runs=stack.runs + 1)
        request = {
            "program": str(entry),
            "project": str(self._write_project(stack.files)),
            "environment": self._environment(values),
            "secret_keys": [f"slipway:{key}" for key, value in values.items() if isinstance(value, Secret)],
            "saved": dict(sorted(stack.resources.items())),
            "reports": reports or {},
            "is_preview": preview,
            "number": stack.runs,
            "now": _FIRST_DAY + stack.days * 86400 + stack.runs,
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return Run(stack, **answer)

    def _write_project(self, files):
        project = self.folder / "project"
        shutil.rmtree(project, ignore_errors=True)
        project.mkdir()
        for name, content in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return project

    def _environment(self, values):
        texts = {}
        for key, given in values.items():
            value = given.value if isinstance(given, Secret) else given
            texts[f"slipway:{key}"] = value if isinstance(value, str) else json.dumps(value)
        return {
            "PULUMI_CONFIG": json.dumps(texts),
            "PULUMI_HOME": str(self.pulumi_home),
            "SLIPWAY_CACHE": str(self.folder / "cache"),
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "SSH_AUTH_SOCK": "",
        }


@contextlib.contextmanager
def mocked_program(folder: Path):
    command = [sys.executable, "-m", "tests.registrations.program"]
    with subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Program(folder, process)
