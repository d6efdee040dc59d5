"""Debian's crun and the lab's gVisor, served as the catalog's downloads, and a handler of the user's own."""

import hashlib
import json
import shutil

import pytest

from components import catalog
from tests.lab.process import run
from tests.lab.tools import recipes
from tests.lab.tools.debian import crun_root
from tests.lab.tools.files import file_mirror
from tests.lab.tools.images import BUSYBOX
from tests.lab.tools.sources import ARCH

pytestmark = pytest.mark.slow
KEYS = {"crun": "crun", "runsc": "runsc", "containerd-shim-runsc-v1": "runscShim"}
#: Debian's crun refuses the version of the OCI specification that containerd 2 names. The catalog's is newer.
CRUN = """#!/bin/sh
for word; do
  if [ "$last" = --bundle ]; then sed -i 's/"ociVersion":"[^"]*"/"ociVersion":"1.0.2"/' "$word/config.json"; fi
  last=$word
done
exec /usr/lib/crun "$@"
"""
OWN = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True, "Root": "/run/own-runtime"}}


@pytest.fixture(scope="module")
def cluster(new_cluster, tmp_path_factory):
    cluster, mirror = new_cluster("cp1", "w1", "w2"), tmp_path_factory.mktemp("mirror")
    cluster.up()
    run("cp", "--recursive", "--symbolic-link", f"{file_mirror()}/.", mirror)
    files = cluster.lab.hub.serve_files(mirror, 8081)
    for binary, key in KEYS.items():
        file = mirror / catalog.url(binary, catalog.default_version(binary, ""), ARCH).removeprefix("https://")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(CRUN.encode() if binary == "crun" else (recipes.gvisor().folder() / binary).read_bytes())
        cluster.values["artifacts"][key] = {"sha256": {ARCH: hashlib.sha256(file.read_bytes()).hexdigest()}}
    for part in (crun_root() / "usr/bin/crun", *crun_root().glob("usr/lib/*/libyajl.so.2")):
        shutil.copy(part, mirror)
        for name in ("w1", "w2"):
            cluster.on(name, f"cd /usr/lib; curl -fsSO {files}/{part.name}; chmod +x {part.name}")
    own = {"config": {"plugins": {"io.containerd.cri.v1.runtime": {"containerd": {"runtimes": {"own": OWN}}}}}}
    cluster.edit_node("w1", runtimeClasses={"mine": {"handler": "own"}}, containerd=own)
    cluster.edit_node("w2", runtimeClasses={"sandbox": {"handler": "runsc"}})
    cluster.edit(runtimeClasses={"fast": {"handler": "crun"}}, mirror=cluster.values["mirror"] | {"files": files})
    before = cluster.processes()
    cluster.up()
    assert set().union(*cluster.restarted_since(before).values()) <= {"containerd"}
    return cluster


def start(cluster, name):
    """Returns the node of a pod of that class."""
    spec = json.dumps({"spec": {"runtimeClassName": name, "terminationGracePeriodSeconds": 0}})
    cluster.kubectl("run", name, f"--image={BUSYBOX}", f"--overrides={spec}", "--command", "--", "sleep", "86400")
    cluster.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=60s", check=False)
    pod = cluster.get(f"pod/{name}")
    assert pod["status"]["phase"] == "Running", cluster.kubectl("describe", f"pod/{name}")[-2000:]
    return pod["spec"]["nodeName"]


def test_a_handler_of_the_users_runs_only_where_it_is_configured(cluster):
    assert start(cluster, "mine") == "w1"
    assert cluster.on("w1", "ls /run/own-runtime/k8s.io | wc -l") == "2\n"
    cluster.assert_works()


def test_crun(cluster):
    node = start(cluster, "fast")
    assert (
        cluster.on(node, "/opt/slipway/bin/crun --root /run/containerd/runc/k8s.io list -q 2>/dev/null | wc -l")
        == "2\n"
    )


def test_gvisor(cluster):
    if cluster.on("w2", "echo -999 2>/dev/null >/proc/self/oom_score_adj || echo refused"):
        pytest.skip("gVisor's shim lowers its OOM score, which this machine does not allow")
    assert start(cluster, "sandbox") == "w2"
    assert "gVisor" in cluster.kubectl("exec", "sandbox", "--", "dmesg")
