"""How reports, notes and operations are read: those of this format, of format 1, and of a later one."""

import pytest

from components.digest import digest
from components.state import ClusterState, NewerFormatError, Notes, SavedCommand, records
from components.state.reports import PrepareReport, ReadyReport
from components.transport.shell import assignments
from components.transport.sudo import with_password
from tests.sandbox import Sandbox


def test_nothing_that_a_login_shell_prints_is_taken_for_a_report(tmp_path):
    step = '(source "$scripts/lib/step.sh"; report nodes=w1 required=; report down=)'
    stdout = Sandbox(tmp_path).run(f"printf 'down=w1\\nno line break'; {step}; echo nodes=logout").stdout
    assert ReadyReport.parse(stdout) == ReadyReport(nodes=["w1"], required=[], down=[])


def test_a_step_that_reports_nothing_prints_no_marks(tmp_path):
    assert Sandbox(tmp_path).run('source "$scripts/lib/step.sh"; printf backup >&3').stdout == "backup"


def test_only_the_last_line_of_a_stdin_holds_notes():
    forged = Notes(owner="forged").line()
    stdin = with_password(forged.strip(), assignments({"text": f"\n{forged}"}) + "code\n")
    assert ClusterState({"a": SavedCommand(stdin)}).notes("a").owner == ""
    assert ClusterState({"a": SavedCommand(stdin + Notes(owner="ours").line())}).notes("a").owner == "ours"


def test_a_later_format_is_refused():
    state = ClusterState(
        {
            "a": SavedCommand("#slipway-notes 3 {}\n"),
            "w1/prepare": SavedCommand("", "<slipway-report 3>\n</slipway-report>"),
            records.ROLLING_UPDATE: SavedCommand('{"format":3}'),
        }
    )
    reads = (lambda: state.notes("a"), lambda: state.report(PrepareReport, "w1"))
    for read in (*reads, lambda: state.operation(records.ROLLING_UPDATE)):
        with pytest.raises(NewerFormatError, match="saved this state, in format 3"):
            read()


def test_format_1_gives_the_notes_that_the_saved_states_do_not_hold():
    """Each stdin is as 14e68cb wrote it."""
    state = ClusterState(
        {
            "w1/host-key": SavedCommand("tried=(\n''\n'it'\"'\"'s'\nsudo\n)\nbastion=(\n)\n"),
            "w1/secrets": SavedCommand("node=w1\ndeclare -A files=(\n[proxy]=web:a%20b\n)\n"),
            "w1/prepare": SavedCommand("declare -A firewalld_files=(\n[zones/slipway.xml]='<zone/>'\n)\nreconcile=4\n"),
            records.KEY_ROTATION: SavedCommand("0123456789abcdef"),
        }
    )
    assert state.notes("w1/host-key") == Notes(credentials=digest(["", "it's", "sudo"]))
    assert state.notes("w1/secrets") == Notes(proxy_login=digest(["web:a%20b"]))
    assert state.notes("w1/prepare") == Notes(firewalld=True, reconcile=4)
    assert state.operation(records.KEY_ROTATION).id == "0123456789abcdef"
