"""The graph, as the real engine plans it. No host can be reached from here."""

import json
import re
from pathlib import Path

import pytest

from tests.golden import assert_golden
from tests.lab.folders import CHECKOUT
from tests.pulumi_stack import Stack
from tests.samples import five_nodes, values


def planned(folder, **changes):
    """The state that each resource would have, by URN."""
    stack = Stack(folder, values(**{"protect": True} | changes))
    return {step["urn"]: step["newState"] for step in json.loads(stack.command("preview", "--json"))["steps"]}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return planned(tmp_path_factory.mktemp("graph"))


def name(urn):
    return urn.split("::")[-1].removeprefix("cluster/")


def needs(graph, step):
    [state] = (state for urn, state in graph.items() if name(urn) == step)
    return {name(urn) for urn in state.get("dependencies", [])}


def ancestors(graph, urn):
    provider = graph[urn].get("provider", "").rpartition("::")[0]
    direct = [*graph[urn].get("dependencies", []), *([provider] if provider in graph else [])]
    return set(direct).union(*(ancestors(graph, each) for each in direct))


def test_urns_are_pinned(graph):
    """A changed URN deletes the old resource, and deleting a teardown resets its node: add an alias instead."""
    ours = sorted(urn for urn in graph if "slipway:index:" in urn)
    assert_golden(Path(__file__).with_name("urns.txt"), "".join(f"{urn}\n" for urn in ours))


def test_neither_order_nor_the_first_control_plane_nor_the_version_names_a_resource(graph, tmp_path):
    reordered = dict(reversed(five_nodes().items()))
    assert (
        planned(tmp_path, nodes=reordered, firstControlPlane="cp3", kubernetesVersion="1.37.0").keys() == graph.keys()
    )


def test_every_join_and_object_depends_on_the_first_control_plane(graph):
    objects = [state for state in graph.values() if state["type"].startswith("kubernetes:")]
    assert len(objects) == 7
    for state in objects:
        assert {"cp1/kubeadm", "cp1/prepare"} <= set(map(name, state["dependencies"]))
        assert "pulumi:providers:kubernetes::cluster::" in state["provider"]
        assert name(state["deletedWith"]) == "identity"
    for node in ("cp2", "cp3", "w1", "w2"):
        assert {"cp1/kubeadm", "cp1/prepare"} <= needs(graph, f"{node}/kubeadm")


def test_control_planes_join_in_turn_and_workers_beside_them(graph):
    def joins_before(node):
        return {step for step in needs(graph, f"{node}/kubeadm") if step.endswith("/kubeadm")}

    assert joins_before("cp3") == {"cp1/kubeadm", "cp2/kubeadm"}
    assert joins_before("cp2") == joins_before("w1") == joins_before("w2") == {"cp1/kubeadm"}


def test_no_host_changes_before_all_are_checked_and_hosts_are_prepared_side_by_side(graph):
    for urn in (urn for urn in graph if urn.endswith("/prepare")):
        before = set(map(name, ancestors(graph, urn)))
        assert {f"{node}/preflight" for node in five_nodes()} | {"preflight"} <= before
        assert not [step for step in before if step.endswith(("/prepare", "/kubeadm"))]


def test_only_teardowns_and_their_checks_delete_and_nothing_has_triggers(graph):
    for urn, state in graph.items():
        if state["type"].startswith("command:"):
            assert ("delete" in state["inputs"]) == urn.endswith(("/teardown", "/removal-check"))
            assert not {"triggers", "environment"} & set(state["inputs"])
            assert not {"create", "delete"} <= set(state["inputs"])


def test_each_teardown_has_a_check_that_only_a_whole_destroy_skips(graph):
    for node in five_nodes():
        [check] = (state for urn, state in graph.items() if name(urn) == f"{node}/removal-check")
        assert f"{node}/teardown" in needs(graph, f"{node}/removal-check")
        assert list(map(name, check["replaceWith"])) == [f"{node}/teardown"]
        assert name(check["deletedWith"]) == "identity"
        assert f"{node}/removal-check" in needs(graph, f"{node}/prepare")


def test_while_adopt_is_set_nothing_has_a_delete(tmp_path):
    commands = [state for state in planned(tmp_path, adopt=True).values() if state["type"].startswith("command:")]
    assert commands and not [state for state in commands if "delete" in state["inputs"]]


def test_the_protection_waits_for_nothing_when_it_is_off(tmp_path):
    graph = planned(tmp_path, protect=False)
    assert needs(graph, "protection") == needs(graph, "protection-id") == set()
    assert not [urn for urn, state in graph.items() if state.get("protect")]


def test_the_protection_depends_on_all_that_can_be_lost(graph):
    [guard] = (urn for urn, state in graph.items() if name(urn) == "protection" and state["protect"])
    assert ancestors(graph, guard) >= {
        urn for urn, state in graph.items() if state["type"].startswith(("command", "kube"))
    } - {guard}


def test_the_provider_applies_server_side_and_is_never_replaced(graph):
    [inputs] = (state["inputs"] for state in graph.values() if state["type"] == "pulumi:providers:kubernetes")
    assert inputs["enableServerSideApply"] == "true"
    assert inputs["clusterIdentifier"] == "slipway/test/cluster"


@pytest.mark.parametrize("example", ["dev", "prod"])
def test_the_example_stacks_preview(stack, example, official):
    text = (CHECKOUT / "stacks" / f"Pulumi.{example}.yaml").read_text()
    stack.write_text(f"{text}  slipway:mirror: {json.dumps(official)}\n")
    assert stack.preview().changes["ready"] == "create"


def test_the_stack_of_the_readme_previews(stack):
    stack.write_text(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1])
    assert stack.preview().changes["ready"] == "create"
