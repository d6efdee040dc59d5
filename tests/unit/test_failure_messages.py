"""What a step tells the operator when it ends: the real scripts, on small disks."""

import hashlib
import random

import pytest

from components.state.report import text_of
from tests.sandbox import OWNER, Sandbox

STEP = 'source "$scripts/lib/step.sh"\n'
FILL = "cat /dev/zero >{}/filler 2>/dev/null\n"


@pytest.fixture
def host(tmp_path):
    return Sandbox(tmp_path)


def failure(result):
    """The lines from the one that says that the step failed."""
    assert result.returncode != 0
    return ("cp1: test failed: " + result.stderr.split("cp1: test failed: ")[1]).splitlines()


def test_a_command_that_fails_is_explained_by_its_own_words(host):
    result = host.run(STEP + 'begin; say "copying"; copy() ( from=/etc/none; cp "$from" /etc/other ); copy')
    assert failure(result) == [
        "cp1: test failed: cp: cannot stat '/etc/none': No such file or directory",
        "    The full log is /var/log/slipway/test.log on cp1.",
    ]
    log = host.path("/var/log/slipway/test.log").read_text()
    assert log.count("== copying\n") == 1 and log.count("== failed: cp: cannot stat") == 1


def test_a_silent_failure_shows_no_source(host):
    result = host.run(STEP + 'begin; [[ $node == "$(echo other)" ]]')
    assert failure(result)[0] == "cp1: test failed: a command ended with status 1 and no message."
    assert "$" not in result.stderr


def test_a_failure_before_the_log_is_open_has_its_cause(host):
    assert failure(host.run(STEP + "echo text >/etc/none/file")) == [
        "cp1: test failed: /etc/none/file: No such file or directory"
    ]


@pytest.mark.parametrize("has_run_before", [True, False])
def test_a_full_log_disk_stops_no_step(host, has_run_before):
    if has_run_before:
        host.write("/var/log/slipway/test.log", "x" * 4096)
    code = FILL.format("/var/log") + STEP + 'begin; say "working"; seq 100000; report a=1'
    result = host.run(code, disks={"/var/log": "64k,nr_inodes=" + ("9" if has_run_before else "2")})
    assert (result.returncode, text_of(result.stdout)) == (0, "a=1\n"), result.stderr


def test_a_disk_that_fills_is_named_even_if_it_holds_the_log_and_the_script_blames_the_network(host):
    code = STEP + 'begin; say "pulling"; cp /dev/zero /var/image || fail "Check the network."'
    lines = failure(host.run(code, disks={"/var": "256k"}))
    assert lines[0].startswith("cp1: test failed: a disk is full (cp: error writing '/var/image': No space left")
    assert lines[1] == "    Check the network."


def test_a_full_memory_disk_is_named(host):
    code = FILL.format("/run") + STEP + "begin"
    assert "/run is full" in failure(host.run(code, disks={"/run": "64k"}))[0]


def test_the_log_can_be_followed_while_the_step_runs(host):
    result = host.run(STEP + "begin; echo word; eventually 30 grep -x word /var/log/slipway/test.log")
    assert result.returncode == 0, result.stderr


def test_a_download_onto_a_full_disk_says_so_and_leaves_nothing(host):
    content = random.Random(1).randbytes(300_000)
    host.write("/etc/download", content)
    downloads = [f"{name} {hashlib.sha256(content).hexdigest()} file:///etc/download" for name in ("kubeadm", "runc")]
    code = f'({STEP} source "$scripts/lib/artifacts.sh"; begin; for_each_download stage)\n'
    code += "status=$?; ls -A /opt/slipway/artifacts; exit $status"
    given = {"downloads": downloads, "download_seconds": 30, "proxy": []}
    result = host.run(code, disks={"/opt": "128k"}, **given)
    assert "cannot write to /opt/slipway/artifacts: No space left on device. Free some" in failure(result)[0]
    assert "network" not in result.stderr and result.stdout == ""
    assert len(host.run(code, **given).stdout.split()) == 2


@pytest.mark.parametrize(("state", "says"), [("stopping", "the host is restarting"), ("running", "a signal stopped")])
def test_a_step_that_is_told_to_end_fails_and_says_why(host, state, says):
    host.stub("systemctl", f"echo {state}")
    result = host.run(STEP + "begin; kill -TERM $BASHPID; report finished=true")
    assert says in failure(result)[0] and result.stdout == ""


@pytest.mark.parametrize(
    ("progress", "last"), [("waiting for w1", "cp1: done"), ("2 nodes are Ready", "cp1: 2 nodes are Ready")]
)
def test_a_step_that_has_ended_is_not_shown_as_waiting(host, progress, last):
    assert host.run(STEP + f'begin; (say "{progress}")').stderr.splitlines()[-1] == last


@pytest.mark.parametrize(
    ("found", "says"),
    [
        ("", "Was it wiped"),
        (OWNER.replace("0123", "9999"), "another state, as node cp1 of slipway/test. Use the state that owns it, or"),
        (OWNER.replace("0123", "9999").replace("test", "prod").replace("cp1", "w1"), "node w1 of slipway/prod"),
        (OWNER.replace("cp1", "w1"), "but its w1. Check the address of cp1."),
    ],
)
def test_a_host_of_another_owner_names_it(host, found, says):
    host.write("/var/lib/slipway/owner", found)
    assert says in failure(host.run(STEP + "begin"))[0]
