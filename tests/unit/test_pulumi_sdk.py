"""The library under Pulumi's own mocks, and with what other releases of Pulumi do. Each program gets a process."""

import subprocess
import sys

from tests.lab.folders import CHECKOUT

HEAD = """
import pulumi

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return f"{args.name}-id", args.inputs | {"stdout": "203.0.113.1"}

    def call(self, args):
        raise NotImplementedError(args.token)

pulumi.runtime.set_mocks(Mocks(), preview=False)
from pulumi_command import local
from components import Cluster

def cluster(**more):
    vm = local.Command("vm")
    nodes = {"cp1": {"role": "control-plane", "address": vm.stdout, "instance_id": vm.id}}
    return Cluster("main", kubernetes_version="1.36.4", nodes=nodes, **more)
"""


def printed_by(program):
    result = subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_users_unit_tests_get_the_outputs_and_the_refusals():
    program = """
from pulumi_kubernetes.core.v1 import ConfigMap

@pulumi.runtime.test
def test():
    made = cluster()
    own = ConfigMap("own", data={"ip": made.nodes["cp1"]["ip"]}, opts=pulumi.ResourceOptions(provider=made.provider))
    outputs = (own.data["ip"], made.api_endpoint, made.kubernetes_version, made.kubeconfig)
    return pulumi.Output.all(*outputs).apply(lambda known: print(*known[:3], "kind: Config" in known[3]))

test()
test()
try:
    cluster(max_unavailable=0)
except pulumi.RunError as error:
    print(error)
"""
    first, second, *refusal = printed_by(HEAD + program).splitlines()
    assert first == second == "203.0.113.1 https://203.0.113.1:6443 1.36.4 True"
    assert refusal[1].startswith("max_unavailable: 0 is not a number of nodes")


def test_a_refusal_passes_a_language_host_that_names_a_class_of_a_newer_sdk():
    program = """
try:
    cluster(max_unavailable=0)
except pulumi.runtime.settings._ErrorAlreadyReported:
    print("swallowed")
except pulumi.RunError:
    print("shown")
"""
    assert printed_by(HEAD + program) == "shown\n"


def test_no_stack_trace_is_saved_by_an_sdk_that_ignores_the_limit():
    program = """
import functools, os, traceback
from components.resources import sdk

traceback.extract_stack = functools.partial(traceback.extract_stack, limit=100)
monitor = pulumi.runtime.settings.get_monitor()
register = monitor.RegisterResource

def watch(request):
    # Requests come from several threads, so each line is one write.
    os.write(1, f"{request.name} {len(request.stackTrace.frames) > 0} {request.HasField('sourcePosition')}\\n".encode())
    return register(request)

@pulumi.runtime.test
def test():
    parent = pulumi.ComponentResource("slipway:index:Cluster", "cluster")
    monitor.RegisterResource = watch
    with sdk.without_stack_traces():
        local.Command("step", opts=pulumi.ResourceOptions(parent=parent))
        local.Command("other")

test()
"""
    assert {"step False False", "other True True"} <= set(printed_by(HEAD + program).splitlines())


def test_windows_is_told_to_use_wsl():
    program = """
import sys
from components.resources import sdk

sys.platform = "win32"
try:
    sdk.require_engine()
except pulumi.RunError as error:
    print(error)
"""
    assert "run Pulumi in WSL" in printed_by(HEAD + program)
