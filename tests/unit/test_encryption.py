import pytest
from components.plan.encryption import PHASES, Rotation
from components.plan.history import SavedStep
from components.plan.roll import Roll

from tests.samples import control_plane, five_nodes, plan, worker
from tests.states import after_a_run, record_of, saved, with_steps, without

NO_ENCRYPTION = {"encryptSecrets": False}
OWN_KEYS = {"extraArgs": {"encryption-provider-config": "/etc/keys"}}


def rotation(history, **changes):
    made = plan(history, **changes)
    return Rotation(made, Roll(made.membership))


def test_switching_it_on_gives_the_api_servers_the_file_before_any_key_writes():
    history = after_a_run()
    plain = {f"cp{number}/kubeadm": saved(record_of(f"cp{number}", security=NO_ENCRYPTION)) for number in (1, 2, 3)}
    assert not rotation(with_steps(history, plain), security=NO_ENCRYPTION).is_due
    on = rotation(with_steps(history, plain))
    assert on.is_due and on.roll.changes("cp1") == ["security.encryptSecrets"]
    assert on.before_the_roll == ("add",)


def test_secrets_are_decrypted_before_the_roll_takes_the_keys_away():
    off = rotation(after_a_run(), security={"encryptSecrets": False})
    assert off.is_due and off.before_the_roll == PHASES


def test_keys_are_promoted_after_the_update_that_gives_back_a_flag_which_a_killed_run_took():
    switching_off = rotation(after_a_run(), security={"encryptSecrets": False})
    killed = {"encryption-attempt": SavedStep("a"), "roll-attempt": SavedStep(switching_off.roll.attempt("a"))}
    undone = rotation(with_steps(after_a_run(), killed))
    assert undone.is_due and undone.roll.control_planes == undone.control_planes
    assert undone.before_the_roll == ("add",)


@pytest.mark.parametrize(("dropped_on", "is_due"), [(("cp1", "cp2", "cp3"), False), (("cp1", "cp3"), True)])
def test_a_rotation_whose_last_phase_was_excluded_is_still_pending(dropped_on, is_due):
    run = rotation(after_a_run(), security={"encryptionKey": 1})
    steps = {"encryption-attempt": SavedStep(run.plan.nonce), "encrypted": SavedStep(run.record())}
    steps |= {f"{name}/encryption-drop": SavedStep(run.stdin(name, "drop", "")) for name in dropped_on}
    assert rotation(with_steps(after_a_run(), steps), security={"encryptionKey": 1}).is_due == is_due


def test_a_rotation_is_owed_until_it_has_ended():
    begun = with_steps(after_a_run(), {"encryption-attempt": SavedStep("a")})
    ended = with_steps(begun, {"encrypted": SavedStep("encryptionKey=1\nnonce=a")})
    assert [rotation(each).is_due for each in (after_a_run(), begun, ended)] == [False, True, True]
    assert not rotation(ended, security={"encryptionKey": 1}).is_due


@pytest.mark.parametrize(
    ("nodes", "missed_by"),
    [
        (five_nodes(cp4=control_plane(14)), "cp4"),
        (five_nodes(cp2=control_plane(12, offline=True)), "cp2"),
        (without("cp3"), "cp3"),
        (five_nodes(cp2=control_plane(12, lost=True), w1=worker(101, offline=True)), None),
    ],
)
def test_no_api_server_may_miss_a_rotation(nodes, missed_by):
    lines = list(map(str, rotation(after_a_run(), nodes=nodes, security={"encryptionKey": 1}).refusals()))
    assert [f"which {missed_by} would miss" in line for line in lines] == ([True] if missed_by else [])


def test_the_users_own_keys_do_not_replace_slipways_in_one_step():
    [problem] = rotation(after_a_run(), apiServer=OWN_KEYS).refusals()
    assert "by way of plain text" in problem.text
