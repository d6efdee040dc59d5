"""When a member of etcd saves a raft snapshot before its update. lib/raft-snapshot.sh says why."""

import pytest

from tests.sandbox import Sandbox

#: kubeadm, etcd and the kubelet are left out. The manifest that the kubelet would get is printed.
SCRIPT = """
source "$scripts/lib/step.sh"
source "$scripts/lib/control-plane.sh"
generate_etcd_manifest() { mkdir -p "$work/made" && cp /var/wanted.yaml "$work/made/etcd.yaml"; }
is_healthy() { $is_up; }
require_spare_member() { :; }
replace_static_pods() { cat "$1/etcd.yaml" >&3; }
protect_etcds_voters "$is_upgrade"
"""


def manifest(version, count):
    return f"    - --snapshot-count={count}\n    image: registry.k8s.io/etcd:{version}-0\n"


@pytest.mark.parametrize(
    ("version", "has_snapshot", "wanted_count", "is_upgrade", "is_up", "saves"),
    [
        ("3.5.32", False, 10000, True, True, True),
        ("3.5.32", True, 10000, True, True, False),
        ("3.5.32", False, 10000, False, True, False),
        ("3.6.5", False, 10000, True, True, False),
        ("3.6.5", True, 5000, False, True, True),
        ("3.6.5", True, 5000, False, False, False),
        ("3.6.5", True, 100000, False, True, False),
    ],
)
def test_only_a_young_member_of_3_5_and_a_lower_count_need_one(
    tmp_path, version, has_snapshot, wanted_count, is_upgrade, is_up, saves
):
    host = Sandbox(tmp_path)
    host.write("/etc/kubernetes/manifests/etcd.yaml", manifest(version, 10000))
    host.write("/var/wanted.yaml", manifest(version, wanted_count))
    host.write(f"/var/lib/etcd/member/snap/{'1.snap' if has_snapshot else 'db'}", "")
    result = host.run(SCRIPT, is_upgrade=is_upgrade, is_up=is_up)
    assert (result.returncode, result.stdout) == (0, manifest(version, 1) if saves else ""), result.stderr


def test_a_count_that_is_no_number_stays_text(tmp_path):
    host = Sandbox(tmp_path)
    host.write("/etc/kubernetes/manifests/etcd.yaml", manifest("3.6.5", 10000))
    host.write("/var/wanted.yaml", manifest("3.6.5", "PIPESTATUS[$(touch /var/ran)0]"))
    assert host.run(SCRIPT, is_upgrade=False, is_up=True).returncode == 0
    assert not host.path("/var/ran").exists()
