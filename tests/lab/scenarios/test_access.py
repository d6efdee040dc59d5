"""Logins that must fail once, soon, and saying why; and peers that cannot reach each other."""

import socket

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1")
    cluster.on("cp1", "chpasswd <<<ops:right")
    return cluster


def refusal(cluster):
    run = cluster.up(ok=False)
    assert run.seconds < 30 and not [step for step in run.changes if step.endswith("preflight")]
    return run.output


def test_a_stale_agent(cluster):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(cluster.folder / "agent"))
    cluster.environment["SSH_AUTH_SOCK"] = str(cluster.folder / "agent")
    output = refusal(cluster)
    del cluster.environment["SSH_AUTH_SOCK"]
    assert "cp1: no SSH agent answers at SSH_AUTH_SOCK" in output


def test_sudo(cluster):
    cluster.on("cp1", "echo 'ops ALL=(ALL) ALL\nDefaults logfile=/var/log/sudo' >/etc/sudoers.d/ops")
    assert "cp1: sudo wants a password of ops" in refusal(cluster)
    cluster.set_secret("sudoPassword", "a guess")
    assert "cp1: sudo refuses the password of ops" in refusal(cluster)
    assert cluster.on("cp1", "grep -o '[0-9]* incorrect' /var/log/sudo") == "1 incorrect\n"
    cluster.on("cp1", "echo 'ops ALL=(ALL) NOPASSWD: ALL\nDefaults requiretty' >/etc/sudoers.d/ops")
    assert "Add to sudoers: Defaults:ops !requiretty" in refusal(cluster)
    cluster.on("cp1", "echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops")


def test_a_wrong_ssh_password(cluster):
    good = cluster.values
    cluster.edit(ssh={"user": "ops", "knownHostsFile": "/dev/null"})
    cluster.set_secret("sshPassword", "a guess")
    output = refusal(cluster)
    cluster.write(good)
    cluster.unset_secret("sshPassword")
    assert "cp1: the SSH password of ops is wrong" in output
    assert cluster.on("cp1", "grep -c 'Failed password' /var/log/sshd.log") == "1\n"


def test_a_bastion_with_another_host_key(cluster):
    good, other_key = cluster.values, cluster.lab.private_key.with_suffix(".pub").read_text()
    cluster.edit(ssh=good["ssh"] | {"bastion": {"address": "10.213.0.11", "hostKey": other_key}})
    output = refusal(cluster)
    cluster.write(good)
    assert "bastion: host key mismatch" in output


def test_peers_that_cannot_reach_each_other_a_resolver_that_would_loop_and_another_pod_network(cluster):
    """With a sudo password that sudo does not ask for."""
    cluster.add("cp2")
    cluster.on("cp1", "iptables -A INPUT -p tcp --dport 2380 -j DROP")
    cluster.on("cp2", "echo nameserver 127.0.0.53 >/etc/resolv.conf")
    cluster.on("cp2", "install -D /dev/null /etc/cni/net.d/87-other.conflist")
    loop, peer, network = cluster.up(ok=False).problems
    assert "nodes.cp2: has /etc/cni/net.d/87-other.conflist" in network
    assert "nodes.cp2: has no DNS server that a pod can ask" in loop
    assert "nodes.cp2: cannot reach cp1 at 10.213.0.11, port 2380." in peer
