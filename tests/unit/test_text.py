"""Any text, in any value of the stack file, reaches the host as that text or is refused by its key."""

import base64
import json
import re
import subprocess
import tomllib
from typing import get_args, get_origin
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from components.config import ClusterConfig, ConfigError
from components.config.problems import dotted
from components.config.schema import bare, fields
from components.documents import merged
from components.state.reports import CredentialsReport, HostKeyReport
from components.steps.cluster import ApplyNodeObjects
from components.steps.files import hosts
from components.steps.hooks import LocalHook
from components.steps.host_settings import ConfigureHost
from components.steps.join import Init, Join
from components.steps.maintenance import Maintain
from components.steps.preflight import Preflight, ScanHostKey
from components.steps.prepare import Prepare
from components.steps.reset import Teardown
from components.steps.update_node import UpdateNode
from components.transport.shell import assignments
from components.transport.sudo import RUN_STDIN, command_line, with_password
from tests.samples import control_plane, five_nodes, found, plan, values
from tests.states import after_a_run

PIECES = ["'", '"', "\n", "$(exit 7)", "`exit 7`", "\\", "é☃", " ", "%n", ";", "#", "&", "<"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map(lambda pieces: f"Q{''.join(pieces)}Z")
#: So that the sections which are off by default are there.
BASE = values(
    ssh={"bastion": {"address": "b.example.org"}},
    proxy={"http": "http://proxy.example.org"},
    security={"oidc": {"issuerUrl": "https://example.org", "clientId": "a"}},
    mirror={"registries": {"a": {"url": "https://example.org"}}},
    nodePools={"a": {}},
    nodes=five_nodes(cp1=control_plane(11, pool="a")),
    **{key: {"extraVolumes": {"a": {"hostPath": "/a"}}} for key in ("apiServer", "controllerManager", "scheduler")},
)
CREDENTIALS = CredentialsReport.model_validate(dict.fromkeys(CredentialsReport.model_fields, "YQ=="))


def places(annotation, path=()):
    """The path of each value that may be text. A list's item is at 0."""
    kind = bare(annotation)
    for key, field in fields(annotation).items():
        yield from places(field.annotation, (*path, key))
    if get_origin(kind) in (dict, list):
        key = 0 if get_origin(kind) is list else "cp1" if path == ("nodes",) else "a.b" if "sysctls" in path else "a"
        yield from places(get_args(kind)[-1], (*path, key))
    elif kind is str or "JsonValue" in str(kind):
        yield path


# The rest never reaches a host but as a Kubernetes object.
PLACES = [path for path in places(ClusterConfig) if path[0] not in ("addons", "manifests", "charts", "secrets")]


def with_value(path, value):
    for key in reversed(path):
        value = [value] if key == 0 else {key: value}
    return merged(BASE, value)


def as_bash_reads(made):
    """Every value of every step, once bash has read the assignments."""
    steps = [
        ScanHostKey.planned(made, "cp1", "k"),
        Preflight.planned(made, "cp1", HostKeyReport(target="", public_key="")),
        Teardown.planned(made, "cp1"),
        Prepare.planned(made, "cp1", found(services="firewalld"), None),
        Init.planned(made, "t"),
        Join.planned(made, "cp1", "t", CREDENTIALS, None),
        ApplyNodeObjects.planned(made, "ca"),
        UpdateNode.planned(made, "cp1", awaits_network=True),
        Maintain.planned(made, "cp1"),
        ConfigureHost.planned(made, "cp1", found()),
        *(LocalHook.planned(made, key, "cp1", True, "") for key in made.config.hooks.by_key()),
    ]
    # Steps use one name for a string and for an array, so each has a subshell.
    script = "".join(f"(\n{assignments(step.variables())}{step.notes.line()}dump\n)\n" for step in steps)
    dump = """dump() { for n in $(compgen -v | grep '^[a-z]'); do eval 'printf "%s\\0" "${'$n'[@]}"'; done; }\n"""
    result = subprocess.run(["bash", "-ec", RUN_STDIN], input=(dump + script).encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return set(result.stdout.decode().split("\0"))


def texts_in(value):
    if isinstance(value, dict | list):
        return {text for item in (value.values() if isinstance(value, dict) else value) for text in texts_in(item)}
    return {value} if isinstance(value, str) else set()


def readings(text):
    """The text itself, and all that the programs which read such files would find in it."""
    yield text
    # As systemd reads the quoted words of ExecStart.
    for word in re.findall(r'"((?:\\.|[^"\\])*)"', text.partition("ExecStart=")[2]):
        yield re.sub(r"\\(.)|\$(\$)|%(%)", r"\1\2\3", word)
    for read in (json.loads, tomllib.loads, lambda text: list(yaml.load_all(text, yaml.CSafeLoader))):
        try:
            found = texts_in(read(text))
        except (ValueError, yaml.YAMLError):
            continue
        # As the kubelet reads a container's flags and environment.
        yield from found | {each.replace("$$", "$") for each in found}


@pytest.mark.parametrize("path", PLACES, ids=dotted)
@settings(max_examples=6)
@given(TEXT)
def test_in_every_value(path, text):
    text = f"/{text}" if str(path[-1]).endswith(("Path", "folder")) else text
    try:
        made = plan(after_a_run(), **with_value(path, text))
    except ConfigError as refusal:
        named = [problem.path for problem in refusal.problems]
        assert any(path[: len(each)] == each or "Password" in each[0] for each in named), refusal
        return
    if path[0] in ("restoreFrom", "forceDrain") or path == ("mirror", "manifests"):
        return
    sent = as_bash_reads(made)
    if path[-1] == "content":
        assert base64.b64encode(text.encode()).decode() in sent
        return
    found = {each for value in sent if "Q" in value for each in readings(value)}
    assert any(each == text or each.endswith(f" {text}") or f"={text}" in each for each in found)


@given(TEXT.filter(lambda text: "\n" not in text))
def test_in_passwords(text):
    mirror = {"registries": {"a": {"url": "https://example.org", "username": text}}}
    made = plan(
        mirror=mirror, registryPasswords={"a": text}, proxy=BASE["proxy"] | {"username": text}, proxyPassword=text
    )
    files = hosts.secret_files(made.config, made.secrets)
    assert list(map(unquote, files["proxy"].split(":"))) == [text, text] and not set(files["proxy"]) & set("'\"\\$&/ ")
    header = tomllib.loads(files["registry-a"])["host"]["https://example.org"]["header"]["authorization"]
    assert base64.b64decode(header.removeprefix("Basic ")).decode() == f"{text}:{text}"


@pytest.mark.parametrize("asks", [True, False])
@settings(max_examples=10)
@given(TEXT.filter(lambda text: "\n" not in text))
def test_a_sudo_password_goes_to_sudo_and_never_to_the_script(asks, text):
    check = 'IFS= read -r given; [ "$given" = "$WANTED" ] || exit 9;' * asks
    sudo = f'() {{ {check} shift 2; "$@"; }}'
    environment = {"PATH": "/usr/bin:/bin", "BASH_FUNC_sudo%%": sudo, "WANTED": text}
    stdin = with_password(text, "echo ran").encode()
    assert (
        subprocess.check_output(["bash", "-c", command_line("ops", "a", True)], input=stdin, env=environment)
        == b"ran\n"
    )
