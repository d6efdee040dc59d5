"""The example of docs/library.md, with the package installed in a new environment. The tests build on each other."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.lab.folders import CHECKOUT
from tests.lab.scenarios.cluster import Cluster
from tests.lab.tools.wheels import wheelhouse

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


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(environment, how, work):
    """From a copy that has only what git would have."""
    source = work / "source"
    shutil.copytree(CHECKOUT / "components", source / "components", ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, source)
    run(sys.executable, "-m", "venv", environment)
    pip, offline = environment / "bin/pip", ("--isolated", "--quiet", "--no-index", "--find-links", wheelhouse())
    if how == "wheel":
        run(pip, "wheel", *offline, "--no-deps", "-w", work, source)
        [package] = work.glob("*.whl")
    else:
        run(
            "sh",
            "-ec",
            "git init; git add .; git -c user.name=test -c user.email=test@example.org commit -m all",
            cwd=source,
        )
        package = f"git+{source.as_uri()}"
    run(pip, "install", *offline, "--no-compile", package)
    shutil.rmtree(source)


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
    assert run(programs / "slipway", "--version", env=environment) == "0.1.0\n"
    (cluster.folder / "hosts.ini").touch()
    said = subprocess.run(
        [programs / "slipway", "import", cluster.folder / "hosts.ini"], env=environment, capture_output=True
    )
    assert said.returncode == 2 and b".[import]" in said.stderr


def test_the_first_preview_lists_every_node_and_object_and_up_waits_for_the_machines(cluster):
    planned = cluster.preview()
    assert {"main/cp1/kubeadm", "main/w1/kubeadm", "main/kube-system/kube-router", "hello"} < planned.changes.keys()
    assert "240.254" not in planned.output
    assert cluster.up().changes == planned.changes
    cluster.assert_works()
    assert cluster.get("configmap/hello")["data"] == {"worker": "10.213.0.101"}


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
