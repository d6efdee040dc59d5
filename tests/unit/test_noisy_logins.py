"""What a login shell prints never reaches a report, a backup or the tunnel to the API."""

import os
import socket
import subprocess
import threading
from dataclasses import dataclass

import pytest

from components.cli.stack import CommandError, Stack
from components.state.report import text_of
from components.steps.base import Host
from components.steps.command_line import TakeBackup
from components.steps.session import relay_to_api, saved_keys
from components.transport import tunnel
from tests.samples import plan
from tests.sandbox import SCRIPTS

NOISE = {
    "none": ":",
    "a line": "echo Welcome to this server",
    "no line break": "printf 'Last login: never'",
    "a report's key": "echo ca=forged",
    "escapes and bytes": r"printf '\033[2J\0\377\r\n'",
    "a farewell": "trap 'echo Goodbye' EXIT",
}
BYTES = bytes(range(256)) * 300


@pytest.fixture(params=NOISE)
def noise(request, tmp_path, monkeypatch):
    """`ssh` runs the command here, in a shell that first runs the noise."""
    (tmp_path / "noise").write_text(NOISE[request.param])
    (tmp_path / "ssh").write_text(f'#!/bin/bash\nexec setsid -w bash -c "source {tmp_path}/noise; ${{!#}}"\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return NOISE[request.param]


@dataclass(frozen=True, kw_only=True)
class Runs(TakeBackup):
    text: str

    def body(self):
        return self.text


def run_step(text, output=None):
    made = plan()
    return Stack(made).run_step(Runs(host=Host.of(made, "cp1"), backup_recipient="", text=text), output)


def test_a_report_holds_only_its_own_lines(noise):
    script = f"{noise}\nsource {SCRIPTS}/lib/report.sh; begin_report; echo ca=real; end_report"
    stdout = subprocess.check_output(["bash", "-c", script]).decode(errors="replace")
    assert text_of(stdout) == "ca=real\n"


def test_a_backup_arrives_unchanged(noise, tmp_path):
    (tmp_path / "sent").write_bytes(BYTES)
    with (tmp_path / "received").open("wb") as file:
        run_step(f"cat {tmp_path}/sent", file)
    assert (tmp_path / "received").read_bytes() == BYTES


def test_a_step_that_fails_still_fails(noise):
    with pytest.raises(CommandError, match=r"^no room$"):
        run_step("echo 'cp1: no room' >&2; exit 1")


def test_the_tunnel_carries_only_the_apis_bytes(noise):
    made = plan()
    near, far = socket.socketpair()
    relay = threading.Thread(target=tunnel._relay, args=(far, relay_to_api(made, saved_keys(made, "cp1"))))
    with socket.create_server(("127.0.0.1", 6443)) as api, near:
        relay.start()
        for each in (api, near):
            each.settimeout(30)
        with api.accept()[0] as connection, near.makefile("rb") as answer:
            near.sendall(b"hello")
            assert connection.recv(5) == b"hello"
            # A handshake goes on only if a short answer is passed on at once.
            connection.sendall(b"\x16\x03\x00")
            assert answer.read(3) == b"\x16\x03\x00"
            connection.close()
            assert answer.read() == b""
    relay.join(30)
    assert not relay.is_alive()
