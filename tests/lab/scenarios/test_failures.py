"""Runs that must fail: soon, saying where and why, and before harm is done."""

import copy
import os
from pathlib import Path

import pytest

from tests.lab.scenarios.cluster import Cluster

pytestmark = pytest.mark.slow


def is_untouched(cluster, name):
    paths = "/opt/slipway /var/lib/slipway /var/log/slipway /tmp/tmp.* /run/slipway-preflight.*"
    return cluster.on(name, f"ls -d {paths} 2>/dev/null || true") == ""


def test_a_wrong_checksum_fails_within_a_minute_and_destroy_cleans_up(new_cluster, tmp_path):
    cluster = new_cluster("cp1")
    artifacts = copy.deepcopy(cluster.values["artifacts"])
    artifacts["runc"]["sha256"] = dict.fromkeys(artifacts["runc"]["sha256"], "f" * 64)
    cluster.edit(artifacts=artifacts)
    run = cluster.up(ok=False)
    assert (
        "cp1: prepare failed: wrong checksum for runc: http://10.213.0.1:8080/github.com/opencontainers" in run.output
    )
    assert run.seconds < 60
    assert cluster.on("cp1", "ls /opt/slipway/bin; find /opt/slipway/artifacts -name 'runc-*'") == ""

    # The host is now taken.
    other = Cluster(cluster.lab, tmp_path, ["cp1"], {}, name="other")
    [line] = other.up(ok=False).problems
    assert "slipway:nodes.cp1: belongs to node cp1 of slipway/test" in line
    other.destroy()
    assert not is_untouched(cluster, "cp1")

    cluster.destroy()
    assert is_untouched(cluster, "cp1")


def test_an_unreachable_host_fails_within_a_minute_and_no_other_is_changed(new_cluster):
    cluster = new_cluster("cp1", "w1")
    cluster.lab.host("w1").stop()
    run = cluster.up(ok=False)
    assert "w1: cannot reach SSH at 10.213.0.101 port 22 (ssh: connect to host 10.213.0.101 port 22: " in run.output
    assert run.seconds < 60
    assert is_untouched(cluster, "cp1")


def test_preflight_reports_all_hosts_at_once_and_looks_again_on_the_next_run(new_cluster):
    cluster = new_cluster("cp1", "w1", "w2")
    cluster.edit_node("cp1", ip="10.213.0.99")
    cluster.on("w1", "mkdir /etc/kubernetes; touch /etc/kubernetes/kubelet.conf")
    cluster.on("w2", "mv /usr/bin/curl /root/; systemd-run systemd-socket-activate -l 0.0.0.0:10250 true")
    problems = cluster.up(ok=False).problems
    expected = (
        "cp1: does not have the address 10.213.0.99",
        "w1: has /etc/kubernetes/kubelet.conf",
        "w2: lacks curl",
        "w2: has a program on port 10250",
    )
    for line, start in zip(problems, expected, strict=True):
        assert line.startswith(f"slipway:nodes.{start}")
    cluster.on("w2", "mv /root/curl /usr/bin/")
    assert cluster.up(ok=False).problems == [line for line in problems if "curl" not in line]
    assert all(is_untouched(cluster, name) for name in ("cp1", "w1", "w2"))

    # Each of these is a host whose key has been pinned.
    cluster.lab.host("w2").stop()
    run = cluster.up(ok=False)
    assert "cluster/w2/preflight" in run.output and "dial tcp 10.213.0.102:22" in run.output
    assert run.seconds < 60
    cluster.lab.wipe("w2")
    assert "host key mismatch" in cluster.up(ok=False).output
    cluster.edit_node("w2", instanceId="rebuilt")
    assert cluster.up(ok=False).problems == problems[:2]


def test_known_hosts_is_obeyed(new_cluster, tmp_path):
    cluster = new_cluster("cp1")
    known_hosts = tmp_path / "known hosts"
    from_home = {"privateKeyFile": f"~/{os.path.relpath(cluster.lab.private_key, Path.home())}"}
    cluster.edit(
        ssh=cluster.values["ssh"] | from_home | {"hostKeyChecking": "strict", "knownHostsFile": str(known_hosts)}
    )
    # So that the run ends at preflight, once it has logged in.
    cluster.edit_node("cp1", ip="10.213.0.99")
    for key, says in (
        (None, "cp1: 10.213.0.11 is not in"),
        (cluster.lab.private_key.with_suffix(".pub").read_text(), "cp1: the host key of 10.213.0.11 is not the one"),
        (cluster.on("cp1", "cat /etc/ssh/ssh_host_rsa_key.pub"), "cp1: known_hosts has only an RSA key"),
        (cluster.on("cp1", "cat /etc/ssh/ssh_host_ecdsa_key.pub"), "cp1: does not have the address"),
    ):
        known_hosts.write_text(f"10.213.0.11 {key}" if key else "")
        assert says in cluster.up(ok=False).output


def test_a_password_logs_in_and_a_setting_that_failed_does_not_outlive_its_removal(new_cluster):
    cluster = new_cluster("cp1")
    cluster.on("cp1", "echo 'ops:open sesame' | chpasswd")
    # So that init fails at once.
    cluster.edit(ssh={"user": "ops", "knownHostsFile": "/dev/null"}, kubelet={"config": {"syncFrequency": "x"}})
    cluster.command("config", "set", "--secret", "sshPassword", stdin="open sesame")
    good = cluster.file.read_text()
    assert "cp1: init failed" in cluster.up(ok=False).output
    cluster.command("config", "set", "--path", "containerd.config.debug", "wrong")
    assert "cp1: prepare failed: containerd does not run here, or refuses" in cluster.up(ok=False).output
    cluster.file.write_text(good)
    assert "cp1: init failed" in cluster.up(ok=False).output
    assert "wrong" not in cluster.on("cp1", "cat /etc/containerd/config.toml")
    assert "sesame" not in cluster.transcript + cluster.command("stack", "export")


def test_a_worker_whose_scripts_were_not_delivered_is_prepared_and_reset_all_the_same(new_cluster):
    cluster = new_cluster("cp1", "w1", kubelet={"config": {"syncFrequency": "x"}})
    # Its login shell refuses that one step. The setting makes init fail at once.
    cluster.on(
        "w1",
        """printf '%s\\n' '#!/bin/sh' 'case $2 in *slipway-scripts) exit 1 ;; esac' 'exec sh "$@"' >/bin/picky
        chmod +x /bin/picky; usermod -s /bin/picky ops""",
    )
    assert "cp1: init failed" in cluster.up("--continue-on-error", ok=False).output
    assert "== prepared" in cluster.on(
        "w1", "cat /var/log/slipway/prepare.log; [[ ! -e /var/log/slipway/scripts.log ]]"
    )
    cluster.destroy()
    assert is_untouched(cluster, "w1")
