"""What Slipway tells a host's firewalld, fapolicyd and systemd, and that it disturbs no node that has joined."""

import pytest

from components.steps.files.hosts import firewalld_files
from tests.samples import plan
from tests.sandbox import Sandbox

LIBRARIES = "".join(f'source "$scripts/lib/{name}.sh"\n' for name in ("step", "files", "artifacts", "system"))
POLICY = "policies/slipway-host.xml"
UDP_NODE_PORTS = '<port port="30000-32767" protocol="udp"/>'
RULES = "/etc/fapolicyd/rules.d/80-slipway.rules"


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    for program in ("systemctl", "firewall-cmd"):
        host.stub(program, f'echo "$*" >>/var/{program}')
    return host


def calls(host, program):
    """Returns those since the last time."""
    log = host.path(f"/var/{program}")
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


def configure_firewalld(host, files):
    return host.run(LIBRARIES + "configure_firewalld", firewalld_files=files)


def joined_with(host, files):
    assert configure_firewalld(host, files).returncode == 0
    assert calls(host, "firewall-cmd") == ["--check-config", "--reload"]
    host.write("/var/lib/slipway/member", "role=worker\n")


def test_a_joined_node_gets_udp_node_ports_with_no_reload(host):
    files = firewalld_files(plan().config, "w1")
    joined_with(host, files | {POLICY: files[POLICY].replace(UDP_NODE_PORTS, "")})
    for expected in (["--policy slipway-host --add-port=30000-32767/udp"], []):
        assert configure_firewalld(host, files).returncode == 0
        assert calls(host, "firewall-cmd") == expected
        assert host.path(f"/etc/firewalld/{POLICY}").read_text() == files[POLICY]


def test_ports_and_protocols_open_and_close_with_no_reload(host):
    joined_with(host, firewalld_files(plan(network={"cni": "flannel"}).config, "w1"))
    assert configure_firewalld(host, firewalld_files(plan().config, "w1")).returncode == 0
    changes = [call.removeprefix("--policy slipway-host ") for call in calls(host, "firewall-cmd")]
    assert changes == ["--add-port=179/tcp", "--add-protocol=4", "--remove-port=8472/udp"]


def test_a_port_that_firewalld_refuses_stays_pending(host):
    files = firewalld_files(plan().config, "w1")
    joined_with(host, files | {POLICY: files[POLICY].replace(UDP_NODE_PORTS, "")})
    host.stub("firewall-cmd", "false")
    assert "firewalld refuses --add-port=30000-32767/udp" in configure_firewalld(host, files).stderr
    assert UDP_NODE_PORTS not in host.path(f"/etc/firewalld/{POLICY}").read_text()


def configure_fapolicyd(host):
    """kubeadm runs only once fapolicyd has been restarted with a rule for its directory."""
    kubeadm = f"#!/bin/sh\ngrep -q '^restart fapolicyd' /var/systemctl && grep -q dir=/opt/slipway/ {RULES}\n"
    host.write("/opt/slipway/artifacts/kubeadm-abc/bin/kubeadm", kubeadm).chmod(0o755)
    return host.run(LIBRARIES + "configure_fapolicyd", downloads=["kubeadm abc url"])


def test_fapolicyd_lets_the_binaries_of_a_joining_node_run(host):
    result = configure_fapolicyd(host)
    assert result.returncode == 0, result.stderr
    assert "allow perm=any all : dir=/opt/cni/" in host.path(RULES).read_text().splitlines()


@pytest.mark.parametrize("case", ["joined", "stopped", "single file"])
def test_fapolicyd_is_otherwise_left_alone(host, case):
    if case == "joined":
        host.write("/var/lib/slipway/member", "role=worker\n")
    elif case == "stopped":
        host.stub("systemctl", "[[ $1 != is-active ]]")
    else:
        host.write("/etc/fapolicyd/fapolicyd.rules", "")
    result = configure_fapolicyd(host)
    assert ("Move that file into" in result.stderr) == (result.returncode != 0) == (case == "single file")
    assert not host.path(RULES).exists() and "restart fapolicyd" not in calls(host, "systemctl")


#: It notes whether containerd could start, at each moment when systemd would start it.
UPHOLDING_SYSTEMCTL = """
echo "$*" >>/var/systemctl
case $* in
  *UpheldBy*) echo multi-user.target ;;
  daemon-reload) cat /run/systemd/system/containerd.service.d/*.conf >/var/loaded 2>/dev/null || true ;;
esac
if [[ $* == *"--now containerd.service" || $* == "restart containerd" ]]; then
  blocker=$(sed -n 's/^ConditionPathExists=!//p' /var/loaded)
  if [[ -e $blocker ]]; then echo "$1: stays down"; else echo "$1: starts"; fi >>/var/containerd
fi
"""


def test_a_reset_keeps_an_upheld_containerd_down_and_takes_its_fapolicyd_rules_back(host):
    host.stub("systemctl", UPHOLDING_SYSTEMCTL)
    host.write("/var/loaded", "")
    host.write("/etc/systemd/system/containerd.service", "Description=containerd (Slipway)\n")
    host.write("/var/lib/slipway/found", "containerd:installed\ncontainerd:active\n")
    host.write(RULES, "")
    # The stubs go with /opt/slipway. The other directories are not the sandbox's own.
    stubs = 'cp /opt/slipway/bin/systemctl /var/stub; systemctl() { /var/stub "$@"; }\n'
    stubs += "for each in /usr/local/bin /sys /usr/libexec; do mount -t tmpfs none $each || exit; done\n"
    variables = {"cni": "none", "pod_subnets": ["10.244.0.0/16"], "floating_address": ""}
    result = host.run(stubs + 'source "$scripts/teardown.sh"', own_processes=True, **variables)
    assert result.returncode == 0, result.stderr
    assert calls(host, "containerd") == ["disable: stays down", "restart: starts"]
    assert not host.path(RULES).exists() and "try-restart fapolicyd" in calls(host, "systemctl")
    assert not list(host.path("/run/systemd").rglob("*.conf"))
