"""A step's fields are the variables that its script reads. bash would take a misspelt array for an empty one."""

import dataclasses
import re
import subprocess

import pytest

from components.state import reports
from components.steps.base import host_steps
from components.steps.hooks import LocalHook, NodeHook
from components.steps.maintenance import RenewKubelet, RenewKubelets
from components.steps.preflight import ScanHostKey
from components.steps.update_node import AwaitReboot, Drain
from components.steps.variables import NOT_SENT, Variables
from components.transport.scripts import HOST, script
from tests.lab.folders import VIRTUALENV

#: Every script on a host is sent these.
COMMON = {"scripts", "scripts_id", "step", "node", "owner"}
#: What a script gets from elsewhere than its step's fields.
FROM_ELSEWHERE = {
    # local/renew-kubelets.sh adds them.
    RenewKubelet.script: {"action", "pem", "target", "targets"},
    # It sources them from the host's upkeep.env.
    "update/roll-check.sh": {"backup_folder", "backup_keep"},
    "authority/read-authorities.sh": {"backup_folder", "backup_keep"},
    "authority/publish.sh": {"backup_folder", "backup_keep"},
    # It evaluates a session, which sets them.
    "local/renew-kubelets.sh": {"command", "input", "step_input"},
    # `begin` sets it with the log, and these scripts keep no log.
    "command_line/status.sh": {"unsaved_output"},
    "command_line/support.sh": {"unsaved_output"},
    "reset/separate-removal-check.sh": {"unsaved_output"},
    # Prepare.body() sets it.
    "prepare/prepare.sh": {"network_images"},
    # ScanHostKey.code() sets it.
    "local/host-key.sh": {"on_login"},
}
LOCAL_STEPS = {
    ScanHostKey: ("lib/report.sh", "local/ssh.sh", "local/scan.sh", "local/host-key.sh"),
    AwaitReboot: ("local/ssh.sh", "local/scan.sh", "local/await-reboot.sh"),
    RenewKubelets: ("lib/report.sh", "local/renew-kubelets.sh"),
    LocalHook: ("lib/hook.sh", "local/local-hook.sh"),
}
STEPS = {kind: (kind.script,) for kind in host_steps()} | LOCAL_STEPS | {NodeHook: ("lib/hook.sh", NodeHook.script)}

FUNCTION = re.compile(r"(?m)^(\w+)\(\) (?:[{(] .*|[{(]\n(?s:.*?)^[})].*)$")
SOURCED = re.compile(r'source "\$scripts/(lib/[-\w]+\.sh)"')
MESSAGE = re.compile(r'\b(?:echo|say) "[^"(\n]*"')
#: The head of a script checks each string, and declares each array.
HEAD_LINE = re.compile(r'(?m)^(?:: "\$\{.*|declare -[aA] [\w ]+)\n')


def fields_of(kind):
    names = set()
    for field in dataclasses.fields(kind):
        if isinstance(field.type, type) and issubclass(field.type, Variables):
            names |= fields_of(field.type)
        elif field.metadata != NOT_SENT:
            names.add(field.name)
    return names


def declared_in(files):
    heads = "".join(line for name in files for line in HEAD_LINE.findall(script(name)))
    return set(re.findall(r"[a-z_]\w+", heads)) - {"declare"}


def code_that_runs(files):
    """Returns the files and their libraries, without their heads and the functions that nothing calls."""
    texts, pending = {}, list(files)
    while pending:
        name = pending.pop()
        if name not in texts:
            texts[name] = HEAD_LINE.sub("", script(name))
            pending += SOURCED.findall(texts[name])
    text = "".join(texts.values())
    functions, code = {found[1]: found[0] for found in FUNCTION.finditer(text)}, FUNCTION.sub("", text)
    while True:
        words = set(re.findall(r"[-\w]+", MESSAGE.sub("", code)))
        # A call such as "run_$action" may reach any function with that prefix.
        prefixes = tuple(re.findall(r'"(\w+_)\$', code))
        called = [name for name in functions if name in words or name.startswith(prefixes)]
        if not called:
            return code
        code += "".join(f"{functions.pop(name)}\n" for name in called)


def mismatches(sent, files):
    """Returns the variables that are sent and never read, and those that are read and never set."""
    elsewhere = {name for file in files for name in FROM_ELSEWHERE.get(file, ())}
    code = "".join(f"{name}=(x)\n" for name in sent | elsewhere | COMMON) + code_that_runs(files)
    shellcheck = [VIRTUALENV / "bin/shellcheck", "--norc", "--shell=bash", "--format=gcc", "--extended-analysis=false"]
    said = subprocess.run([*shellcheck, "-"], input=code, capture_output=True, text=True).stdout
    assert "error: Couldn't parse" not in said, said
    unread = set(re.findall(r"(\w+) appears unused", said)) & sent
    saved_for_timers = {name for names in re.findall(r"declare -p (.*)", code) for name in names.split()}
    return unread - saved_for_timers - COMMON, set(re.findall(r"(\w+) is referenced but not assigned", said))


@pytest.mark.parametrize("kind", STEPS, ids=lambda kind: kind.__name__)
def test_a_steps_fields_are_the_variables_that_its_script_reads(kind):
    fields, files = fields_of(kind), STEPS[kind]
    elsewhere = {name for file in files for name in FROM_ELSEWHERE.get(file, ())}
    assert declared_in(files) - COMMON - elsewhere == fields - COMMON
    assert mismatches(fields, files) == (set(), set())


def test_a_misspelt_array_is_found():
    misspelt = fields_of(Drain) - {"updated_first"} | {"update_first"}
    assert mismatches(misspelt, [Drain.script]) == ({"update_first"}, {"updated_first"})


def test_every_script_belongs_to_a_step():
    scripts = {path.relative_to(HOST).as_posix() for path in HOST.glob("**/*.sh")}
    of_steps = {name for kind in host_steps() for name in (kind.script, *kind.also_needs)}
    others = {name for name in scripts if name.startswith(("lib/", "local/", "delivery/"))}
    stand_ins = {"preflight/login.sh", "preflight/left-preflight.sh", "reset/kept-teardown.sh"}
    assert scripts - others - stand_ins <= of_steps


def test_every_report_is_the_result_of_a_step():
    results = {kind.Result for kind in STEPS if hasattr(kind, "Result")}
    named = {kind for kind in vars(reports).values() if isinstance(kind, type) and hasattr(kind, "step")}
    assert named - results == {reports.BastionKeyReport}
