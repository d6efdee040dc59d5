"""A stack whose objects reach a real API server and garbage collector. It has no nodes, and its hosts only answer.

The steps that deal with objects really run, here, with the host's directories moved into a temporary one.
"""

import contextlib
import json
import re
import shlex
import subprocess
from unittest import mock

from tests.bench import answering_hosts
from tests.bench.api_server import api_server
from tests.files import write
from tests.lab.folders import CHECKOUT
from tests.lab.process import run
from tests.lab.stack_file import lab_settings
from tests.lab.tools import recipes
from tests.lab.tools.files import artifact_settings
from tests.pulumi_stack import Stack

#: Routed to loopback, in the network namespace of the tests.
NETWORK = "10.215.0.0/24"
NODES = {
    "cp1": {"role": "control-plane", "address": "10.215.0.1"},
    "w1": {"role": "worker", "address": "10.215.0.2"},
    "w2": {"role": "worker", "address": "10.215.0.3"},
}
_REAL_STEPS = ("check-objects", "edit-objects", "remove-objects", "restore-releases", "node-manifests")
_HOST_DIRECTORIES = re.compile(r"(/opt/slipway|/var/lib/slipway|/var/log/slipway|/etc/kubernetes|/run/slipway)")
_MARKS = re.compile(r"\n?</?slipway-report.*\n")
_CONTROLLERS = "garbagecollector,statefulset,namespace,pvc-protection,serviceaccount"


class StepError(Exception):
    def __repr__(self):
        """The host prints this."""
        return str(self)


class ApiStack(Stack):
    def __init__(self, folder, server):
        settings = lab_settings() | {"nodes": {"cp1": NODES["cp1"]}, "artifacts": artifact_settings()}
        settings["ssh"]["privateKeyFile"] = str(server / "id_ed25519")
        settings["addons"] = {"kubeRouter": {"wait": False}}
        super().__init__(folder, settings)
        self.save_state_only_at_the_end()
        self._server = server
        #: By step: a function that is called before the host answers. If it raises, the step fails.
        self.before_step = {}

    @property
    def runs_the_release(self):
        """Its scripts put no marks around their reports."""
        return (self.folder / "components").readlink() != CHECKOUT / "components"

    def kubectl(self, *arguments, stdin=""):
        command = [_binaries() / "kubectl", "--kubeconfig", self._server / "super-admin.conf", *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def get(self, name, namespace="default"):
        """None for an object that is gone or going."""
        found = json.loads(self.kubectl("get", name, "-n", namespace, "--ignore-not-found", "-o", "json") or "null")
        return None if found and "deletionTimestamp" in found["metadata"] else found

    def uid(self, name, namespace="default"):
        return self.get(name, namespace)["metadata"]["uid"]

    def run_step(self, stdin):
        root = self.folder / "host"
        for directory in ("opt/slipway/bin", "var/lib/slipway", "etc/kubernetes", "run"):
            (root / directory).mkdir(parents=True, exist_ok=True)
        scripts = self.folder / "components/host"
        for script in scripts.rglob("*.sh"):
            moved = _HOST_DIRECTORIES.sub(rf"{root}\1", script.read_text())
            write(root / "scripts" / script.relative_to(scripts), moved)
        (root / "etc/kubernetes/admin.conf").write_text((self._server / "super-admin.conf").read_text())
        (root / "var/lib/slipway/owner").write_text(shlex.split(re.search(r"(?m)^owner=(.*)", stdin)[1])[0] + "\n")
        with contextlib.suppress(FileExistsError):
            (root / "opt/slipway/bin/kubectl").symlink_to(_binaries() / "kubectl")
        stdin = re.sub(r"(?m)^scripts=.*", f"scripts={root}/scripts", stdin)
        result = subprocess.run(["bash", "-c", 'eval "$(cat)"'], input=stdin, capture_output=True, text=True)
        if result.returncode:
            raise StepError(result.stderr)
        return result.stdout


def _binaries():
    return recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder()


@contextlib.contextmanager
def api_stacks(folder):
    """Yields a function that makes a stack. The hosts answer for the one that was made last."""
    run("ip", "route", "replace", "local", NETWORK, "dev", "lo")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id_ed25519")
    stacks, usual = [], answering_hosts._report

    def new_stack():
        stacks.append(ApiStack(folder / f"stack-{len(stacks)}", folder))
        return stacks[-1]

    def report(step, stdin, *rest):
        stack = stacks[-1]
        if step in stack.before_step:
            stack.before_step[step]()
        if step in _REAL_STEPS:
            return stack.run_step(stdin)
        stdout = usual(step, stdin, *rest)
        return _MARKS.sub("", stdout) if stack.runs_the_release else stdout

    controllers = [
        _binaries() / "kube-controller-manager",
        f"--kubeconfig={folder / 'super-admin.conf'}",
        f"--controllers={_CONTROLLERS}",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    with contextlib.ExitStack() as running:
        cluster = running.enter_context(api_server(folder, NODES["cp1"]["address"]))
        running.callback(running.enter_context(subprocess.Popen(controllers, stderr=subprocess.DEVNULL)).kill)
        running.enter_context(mock.patch.object(answering_hosts, "_report", report))
        running.enter_context(answering_hosts.answering_hosts(str(folder / "id_ed25519.pub"), *cluster))
        yield new_stack
