"""Runs after the first, with the real engine and providers, a real API server and hosts that only answer."""

import json

import pytest

from tests.bench import answering_hosts
from tests.bench.api_server import api_server
from tests.lab.process import run
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings
from tests.pulumi_stack import Stack

NODES = {"cp1": {"role": "control-plane", "address": "10.216.0.1"}, "w1": {"role": "worker", "address": "10.216.0.2"}}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("later")
    # In the tests' own network namespace.
    run("ip", "route", "replace", "local", "10.216.0.0/24", "dev", "lo")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := folder / "id_ed25519")
    settings = lab_settings() | {"nodes": NODES, "artifacts": artifact_settings()}
    settings["ssh"]["privateKeyFile"] = str(key)
    stack = Stack(folder / "stack", settings | {"addons": {"kubeRouter": {"wait": False}}})
    stack.save_state_only_at_the_end()
    with (
        api_server(folder, NODES["cp1"]["address"]) as served,
        answering_hosts.answering_hosts(f"{key}.pub", *served) as stack.asked,
    ):
        stack.up()
        yield stack


def test_the_pad_is_secret_and_a_run_with_nothing_to_do_neither_changes_it_nor_connects(cluster):
    resources = json.loads(cluster.command("stack", "export"))["deployment"]["resources"]
    sealing = [each for each in resources if each["urn"].endswith(("/kubeconfig", "/credentials"))]
    assert len(sealing) == 2 and "pad=" not in json.dumps(sealing)
    cluster.asked.clear()
    cluster.up("--expect-no-changes")
    assert cluster.asked == []


def test_a_step_that_failed_runs_again_after_its_edit_is_reverted(cluster, monkeypatch):
    good = cluster.values
    cluster.edit(nodes=NODES | {"w1": NODES["w1"] | {"labels": {"a": "b"}}})
    with monkeypatch.context() as failing:
        failing.setattr(answering_hosts, "_report", None)
        cluster.up(ok=False)
    cluster.write(good)
    assert cluster.up().changes == {"attempts": "update", "members": "update"}
    cluster.up("--expect-no-changes")
