"""Canaries, hooks, counters and the plan, over several runs of the real program."""

import itertools
import json

import pytest

from components.config import parse
from components.plan import settings
from components.plan.restarts import RESTARTS
from tests.answers import variables_in
from tests.samples import values

from .cases import FIVE, PODS, Cases, nodes
from .runs import NOTHING, Secret
from .values import revealed

NEXT = "1.36.4"
LOCAL, ON_NODE = {"command": "true"}, {"command": "true", "runOn": "node"}
DRAIN_HOOKS = {"beforeDrain": LOCAL, "afterDrain": ON_NODE, "beforeUncordon": LOCAL}


@pytest.fixture(scope="module")
def cases(program):
    return Cases(program)


@pytest.fixture(scope="module")
def built(cases):
    return cases["five_nodes"].finished


def nodes_of(run, step):
    return {name.partition("/")[0] for name in run.ran if name.endswith(f"/{step}")}


def plan_of(run):
    return [line for entry in run.log if entry.startswith("info: ") for line in entry[6:].splitlines()]


def refusal(run):
    [error] = (entry for entry in run.log if entry.startswith("error"))
    return error


def outputs_of(run):
    [stack] = (each for each in run.resources.values() if each["type"] == "pulumi:pulumi:Stack")
    return stack["outputs"]


def assert_is_settled(program, run):
    again = program.up(run.finished)
    assert again.ran == set() and again.resources.keys() == run.resources.keys()
    assert [line for line in plan_of(again) if line.startswith("To ")] == []


def comes_after(run, later, earlier):
    pending, seen = [run.urn_of(later)], set()
    while pending:
        found = set(run.requests[pending.pop()].get("dependencies", ())) - seen
        seen |= found
        pending += found
    return run.urn_of(earlier) in seen


def test_moving_a_setting_between_a_node_its_pool_and_a_file_runs_nothing(program, built):
    own = {
        "kubelet": PODS | {"extraArgs": {"v": 2}},
        "containerd": {"config": {"debug": {"level": "warn"}}},
        "hosts": {"packages": ["a"], "sysctls": {"vm.a": 1}, "files": {"/etc/a": {"content": "a"}}},
        "labels": {"a": "b"},
        "taints": ["a:NoSchedule"],
        "reboot": 1,
        "reconcile": 1,
    }
    on_the_node = program.up(built, nodes=nodes(*FIVE, w2=own))
    assert nodes_of(on_the_node, "reboot") == nodes_of(on_the_node, "host-settings") == {"w2"}
    in_a_pool = program.up(on_the_node.finished, nodes=nodes(*FIVE, w2={"pool": "a"}), nodePools={"a": own})
    stack = in_a_pool.finished.with_files({"common.yaml": json.dumps({"nodePools": {"a": own}})})
    in_a_file = program.up(stack, nodePools=None, include=["common.yaml"])
    for run in (in_a_pool, in_a_file):
        assert run.ran == set() and plan_of(run) == []
        assert all(each["inputs"] == run.stack.resources[urn]["inputs"] for urn, each in run.resources.items())


# Canaries.


def test_a_canary_is_upgraded_and_the_rest_is_shown_as_pending_until_its_turn(program, built):
    hosts = {"sysctls": {"vm.a": 1}, "packages": ["a"]}
    first = program.up(built, kubernetesVersion=NEXT, hosts=hosts, rollout={"only": ["cp1"]})
    assert {step.partition("/")[0] for step in first.ran if "/" in step} == {"cp1"} and "configure" not in first.ran
    assert_is_settled(program, first)

    canary = program.up(first.finished, rollout={"only": ["cp1", "cp2", "cp3", "w1"]})
    assert nodes_of(canary, "roll") == nodes_of(canary, "prepare") == {"cp2", "cp3", "w1"} and "configure" in canary.ran
    assert plan_of(canary)[-4:] == [
        "Held back by rollout.only on w2:",
        f"  kubernetesVersion: 1.35.4 to {NEXT}",
        "  hosts.packages: unset to a",
        "  hosts.sysctls.vm.a: unset to 1",
    ]
    changes = ["kubernetesVersion", "hosts.packages", "hosts.sysctls"]
    assert outputs_of(canary)["pendingNodes"] == {"w2": {"kubernetesVersion": "1.35.4", "changes": changes}}
    assert outputs_of(canary)["kubernetesVersion"] == "1.35.4"
    assert "Set 1.36.4 and finish it first" in refusal(program.up(canary.finished, kubernetesVersion="1.37.2"))

    rest = program.up(canary.finished, rollout=None)
    assert nodes_of(rest, "roll") == nodes_of(rest, "host-settings") == {"w2"}
    assert "pendingNodes" not in outputs_of(rest) and outputs_of(rest)["kubernetesVersion"] == NEXT
    assert_is_settled(program, rest)


def test_reconcile_stays_pending_on_the_nodes_that_are_held_back(program, built):
    canary = program.up(built, reconcile=1, rollout={"only": ["w1"]})
    assert nodes_of(canary, "roll") == {"w1"} and "configure" not in canary.ran
    assert_is_settled(program, canary)
    rest = program.up(canary.finished, rollout=None)
    assert nodes_of(rest, "roll") == set(FIVE) - {"w1"} and "configure" in rest.ran
    assert variables_in(rest.stdin("w2/roll"))["overwrites"] == "true"


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ({"kubernetesVersion": NEXT}, "would upgrade w1 before every control plane"),
        ({"kubelet": PODS, "nodes": nodes(*FIVE, "w3")}, "holds back settings that w3 would need"),
        ({"security": {"encryptSecrets": False}}, "a change of the encryption needs all"),
    ],
)
def test_a_canary_that_would_break_the_cluster_is_refused(program, built, edits, says):
    assert says in refusal(program.up(built, rollout={"only": ["cp1", "w1"]}, **edits))


def test_a_cordoned_node_and_a_control_plane_with_old_scripts_are_not_held_back(program, cases, built):
    failed = program.up(built, reboot=1).failed_at("w1/reboot")
    assert "leaves out w1, whose update has begun" in refusal(program.up(failed, rollout={"only": ["w2"]}))
    assert "lacks the scripts of this version" in refusal(program.up(cases.released("fresh"), rollout={"only": ["w1"]}))


# Counters of a node or a pool.


def test_each_increment_of_a_nodes_reboot_reboots_it_once_whatever_the_counter_was_before(program, built):
    stack, counts = built, []
    for own, reboots in (({"reboot": 1}, True), ({"reboot": 1}, False), ({}, False), ({"reboot": 1}, True)):
        run = program.up(stack, nodes=nodes(*FIVE, w1=own))
        assert nodes_of(run, "reboot") == nodes_of(run, "roll") == ({"w1"} if reboots else set())
        if reboots:
            counts.append(
                [variables_in(run.stdin(step))[key] for step, key in (("w1/reboot", "count"), ("w1/drain", "mark"))]
            )
        stack = run.finished
    assert counts[0][0] != counts[1][0] and counts[0][1] != counts[1][1]
    assert nodes_of(program.up(stack, reboot=1), "reboot") == set(FIVE)


def test_a_failed_reboot_is_resumed_and_a_new_node_is_not_rebooted(program, built):
    pooled = {"nodePools": {"a": {"reboot": 4}}, "nodes": nodes(*FIVE, "w3", w1={"pool": "a"}, w3={"pool": "a"})}
    first = program.up(built, **pooled)
    assert nodes_of(first, "reboot") == {"w1"}
    again = program.up(first.failed_at("w1/await-reboot"))
    assert variables_in(again.stdin("w1/reboot"))["count"] == variables_in(first.stdin("w1/reboot"))["count"]
    assert_is_settled(program, again)


def test_a_nodes_own_reconcile_visits_only_that_node(program, built):
    run = program.up(built, nodes=nodes(*FIVE, w1={"reconcile": 1}))
    assert nodes_of(run, "roll") == nodes_of(run, "prepare") == {"w1"} and "configure" not in run.ran
    assert_is_settled(program, run)
    assert program.up(run.finished, nodes=nodes(*FIVE)).ran == set()


# Hooks.


def test_hooks_run_around_each_drain_once_for_each_update(program, built):
    added = program.up(built, hooks=DRAIN_HOOKS | {"afterJoin": LOCAL, "beforeRemove": LOCAL})
    assert added.ran == set()
    run = program.up(added.finished, reboot=1)
    order = ("before-drain", "drain", "after-drain", "roll", "await-reboot", "healthy", "before-uncordon", "uncordon")
    steps = [*(f"cp3/{step}" for step in order), "w1/before-drain"]
    assert all(comes_after(run, later, earlier) for earlier, later in itertools.pairwise(steps))
    assert_is_settled(program, run)

    resumed = program.up(run.failed_at("w1/after-drain"))
    assert nodes_of(resumed, "before-drain") == {"w2"} and nodes_of(resumed, "after-drain") == {"w1", "w2"}
    assert nodes_of(program.up(resumed.finished, reboot=2), "before-drain") == set(FIVE)
    assert nodes_of(program.up(resumed.finished, kubelet=PODS), "before-drain") == set()


def test_what_a_hook_has_quiesced_is_released_if_the_drain_fails_and_the_edit_is_reverted(program, built):
    failed = program.up(built, hooks=DRAIN_HOOKS, reboot=1).failed_at("w1/drain")
    reverted = program.up(failed, reboot=None)
    assert nodes_of(reverted, "before-uncordon") == {"w1"} and nodes_of(reverted, "drain") == set()
    assert_is_settled(program, reverted)


def test_after_join_runs_for_new_nodes_until_it_has_succeeded(program, built):
    run = program.up(built, hooks={"afterJoin": ON_NODE}, nodes=nodes(*FIVE, "w3"))
    assert nodes_of(run, "after-join") == {"w3"} and comes_after(run, "w3/after-join", "ready")
    resumed = program.up(run.failed_at("w3/after-join"))
    assert (
        nodes_of(resumed, "after-join") == {"w3"} and variables_in(resumed.stdin("w3/after-join"))["command"] == "true"
    )
    assert_is_settled(program, resumed)


def test_before_remove_logs_in_as_the_node_was_logged_in_to(program, cases):
    own = {"ssh": {"user": "other"}, "port": 2222}
    built = cases.new(nodes("cp1", "w1", w1=own), nodeSecrets=Secret({"w1": {"sudoPassword": "for w1"}}))
    run = program.up(built.finished, nodes=nodes("cp1"), nodeSecrets=None, hooks={"beforeRemove": ON_NODE})
    sent = run.requests[run.urn_of("w1/before-remove")]["object"]
    assert revealed(sent["connection"]) == revealed(built.requests[built.urn_of("w1/teardown")]["object"]["connection"])
    assert run.stdin("w1/before-remove").startswith("for w1\n") and sent["stdin"] != run.stdin("w1/before-remove")
    assert comes_after(run, "evict", "w1/before-remove")
    assert nodes_of(program.up(run.failed_at("evict")), "before-remove") == set()
    assert_is_settled(program, run)


# The plan.


def test_the_plan_says_what_changes_what_restarts_and_what_is_deleted(program, built):
    before = program.up(built, kubelet=PODS, secrets=Secret({"db": {"data": {"password": "hunter2"}}}))
    files = {"tracing-config-file": {"content": "hunter2"}}
    edits = {"kubelet": {"config": {"maxPods": 60}}, "apiServer": {"files": files}, "secrets": None}
    run = program.up(before.finished, nodes=nodes(*FIVE[:4], w1={"labels": {"a": "b"}}), preview=True, **edits)
    assert plan_of(run) == [
        "To update on cp1, cp2, cp3, one at a time, with no drain:",
        "  apiServer.files.tracing-config-file: written",
        "  kubelet.config.maxPods: 50 to 60",
        "  Restarts kube-apiserver, kubelet.",
        "To update on w1, one at a time, with no drain:",
        "  kubelet.config.maxPods: 50 to 60",
        "  Restarts kubelet.",
        "To change on w1, with no restart:",
        "  labels.a: unset to b",
        "To drain, remove and reset: w2.",
        "To delete, with what they hold: Secret db.",
    ]


def test_the_plan_of_many_nodes_that_all_differ_is_short_and_names_every_removal(program, cases):
    def fleet(count, settings_of):
        workers = {f"w{n}": {"role": "worker", "address": f"10.213.1.{n}", **settings_of(n)} for n in range(1, count)}
        return nodes("cp1") | workers

    def own(n):
        hosts = {"sysctls": {f"vm.a{n}": n}}
        return {"kubelet": {"config": {"maxPods": n}}, "hosts": hosts, "labels": {f"a{n}": "b"}, "reboot": n % 2}

    built = cases.new(fleet(50, lambda n: {}), NOTHING)
    edited = {name: node for name, node in fleet(40, own).items() if name != "w7"}
    only = [name for name in edited if name.endswith(("1", "2", "3", "4", "5", "6"))]
    many = {"extraArgs": {f"flag-{n}": n for n in range(50)}}
    edits = {"scheduler": many, "coredns": {"replicas": 3}, "hooks": DRAIN_HOOKS}
    edits["kubeProxy"] = {"config": {"oomScoreAdj": 1}}
    lines = plan_of(program.up(built.finished, nodes=edited, rollout={"only": only}, preview=True, **edits))
    assert len(lines) < 40 and max(map(len, lines)) < 160
    assert "To drain, remove and reset: w7, w40 to w49." in lines


def test_the_plan_knows_what_each_setting_restarts():
    classes = {"a": {"handler": "crun"}, "b": {"handler": "runsc"}}
    config = parse(values(nodes=nodes("cp1", "w1", w1={"etcd": True}), runtimeClasses=classes))
    keys = settings.of_node(config, "cp1").keys() - {"nodes.cp1.kubelet.config"}
    assert keys == RESTARTS.keys() - {"proxyPassword", "kubeProxy.mode"}
