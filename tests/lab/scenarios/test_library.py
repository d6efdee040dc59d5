"""The example of docs/library.md, with the package installed in a new environment. The tests build on each other."""

import importlib.metadata
import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.lab.folders import CHECKOUT
from tests.lab.process import run
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.installing import install

pytestmark = pytest.mark.slow
# It returns before the machine has booted, as a cloud does.
TOOL = """
import os, subprocess, sys
from tests.lab.machines.lab import Lab
verb, name = sys.argv[1:]
if verb == "create":
    start = f"import time; from tests.lab.machines.lab import Lab; time.sleep(8); Lab('test').start('{name}')"
    subprocess.Popen([sys.executable, "-c", start], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    print(Lab("test").host(name).address)
else:
    Lab("test").host(name).remove()
"""  # noqa: E501


@pytest.fixture(scope="module", params=["wheel", "git"])
def cluster(lab, tmp_path_factory, request):
    lab.remove()
    lab.start()
    folder = tmp_path_factory.mktemp("library")
    cluster = Cluster(lab, folder, ("cp1", "w1"), {}, program=CHECKOUT / "docs/examples/library")
    install(folder / ".venv", request.param, tmp_path_factory.mktemp("build"))
    (folder / "tool.py").write_text(TOOL)
    settings = {key: value for key, value in cluster.values.items() if key not in ("nodes", "kubernetesVersion")}
    del settings["ssh"]["privateKeyFile"]
    tool = f"cd {shlex.quote(str(CHECKOUT))} && PYTHONPATH=. {shlex.join([sys.executable, str(folder / 'tool.py')])}"
    given = {"tool": tool, "kubernetesVersion": cluster.values["kubernetesVersion"], "settings": settings}
    cluster.write_text(f"config: {json.dumps({f'machines:{key}': value for key, value in given.items()})}\n")
    cluster.command("config", "set", "--secret", "sshPrivateKey", stdin=lab.private_key.read_text())
    return cluster


def test_the_package_is_whole(cluster):
    programs, environment = cluster.folder / ".venv/bin", {"PATH": os.defpath}
    [package] = cluster.folder.glob(".venv/lib/*/site-packages/pulumi_slipway")
    shipped = {path.relative_to(package) for path in package.rglob("*.*")}
    written = {path.relative_to(CHECKOUT / "components") for path in (CHECKOUT / "components").rglob("*.*")}
    assert {path for path in written - shipped if path.suffix != ".pyc"} == set()
    assert (
        run(programs / "slipway", "--version", env=environment) == f"{importlib.metadata.version('pulumi-slipway')}\n"
    )
    (cluster.folder / "hosts.ini").touch()
    said = subprocess.run(
        [programs / "slipway", "import", cluster.folder / "hosts.ini"], env=environment, capture_output=True
    )
    assert said.returncode == 2 and b"install ansible-core" in said.stderr


def test_the_first_preview_lists_every_node_and_object_and_up_waits_for_the_machines(cluster):
    planned = cluster.preview()
    assert {"main/cp1/kubeadm", "main/w1/kubeadm", "main/kube-system/kube-router", "hello"} < planned.changes.keys()
    assert "240.254" not in planned.output
    assert cluster.up().changes == planned.changes
    cluster.assert_works()
    assert cluster.get("configmap/hello")["data"] == {"worker": "10.213.0.101"}


def test_the_commands_work_on_the_program(cluster, tmp_path):
    assert json.loads(cluster.slipway("status", "--json").stdout)["nodes"].keys() == {"cp1", "w1"}
    assert "leader" in cluster.slipway("etcd", "status").stdout
    assert "test-main-ann" in cluster.slipway("kubeconfig", "--user", "ann").stdout
    cluster.slipway("backup", "-o", tmp_path)
    cluster.slipway("support-bundle", "-o", tmp_path)
    assert "has no Cluster other. Use main." in cluster.slipway("status", "--cluster", "other", status=2).stderr
    assert "PRIVATE KEY" not in cluster.command("stack", "export")


def test_a_machine_that_is_replaced_joins_again(cluster):
    before = cluster.get("node/w1")["metadata"]["uid"]
    cluster.command("config", "set", "w1-image", "second")
    planned = cluster.preview().changes
    assert planned["main/evict-dead"] == "create" and not [name for name in planned if name.startswith("main/cp1/")]
    cluster.up()
    assert cluster.get("node/w1")["metadata"]["uid"] != before
    cluster.assert_works()


def test_destroy_connects_to_no_machine_that_goes_too(cluster):
    cluster.lab.host("w1").stop()
    cluster.destroy()
    assert not cluster.lab.host("cp1").folder.exists()
