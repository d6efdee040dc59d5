"""Stopping an API server and moving etcd's leader before a removal. The real scripts run against stubs."""

import pytest

from tests.sandbox import Sandbox

# The ids are past the range of a signed number.
CRICTL = r"""
case "$*" in
  ps*) [[ $* =~ pod.name=([-a-z]+)-cp1 ]] && echo "${BASH_REMATCH[1]}" ;;
  *'member list'*)
    for n in 1 2 3; do echo "f00000000000000$n, started, cp$n, https://127.0.0.$n:2380, x, false"; done ;;
  *'endpoint health'*) for n in $(</var/healthy); do echo "https://127.0.0.$n:2379 is healthy"; done ;;
  *'endpoint status'*) printf '"Leader" : %u\n' "0xf00000000000000$(</var/leader)" ;;
  *move-leader*) echo "$5 hands over to ${!#}" >>/var/calls ;;
  *stop*) echo "stop ${!#}" >>/var/calls ;;
esac
"""
LIBRARIES = (
    'source "$scripts/lib/step.sh"; source "$scripts/lib/handover.sh"; sleep() { echo "sleep $1" >>/var/calls; }'
)


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.stub("crictl", CRICTL)
    host.stub("kubectl", "cat /var/annotation")
    host.stub("systemctl", 'case $1 in kill) echo "$*" >>/var/calls ;; restart) grep -q later /var/calls ;; esac')
    host.stub("systemd-run", 'echo "later: ${*: -4}" >>/var/calls')
    host.write("/etc/kubernetes/manifests/etcd.yaml", "")
    host.write("/var/calls", "")
    return host


@pytest.mark.parametrize(
    ("leader", "healthy", "code", "calls"),
    [
        (
            2,
            "1 2 3",
            "move_leader_off f000000000000002 cp1 cp2",
            ["https://127.0.0.2:2379 hands over to f000000000000003"],
        ),
        (1, "1 2 3", "move_leader_off f000000000000002 cp2", []),
        (
            1,
            "1 3",
            "outwait_the_dead_connection",
            ["https://127.0.0.1:2379 hands over to f000000000000003", "sleep 10"],
        ),
        (1, "1", "outwait_the_dead_connection", []),
    ],
)
def test_only_another_healthy_voter_that_stays_becomes_the_leader(host, leader, healthy, code, calls):
    host.write("/var/leader", str(leader))
    host.write("/var/healthy", healthy)
    result = host.run(f"{LIBRARIES}; read_etcd; {code}")
    assert result.returncode == 0, result.stderr
    assert host.path("/var/calls").read_text().splitlines() == calls


def stop(host, annotation):
    host.write("/var/annotation", annotation)
    result = host.run_step("stop-api-server", nonce="this-run")
    assert result.returncode == 0, result.stderr
    return host.path("/var/calls").read_text().splitlines()


def test_the_kubelet_is_paused_only_once_a_timer_will_let_it_go_on(host):
    calls = stop(host, "this-run")
    assert calls[:2] == ["later: kill --signal CONT kubelet", "kill --signal STOP kubelet"]
    assert calls[-1] == "stop kube-apiserver"


def test_a_second_attempt_leaves_no_second_timer(host):
    stop(host, "this-run")
    calls = stop(host, "this-run")
    assert calls.count("kill --signal STOP kubelet") == 2
    assert calls.count("later: kill --signal CONT kubelet") == 1


@pytest.mark.parametrize("annotation", ["", "an-earlier-run"])
def test_a_control_plane_that_this_run_has_not_drained_is_left_alone(host, annotation):
    assert stop(host, annotation) == []
