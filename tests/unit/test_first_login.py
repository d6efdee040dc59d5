"""The first login: it never fails so often that sshd blocks the operator, and never ends quietly without a login."""

import os
import subprocess

import pytest

from components.transport.scripts import Code
from components.transport.shell import assignments

KEY = "ssh-ed25519 AAAA"
#: sshd's PerSourcePenalties counts this much for each failed login, and forgets one second each second.
PENALTY_SECONDS = 5


def first_login(folder, error, failures):
    """Returns the result, and the pauses. The script's clock moves by each pause, which takes no time."""
    stubs = f"""
        ssh-keyscan() {{ printf 'host %s\\n' '{KEY}' 'ecdsa-sha2-nistp256 AAAA'; }}
        sleep() {{ echo "$1" >>"$folder/pauses"; SECONDS=$((SECONDS + $1)); }}
        ssh() {{ if (($(wc -l <"$folder/pauses") < {failures})); then echo "$error" >&2; return 255; fi; }}
    """
    (folder / "pauses").touch()
    variables = dict.fromkeys(("node", "target", "checking", "known_hosts", "on_login", "nonce", "command"), "given")
    variables |= {"input": "", "connect_seconds": 30, "folder": str(folder), "error": error}
    variables |= {"login": ["host", "22", "ops", KEY, "", "", ""], "bastion": []}
    code = Code.of("lib/report.sh", "local/ssh.sh", "local/scan.sh", "local/host-key.sh").text
    script = f"{stubs}\n{assignments(variables)}\n{code}"
    result = subprocess.run(["bash", "-c", script], env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    return result, [int(line) for line in (folder / "pauses").read_text().split()]


@pytest.mark.parametrize(
    ("error", "says"),
    [
        ("ops@host: Permission denied (publickey).", "no key lets ops log in"),
        ("ops@host: Permission denied (publickey).", "~/.ssh is tried only after ssh-add"),
        ("System is booting up. Unprivileged users are not permitted to log in yet.", "still booting"),
        ("kex_exchange_identification: read: Connection reset by peer", "turns connections away"),
        ("Connection closed by 192.0.2.1 port 22", "turns connections away"),
        ("Connection timed out during banner exchange", "turns connections away"),
        ("ssh: connect to host host port 22: Connection refused", "turns connections away"),
    ],
)
def test_a_login_that_may_work_later_is_tried_slowly_and_then_fails_with_its_cause(tmp_path, error, says):
    late, pauses = first_login(tmp_path, error, failures=3)
    assert late.returncode == 0 and "logged_in=given" in late.stdout
    assert len(pauses) == 3 and min(pauses) >= PENALTY_SECONDS

    never, _ = first_login(tmp_path, error, failures=1000)
    assert never.returncode == 1 and says in never.stderr


@pytest.mark.parametrize(
    ("error", "says"),
    [
        ("sudo: a password is required", "sudo wants a password of ops"),
        ("sudo-rs: interactive authentication is required", "sudo wants a password of ops"),
        ("sudo: 1 incorrect password attempt", "sudo refuses the password of ops"),
        ("sudo-rs: Authentication failed, try again.", "sudo refuses the password of ops"),
        ("sudo-rs: Incorrect authentication attempt", "sudo refuses the password of ops"),
        ("sudo-rs: maximum 1 incorrect authentication attempts", "sudo refuses the password of ops"),
        ("ops is not in the sudoers file.", "ops may not run bash with sudo"),
        ("sudo-rs: I'm sorry ops. I'm afraid I can't do that", "ops may not run bash with sudo"),
        ("Sorry, user ops may not run bash on host.", "ops may not run bash with sudo"),
    ],
)
def test_a_refusal_of_either_sudo_is_explained_and_not_tried_again(tmp_path, error, says):
    result, pauses = first_login(tmp_path, error, failures=1000)
    assert result.returncode == 1 and says in result.stderr and pauses == []
