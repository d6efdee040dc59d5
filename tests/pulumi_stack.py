"""A stack of the real program, in a folder of its own, driven through the real `pulumi`."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass

import yaml

from tests.lab.folders import CHECKOUT
from tests.lab.tools.toolchain import toolchain

#: The last release, which wrote format 1.
RELEASE = "14e68cb1313ac277942c45b5f86f1a7181e1be6c"


@dataclass
class Run:
    ok: bool
    output: str
    seconds: float
    events: list

    @property
    def steps(self):
        return [event["resourcePreEvent"]["metadata"] for event in self.events if "resourcePreEvent" in event]

    @property
    def changes(self):
        """By resource name, without the cluster's: what was done to each that is not a component."""
        changed = (
            step
            for step in self.steps
            if step["op"] != "same"
            and not step["type"].startswith(("slipway", "pulumi:pulumi", "pulumi:providers:pulumi"))
        )
        return {step["urn"].split("::")[-1].removeprefix("cluster/"): step["op"] for step in changed}

    @property
    def problems(self):
        """The lines of errors that are about keys of the stack file."""
        diagnostics = (event.get("diagnosticEvent", {}) for event in self.events)
        errors = "\n".join(each["message"] for each in diagnostics if each.get("severity") == "error")
        return list(dict.fromkeys(line for line in errors.splitlines() if line.startswith("slipway:")))


class Stack:
    def __init__(self, folder, values=None, name="test", program=CHECKOUT):
        """Any other `program` gets no virtualenv. With None, the folder is a project of `slipway init`."""
        self.folder, self.name = folder, name
        self.file = folder / ("stacks" if program in (CHECKOUT, None) else "") / f"Pulumi.{name}.yaml"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        for file in ("Pulumi.yaml", "__main__.py") if program else ():
            shutil.copy(program / file, folder)
        for shared in ("components", ".venv") if program == CHECKOUT else ():
            (folder / shared).symlink_to(CHECKOUT / shared)
        # The provider leaves a copy of the kubeconfig in its temporary folder.
        (folder / "tmp").mkdir()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PULUMI_", "SSH_", "KUBECONFIG"))}
        private = {"PULUMI_STACK": name, "PULUMI_DEBUG_COMMANDS": "true", "TMPDIR": str(folder / "tmp")}
        self.environment = inherited | toolchain().environment(folder / "state") | private
        #: All that Pulumi has printed for this stack.
        self.transcript = ""
        self.command("stack", "init", name)
        self._salt, self._secrets = re.search(r"(?m)^encryptionsalt:.*\n", self.file.read_text())[0], {}
        if values is not None:
            self.write(values)

    def save_state_only_at_the_end(self):
        """For tests that kill no run: a file backend rewrites the whole state at each step, which CRDs make slow."""
        self.environment["PULUMI_SKIP_CHECKPOINTS"] = "true"

    def write(self, values):
        self.values = values
        lines = (f"  slipway:{key}: {json.dumps(value)}\n" for key, value in (values | self._secrets).items())
        self.write_text("config:\n" + "".join(lines))

    def set_secret(self, path, text):
        """It stays through later edits."""
        self.command("config", "set", "--secret", "--path", path, stdin=text)
        key = re.match(r"\w+", path)[0]
        written = yaml.safe_load(self.file.read_text())["config"][f"slipway:{key}"]
        (self.values if key in getattr(self, "values", ()) else self._secrets)[key] = written

    def unset_secret(self, key):
        del self._secrets[key]
        self.write(self.values)

    def write_text(self, text):
        self.file.write_text(self._salt + text)

    def edit(self, **changes):
        self.write(self.values | changes)

    def command(self, *arguments, stdin=""):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True}
        result = subprocess.run(["pulumi", "--non-interactive", *arguments], input=stdin, timeout=120, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def time(self, *arguments):
        started = time.monotonic()
        self.command(*arguments)
        return time.monotonic() - started

    def outputs(self):
        return json.loads(self.command("stack", "output", "--json", "--show-secrets"))

    def preview(self, *flags, ok=True):
        return self.finish(self.start("preview", "--diff", *flags), ok)

    def up(self, *flags, ok=True):
        return self.finish(self.start("up", "--yes", "--skip-preview", *flags), ok)

    def destroy(self, *flags, ok=True):
        return self.finish(self.start("destroy", "--yes", "--skip-preview", *flags), ok)

    def rename(self, name):
        self.command("stack", "rename", name)
        self.name = self.environment["PULUMI_STACK"] = name
        self.file = self.file.with_name(f"Pulumi.{name}.yaml")

    def export(self):
        return self.command("stack", "export", "--show-secrets")

    def urn(self, name):
        """Of the resource that `Run.changes` calls so."""
        resources = json.loads(self.command("stack", "export"))["deployment"]["resources"]
        [urn] = {each["urn"] for each in resources if each["urn"].endswith(f"::cluster/{name}")}
        return urn

    @contextlib.contextmanager
    def running_the_release(self):
        """The stack runs the code of the last release meanwhile. It comes from the git history."""
        link, unpacked = self.folder / "components", self.folder / "release"
        unpacked.mkdir(exist_ok=True)
        packed = subprocess.check_output(["git", "archive", RELEASE, "components", "__main__.py"], cwd=CHECKOUT)
        subprocess.run(["tar", "-xC", unpacked], input=packed, check=True)
        link.unlink()
        link.symlink_to(unpacked / "components")
        shutil.copy(unpacked / "__main__.py", self.folder)
        try:
            yield
        finally:
            link.unlink()
            link.symlink_to(CHECKOUT / "components")
            shutil.copy(CHECKOUT / "__main__.py", self.folder)

    def start(self, *arguments):
        self._started = time.monotonic()
        (self.folder / "events").write_text("")
        command = ["pulumi", "--non-interactive", *arguments, "--event-log", self.folder / "events"]
        environment = self.environment | ({"PULUMI_SKIP_CHECKPOINTS": "true"} if arguments[0] == "preview" else {})
        with (self.folder / "output").open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **streams)

    def printed(self):
        return (self.folder / "output").read_text()

    def finish(self, process, ok, seconds=1500):
        try:
            process.wait(timeout=seconds)
        finally:
            self.kill(process)
        events = [json.loads(line) for line in (self.folder / "events").read_text().splitlines()]
        run = Run(process.returncode == 0, self.printed(), time.monotonic() - self._started, events)
        assert run.ok == ok, run.output[-8000:]
        assert "Traceback" not in run.output, run.output[-8000:]
        return run

    def kill(self, process):
        """Ends Pulumi and its plugins, which are in its session, with no chance to clean up."""
        subprocess.run(["pkill", f"-{signal.SIGKILL.value}", "-s", str(process.pid)], check=False)
        process.wait()
        self.transcript += self.printed()
