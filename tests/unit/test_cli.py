"""The `slipway` command on a saved state, with a stand-in for `pulumi`."""

import json
import sys

from components import cli
from components.cli import stack
from tests.samples import values
from tests.states import after_a_run

URN = "urn:pulumi:test::slipway::slipway:index:Cluster$command:remote:Command::cluster/"


def run_tunnel(monkeypatch, stdout_of):
    """`tunnel` opens the stack, and then ends at once, because this stack needs no tunnel."""
    config = {f"slipway:{k}": {"value": v if isinstance(v, str) else json.dumps(v)} for k, v in values().items()}
    resources = [
        {"urn": URN + key, "type": "command:remote:Command", "outputs": {"stdout": stdout_of(command)}}
        for key, command in after_a_run().commands.items()
    ]
    answers = {"config": config, "stack": {"deployment": {"resources": resources}}}
    monkeypatch.setattr(stack, "_pulumi", lambda name, command, *_: answers[command])
    monkeypatch.setattr(sys, "argv", ["slipway", "tunnel"])
    return cli.main()


def test_a_secret_output_is_read_like_a_plain_one(monkeypatch, capsys):
    assert run_tunnel(monkeypatch, lambda command: {"plaintext": json.dumps(command.stdout)}) == 2
    assert "This stack reaches its API at" in capsys.readouterr().err


def test_a_state_of_a_newer_slipway_is_refused_in_one_line(monkeypatch, capsys):
    assert run_tunnel(monkeypatch, lambda command: f"<slipway-report 99>\n{command.stdout}\n</slipway-report>\n") == 2
    assert capsys.readouterr().err == "A newer Slipway saved this state, in format 99. Update Slipway.\n"
