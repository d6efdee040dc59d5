"""`from pulumi_slipway import Cluster`, as the real engine plans it."""

import json
import subprocess
import sys

import pytest

from tests.lab.folders import CHECKOUT
from tests.pulumi_stack import Stack

HEAD = """
import signal
import pulumi
from pulumi_command import Provider, local
from pulumi_slipway import Cluster

signal.signal(signal.SIGINT, signal.SIG_DFL)
vm = local.Command("vm", create="echo 203.0.113.1")
usual = {"kubernetes_version": "1.36.4", "network": {"cni": "kube-router"}}
one = {"cp1": {"role": "control-plane", "address": vm.stdout, "instance_id": vm.id}}
"""


@pytest.fixture
def program(tmp_path):
    def write(text):
        stack = Stack(tmp_path)
        (tmp_path / "__main__.py").write_text(HEAD + text)
        return stack

    return write


def test_two_clusters_keep_apart_and_honour_their_options(program):
    stack = program("""
site = pulumi.ComponentResource("my:index:Site", "site")
options = pulumi.ResourceOptions(parent=site, providers=[Provider("mine")], depends_on=[local.Command("first")])
endpoint = {"mode": "external", "address": vm.stdout}
Cluster("a", options, **usual, nodes=one, ssh_password=vm.stderr, api_endpoint=endpoint)
Cluster("b", **usual, nodes={"cp1": {"role": "control-plane", "address": "203.0.113.2", "labels": {"my_key": "a"}}})
""")
    text = stack.command("preview", "--json")
    states = {step["urn"].split("::")[-1]: step["newState"] for step in json.loads(text)["steps"]}
    of_a, of_b = ({name[2:] for name in states if name.startswith(start)} for start in ("a/", "b/"))
    assert of_a == of_b > {"cp1/kubeadm", "kube-system/kube-router", "ready"}
    assert "my:index:Site$" in states["a/cp1/prepare"]["urn"]
    assert "::mine::" in states["a/cp1/prepare"]["provider"] and "::mine::" not in states["b/cp1/prepare"]["provider"]
    assert {urn.split("::")[-1] for urn in states["a/cp1/host-key"]["dependencies"]} == {"first", "vm"}
    assert states["a/cp1/teardown"]["deletedWith"].endswith("::vm") and "deletedWith" not in states["b/cp1/teardown"]
    assert "240.254" not in text and "known-after-up" not in text


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ('Cluster("a", **usual, nodes=one, max_unavailable=0)', "max_unavailable: 0 is not a number of nodes"),
        ('Cluster("a", **usual, nodes=one, ssh={"user": vm.stdout})', "ssh.user: is unknown in preview"),
        ('Cluster("a", **usual, nodes=one, ssh={"user": pulumi.Output.secret("hunter2")})', "ssh.user: is a secret"),
        ('[Cluster("a", **usual, nodes=one) for _ in "12"]', "needs a name of its own"),
    ],
)
def test_a_mistake_is_named_with_no_traceback(program, call, says):
    output = program(call).preview(ok=False).output
    assert says in output and "hunter2" not in output


def test_an_address_is_checked_as_soon_as_it_is_known(program):
    stack = program('Cluster("a", **usual | {"network": {"cni": "none", "pod_subnet": "203.0.0.0/16"}}, nodes=one)')
    stack.preview()
    run = stack.up(ok=False)
    assert "network.pod_subnet: 203.0.0.0/16 holds 203.0.113.1" in run.output and not [
        name for name in run.changes if "/" in name
    ]


@pytest.mark.parametrize("options", ["None", 'pulumi.ResourceOptions(aliases=[pulumi.Alias(name="old")])'])
def test_a_cluster_keeps_its_resources_under_a_new_parent(program, options):
    call = 'Cluster("a", options, **usual, nodes=one, timeouts={"connect": 1})'
    stack = program(f"options = None\n{call}")
    assert "cannot reach SSH" in stack.up(ok=False).output
    moved = (
        f'options = pulumi.ResourceOptions(parent=pulumi.ComponentResource("my:index:Site", "site", None, {options}))'
    )
    (stack.folder / "__main__.py").write_text(f"{HEAD}{moved}\n{call}")
    changes = stack.preview().changes
    assert "a/identity" not in changes and "delete" not in changes.values()


def test_the_types_accept_the_example_and_catch_a_wrong_key(tmp_path):
    example = (CHECKOUT / "docs/examples/library/__main__.py").read_text()
    (tmp_path / "program.py").write_text(
        f'{example}Cluster("b", kubernetes_version="1", nodes={{}}, ssh={{"usr": "a"}})\n'
    )
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "program.py"], cwd=tmp_path, capture_output=True, text=True
    )
    [error] = (line for line in said.stdout.splitlines() if ": error:" in line)
    assert '"usr"' in error
