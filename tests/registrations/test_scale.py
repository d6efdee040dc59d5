"""Pulumi saves each dependency, and a file backend writes the whole state whenever those of a resource change."""

import pytest

from tests.answers import variables_in

from .cases import FIVE, Cases, nodes
from .runs import assert_in_order

UPGRADE = {"kubernetesVersion": "1.36.3"}


def updated(program, workers, **edits):
    fleet = {f"w{number:02}": {"role": "worker", "address": f"10.213.1.{number}"} for number in range(1, workers + 1)}
    built = Cases(program).new(nodes("cp1") | fleet)
    return program.up(built.finished, maxUnavailable=3, **edits)


def dependencies(run):
    return {urn: sorted(request.get("dependencies", ())) for urn, request in run.requests.items()}


def of_workers(by_urn):
    return {urn: value for urn, value in by_urn.items() if "::cluster/w" in urn}


@pytest.fixture(scope="module")
def upgrade(program):
    return updated(program, 9, **UPGRADE)


def test_a_workers_steps_have_no_more_dependencies_in_a_larger_cluster(program, upgrade):
    small, large = (of_workers(dependencies(run)) for run in (upgrade, updated(program, 18, **UPGRADE)))
    assert max(map(len, large.values())) == max(map(len, small.values()))


def test_no_update_begins_until_every_host_is_prepared_and_checked(upgrade):
    assert_in_order(upgrade, "w09/prepare", "w09/check-files", "cp1/drain")


@pytest.mark.parametrize("edits", [UPGRADE, {"reboot": 1}], ids=["upgrade", "reboot"])
def test_the_run_after_an_update_keeps_the_dependencies_of_all_but_the_first_drains(program, edits):
    update = updated(program, 9, **edits)
    after = program.up(update.finished)
    before, now = of_workers(dependencies(update)), dependencies(after)
    changed = {urn.partition("::cluster/")[2] for urn in before if before[urn] != now[urn]}
    assert after.ran == set() and changed == {"w01/drain", "w02/drain", "w03/drain"}
    assert dependencies(program.up(after.finished)) == now


def test_a_new_cluster_spreads_coredns_while_its_control_planes_join(program):
    built = Cases(program).new(nodes(*FIVE))
    assert_in_order(built, "w1/kubeadm", "spread-dns", "ready")
    assert built.urn_of("spread-dns") in built.failed_at("cp2/kubeadm").resources
    again = program.up(built.finished)
    assert again.ran == set() and again.resources.keys() == built.resources.keys()


def test_only_a_new_node_pulls_the_pod_networks_images_and_other_images_prepare_no_node_again(program):
    built = Cases(program).new(nodes("cp1", "w1"))
    [image] = variables_in(built.stdin("w1/prepare"))["network_images"]
    assert "kube-router" in image
    moved = program.up(built.finished, addons={"kubeRouter": {"imageRegistry": "registry.example.org"}})
    assert "registry.example.org" in str(moved.requests) and not {"cp1/prepare", "w1/prepare"} & moved.ran
    upgrade = program.up(moved.finished, **UPGRADE)
    assert variables_in(upgrade.stdin("w1/prepare"))["network_images"] == []
