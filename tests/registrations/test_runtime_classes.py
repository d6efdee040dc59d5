"""What `runtimeClasses` sends to hosts and to the API."""

import tomllib

import pytest

from tests.answers import variables_in

from .cases import Cases, nodes
from .runs import refusal

CRI = "io.containerd.cri.v1.runtime"


@pytest.fixture(scope="module")
def built(program):
    return Cases(program).new(nodes("cp1", "w1", "w2")).finished


def handlers_and_downloads(run, name):
    sent = variables_in(run.stdin(f"{name}/prepare"))
    runtimes = tomllib.loads(sent["containerd_config"])["plugins"][CRI]["containerd"]["runtimes"]
    binaries = {line.split()[0] for line in sent["downloads"]}
    return runtimes.keys() - {"runc"}, binaries & {"crun", "runsc", "containerd-shim-runsc-v1"}


def test_a_class_of_one_node_is_installed_and_scheduled_only_there(program, built):
    own = {"runtimeClasses": {"sandbox": {"handler": "runsc"}}}
    run = program.up(built, runtimeClasses={"fast": {"handler": "crun"}}, nodes=nodes("cp1", "w1", "w2", w2=own))
    assert handlers_and_downloads(run, "w1") == ({"crun"}, {"crun"})
    assert handlers_and_downloads(run, "w2") == ({"crun", "runsc"}, {"crun", "runsc", "containerd-shim-runsc-v1"})
    objects = (each["inputs"] for each in run.resources.values() if each["type"].endswith(":RuntimeClass"))
    assert {each["metadata"]["name"]: each.get("scheduling") for each in objects} == {
        "fast": None,
        "sandbox": {"nodeSelector": {"runtime.slipway/sandbox": "true"}},
    }
    assert run.stdin("members").count("runtime.slipway/sandbox") == 1
    assert not [step for step in run.ran if step.endswith("/drain")]


def test_a_handler_that_containerd_lacks_is_refused(program, built):
    run = program.up(built, runtimeClasses={"gpu": {"handler": "nvidia"}})
    assert "runtimeClasses.gpu.handler: nvidia is not in the containerd.config of cp1" in refusal(run)
