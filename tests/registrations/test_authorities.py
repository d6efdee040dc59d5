"""The order of a rotation of the CAs, and what preview refuses."""

import pytest

from tests.answers import variables_in

from .cases import Cases, nodes
from .runs import assert_in_order, refusal

NAMES = ("cp1", "cp2", "cp3", "w1", "w2")
SIGN, BOTH = {"authority": 2}, {"authority": 2, "trustFrom": 2}
OFFLINE = {"offline": True}


@pytest.fixture(scope="module")
def built(program):
    return Cases(program).new(nodes(*NAMES)).finished


@pytest.fixture(scope="module")
def signed(program, built):
    return program.up(built, certificates=SIGN)


def test_every_node_trusts_before_any_signs_and_no_pod_restarts(program, signed):
    trusting = [f"cp{n}/authority-trust" for n in (1, 2, 3)]
    signing = [f"cp{n}/authority-sign" for n in (1, 2, 3)]
    assert_in_order(signed, "authority-keys", *trusting, *signing, "authority-publish", "w1/authority-sign")
    assert_in_order(signed, "w2/authority-trust", "cp1/authority-sign")
    assert_in_order(signed, "w1/authority-sign", "w2/authority-sign", "kubeconfig")
    assert variables_in(signed.stdin("authority-keys"))["takes_backup"] == "true"
    assert not [step for step in signed.ran if step.endswith(("-pods", "/drain", "/roll", "/kubeadm"))]
    again = program.up(signed.finished)
    assert again.ran == set() and [entry for entry in again.log if "are still trusted" in entry]


def test_a_worker_gets_no_key_of_a_ca(signed):
    for step in ("w1/authority-trust", "w1/authority-sign"):
        sent = variables_in(signed.stdin(step))
        assert "PRIVATE" not in str(sent["files"]) and sent["next_authority"] == ""


def test_the_pods_restart_before_any_node_drops_the_old(program, signed):
    run = program.up(signed.finished, certificates=BOTH)
    assert_in_order(
        run, "authority-pods", "cp1/authority-drop", "cp3/authority-drop", "w2/authority-drop", "authority-withdraw"
    )
    again = program.up(run.finished)
    assert again.ran == set() and not [entry for entry in again.log if "still trusted" in entry]


@pytest.mark.parametrize("step", ["cp2/authority-trust", "cp2/authority-sign", "w1/authority-sign"])
def test_a_rotation_that_failed_goes_on_and_cannot_be_reverted(program, signed, step):
    failed = signed.failed_at(step)
    again = program.up(failed)
    assert {"w1/authority-sign", "w2/authority-sign"} <= again.ran
    assert "cannot go back. Set it to 2." in refusal(program.up(failed, certificates=None))


def test_a_node_that_was_offline_catches_up_alone(program, built):
    rotated = program.up(built, nodes=nodes(*NAMES, w2=OFFLINE), certificates=BOTH)
    assert not [step for step in rotated.ran if step.startswith("w2/")]
    back = program.up(rotated.finished, nodes=nodes(*NAMES))
    assert [step for step in back.ran if "/authority" in step] == ["w2/authority-sign"]
    assert_in_order(back, "w2/authority-sign", "authority-pods")
    assert program.up(back.finished).ran == set()


def test_an_etcd_host_gets_only_the_files_of_etcd(program):
    built = Cases(program).new(nodes("e1", "cp1")).finished
    sent = str(variables_in(program.up(built, certificates=BOTH).stdin("e1/authority-sign"))["files"])
    assert sent.count("PRIVATE KEY-----") == 2 and "etcd/ca.key" in sent and "sa." not in sent


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ({"certificates": {"authority": 3}}, "goes up by one. Set it to 2."),
        ({"certificates": {"trustFrom": 2}}, "no authority would be trusted"),
        ({"kubernetesVersion": "1.36.4"}, "cannot change beside an upgrade"),
        ({"nodes": nodes(*NAMES, "w3")}, "cannot change while nodes come or go: w3"),
        ({"nodes": nodes(*NAMES[:-1])}, "cannot change while nodes come or go: w2"),
        ({"nodes": nodes(*NAMES, cp3=OFFLINE)}, "none can be spared while cp3 is offline"),
        ({"rollout": {"only": ["w1"]}}, "needs every node"),
    ],
)
def test_what_is_refused(program, built, edits, says):
    run = program.up(built, **{"certificates": SIGN} | edits)
    assert says in refusal(run) and run.ran == set()
