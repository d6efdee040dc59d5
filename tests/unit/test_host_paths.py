"""No key puts a user's files where a reset deletes them."""

import re
import subprocess

import pytest

from components.config import ConfigError, parse
from tests.lab.folders import CHECKOUT
from tests.samples import values

#: Prints what teardown's own lists name, as if all of it existed.
FOOTPRINT = r"""
    source lib/base.sh
    scripts=.
    source lib/footprint.sh
    set -f
    existing() { printf '%s\n' "$@"; }
    footprint
    printf '%s\n' "$home" "$config"
"""


def volume(path, **keys):
    return {"extraVolumes": {"own": {"hostPath": path, **keys}}}


PLACES = {
    "backup.folder": lambda path: {"backup": {"folder": path}},
    "addons.localPath.path": lambda path: {"addons": {"localPath": {"path": path}}},
    "manifests.a.nodePath": lambda path: {"manifests": {"a": {"nodePath": path, "sha256": "a" * 64}}},
    "apiServer.extraVolumes.own.hostPath": lambda path: {"apiServer": volume(path, readOnly=False)},
    "scheduler.extraVolumes.own.hostPath": lambda path: {"scheduler": volume(path, readOnly=False)},
    "apiServer.extraArgs.audit-log-path": lambda path: {"apiServer": {"extraArgs": {"audit-log-path": path}}},
    "etcd.extraArgs.log-outputs": lambda path: {"etcd": {"extraArgs": {"log-outputs": f"stderr,{path}"}}},
}


def refused_keys(**changes):
    try:
        parse(values(**changes))
    except ConfigError as error:
        return [str(problem).split(": ")[0].removeprefix("slipway:") for problem in error.problems]
    return []


@pytest.mark.parametrize("key", PLACES)
def test_all_that_teardown_deletes_is_refused(key):
    listed = subprocess.check_output(["bash", "-c", FOOTPRINT], cwd=CHECKOUT / "components/host", text=True).split()
    assert {"/var/lib/etcd/member", "/etc/kubernetes/slipway", "/opt/slipway"} < set(listed)
    teardown = next((CHECKOUT / "components/host").rglob("teardown.sh")).read_text()
    in_state = re.findall(r'remove_tree "\$state/(\w+)"', teardown)
    assert {"undo", "originals"} < set(in_state)
    others = [*(f"/var/lib/slipway/{name}" for name in in_state), "/var/log/slipway/audit.log"]
    for path in (each.replace("*", "any") for each in (*listed, *others)):
        for spelling in (path, f"{path}/own", f"//srv/..{path}/./own/"):
            assert refused_keys(**PLACES[key](spelling)) == [key], f"config/host_paths.py lacks {path}"


@pytest.mark.parametrize("key", PLACES)
@pytest.mark.parametrize(
    "path", ["/var/backups/slipway", "/opt/slipway-data", "/var/lib/etcd/own", "/etc/kubernetes/a"]
)
def test_a_path_that_stays_is_accepted(key, path):
    assert refused_keys(**PLACES[key](path)) == []


def test_what_is_in_memory_holds_no_data():
    assert refused_keys(backup={"folder": "/var/run/backups"}) == ["backup.folder"]
    assert refused_keys(addons={"localPath": {"path": "/dev/shm/volumes"}}) == ["addons.localPath.path"]


def test_a_flag_is_followed_through_its_mount():
    def refused(host_path, flag):
        mounted = volume(host_path, mountPath="/in", readOnly=False)
        return refused_keys(apiServer=mounted | {"extraArgs": {flag: "/in/slipway/a.log"}})

    assert refused("/var/log", "audit-log-path") == ["apiServer.extraArgs.audit-log-path"]
    assert refused("/etc", "encryption-provider-config") == ["apiServer.extraArgs.encryption-provider-config"]
    assert refused("/srv", "audit-log-path") == []


def test_a_component_may_read_what_kubernetes_keeps_but_no_file_in_slipways_directories():
    assert refused_keys(apiServer=volume("/etc/kubernetes/pki/ca.crt")) == []
    assert refused_keys(apiServer=volume("/var/run/kms", readOnly=False)) == []
    assert refused_keys(apiServer=volume("/etc/slipway/keys.yaml")) == ["apiServer.extraVolumes.own.hostPath"]
    flags = {"extraArgs": {"audit-policy-file": "/etc/kubernetes/slipway/own.yaml"}}
    assert refused_keys(apiServer=flags) == ["apiServer.extraArgs.audit-policy-file"]
