import pytest

from components.plan.key_rotation import PHASES
from components.state import SavedCommand
from components.steps.key_rotation import RotateKey
from tests.samples import control_plane, five_nodes, plan, worker
from tests.states import after_a_run, record_of, saved, sent, with_steps, without

NO_ENCRYPTION = {"encryptSecrets": False}
OWN_KEYS = {"extraArgs": {"encryption-provider-config": "/etc/keys"}}


def rotation(state, **changes):
    return plan(state, **changes).key_rotation


def test_switching_it_on_gives_the_api_servers_the_file_before_any_key_writes():
    state = after_a_run()
    plain = {f"cp{number}/kubeadm": saved(record_of(f"cp{number}", security=NO_ENCRYPTION)) for number in (1, 2, 3)}
    assert not rotation(with_steps(state, plain), security=NO_ENCRYPTION).is_pending
    on = rotation(with_steps(state, plain))
    assert on.is_pending and plan(with_steps(state, plain)).update.changes("cp1") == ["security.encryptSecrets"]
    assert on.phases_before_the_update == ("add",)


def test_secrets_are_decrypted_before_the_update_takes_the_keys_away():
    off = rotation(after_a_run(), security={"encryptSecrets": False})
    assert off.is_pending and off.phases_before_the_update == PHASES


def test_keys_are_promoted_after_the_update_that_gives_back_a_flag_which_a_killed_run_took():
    switching_off = plan(after_a_run(), security={"encryptSecrets": False})
    killed = {
        "encryption-attempt": SavedCommand("a"),
        "roll-attempt": SavedCommand(switching_off.update.operation("a").text()),
    }
    undone = plan(with_steps(after_a_run(), killed))
    assert undone.key_rotation.is_pending and undone.update.control_planes == ["cp1", "cp2", "cp3"]
    assert undone.key_rotation.phases_before_the_update == ("add",)


@pytest.mark.parametrize(("dropped_on", "is_pending"), [(("cp1", "cp2", "cp3"), False), (("cp1", "cp3"), True)])
def test_a_rotation_whose_last_phase_was_excluded_is_still_pending(dropped_on, is_pending):
    run = plan(after_a_run(), security={"encryptionKey": 1})
    steps = {
        "encryption-attempt": SavedCommand(run.key_rotation.operation(run.run_id).text()),
        "encrypted": SavedCommand(run.key_rotation.record_of_the_end(run.run_id).lines()),
    }
    steps |= {f"{name}/encryption-drop": sent(RotateKey.planned(run, name, "drop", "")) for name in dropped_on}
    assert rotation(with_steps(after_a_run(), steps), security={"encryptionKey": 1}).is_pending == is_pending


def test_a_rotation_is_pending_until_it_has_ended():
    begun = with_steps(after_a_run(), {"encryption-attempt": SavedCommand("a")})
    ended = with_steps(begun, {"encrypted": SavedCommand("encryptionKey=1\nnonce=a")})
    assert [rotation(each).is_pending for each in (after_a_run(), begun, ended)] == [False, True, True]
    assert not rotation(ended, security={"encryptionKey": 1}).is_pending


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
