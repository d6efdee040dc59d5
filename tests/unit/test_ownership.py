"""Who owns the hosts, and whether they are protected."""

import json
from dataclasses import replace

from components.plan import guards
from components.plan.protection import Protection
from components.state import ClusterState, SavedCommand
from components.steps.prepare import Claim, Prepare
from components.steps.reset import Teardown
from tests.samples import facts, found, plan
from tests.states import after_a_run, sent, with_steps, without

OTHER = plan().owner("w1").replace(plan().state_id, "other")


def test_the_owner_file_keeps_its_form_and_the_id_of_its_state():
    line = plan(ClusterState({"identity": SavedCommand("saved")})).owner("w1")
    assert line == '{"project":"slipway","stack":"test","cluster":"cluster","node":"w1","nonce":"saved"}'


def test_a_renamed_stack_keeps_the_names_that_its_hosts_have_accepted():
    renamed = replace(plan(), project="other", stack="renamed")
    # The last release saved the new names in the teardowns, and then failed on the hosts.
    teardown = {"cp1/teardown": sent(Teardown.planned(renamed, "cp1"))}
    of_the_release = {"w1/prepare": SavedCommand(stdin=f"owner='{plan().owner('w1')}'\n")}
    of_today = {f"{name}/prepare": sent(Prepare.planned(plan(), name, found(), None)) for name in ("w1", "cp1")}
    for prepared in (of_the_release, of_today):
        later = replace(renamed, state=ClusterState(prepared | teardown), run_id="new")
        assert later.owner("w2") == plan().owner("w2")
        assert later.cluster_id == "slipway/test/cluster"
    assert json.loads(renamed.owner("w2"))["stack"] == "renamed"


def test_a_host_is_told_to_change_its_owner_only_with_adopt_and_as_the_same_node():
    assert Claim.of(plan(), "w1", facts(owner=OTHER)).found_owner == ""
    assert Claim.of(plan(adopt=True), "w1", facts(owner=OTHER)).found_owner == OTHER
    assert Claim.of(plan(adopt=True), "w2", facts(owner=OTHER)).found_owner == ""


def test_no_node_is_removed_until_a_run_without_adopt_has_armed_its_teardown():
    def refusals(state, **changes):
        return [str(each) for each in guards.refusals(plan(state, nodes=without("w2"), **changes))]

    adopting = with_steps(after_a_run(), {"w2/teardown": sent(Teardown.planned(plan(adopt=True), "w2"))})
    assert refusals(after_a_run()) == []
    for [line] in (refusals(after_a_run(), adopt=True), refusals(adopting)):
        assert "nodes.w2: cannot be reset while the cluster is being adopted" in line


def test_a_node_of_which_only_an_armed_teardown_is_left_is_removed_from_the_cluster_first():
    others = after_a_run(nodes=without("w2"))
    for delete, abandoned in (("reset", ["w2"]), ("", [])):
        state = with_steps(others, {"w2/teardown": SavedCommand(delete=delete)})
        assert plan(state, nodes=without("w2")).membership.abandoned == abandoned


def test_only_a_state_that_has_seen_this_protection_lifts_it():
    def run(is_on, before, run_id):
        return Protection.of(is_on, ClusterState({"protection-id": SavedCommand(before.record().lines())}), run_id)

    never = Protection.of(False, ClusterState(), "0")
    first = run(True, never, "1")
    lifted = run(False, run(True, first, "2"), "3")
    second = run(True, run(False, lifted, "4"), "5")
    assert [each.id_for_hosts for each in (never, first, lifted, second)] == ["", "1", "", "5"]
    assert [each.lifted_id for each in (never, first, lifted, second)] == ["", "", "1", ""]
