"""A Slipway whose catalog has a newer runc, on a cluster that the last release built with its own default."""

import os
import shutil

import pytest

from tests.lab.tools.files import artifact_settings, file_mirror, other_runtime_mirror

pytestmark = pytest.mark.slow


def test_a_node_keeps_its_runc_until_the_stack_names_the_new_one(new_cluster, tmp_path):
    def use_runc(**settings):
        cluster.edit(artifacts=cluster.values["artifacts"] | {"runc": settings})

    def running():
        return cluster.on("cp1", "/opt/slipway/bin/runc --version").split()[2]

    old, new = artifact_settings(other_runtime_mirror())["runc"], artifact_settings()["runc"]
    both = tmp_path / "mirror"
    for mirror in (file_mirror(), other_runtime_mirror()):
        ignore = shutil.ignore_patterns("artifacts.json")
        shutil.copytree(mirror, both, copy_function=os.symlink, ignore=ignore, dirs_exist_ok=True)
    cluster = new_cluster("cp1")
    cluster.edit(mirror=cluster.values["mirror"] | {"files": cluster.lab.hub.serve_files(both, 8081)})
    # With no version, each Slipway takes its default. Only the checksums are the lab's.
    use_runc(sha256=old["sha256"])
    with cluster.running_the_release():
        cluster.up()
    before = cluster.processes()

    use_runc(sha256=new["sha256"])
    cluster.up()
    assert cluster.restarted_since(before) == {}
    cluster.assert_reconcile_restarts_nothing()
    assert running() == old["version"]

    use_runc(**new)
    cluster.up()
    assert running() == new["version"]
    cluster.assert_works()
