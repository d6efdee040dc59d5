"""`slipway init` and `slipway validate`, and what the other commands refuse or hide before they need a cluster."""

import importlib.metadata
import json
import sys
from pathlib import Path

import pytest

from components import cli
from components.cli.support.redaction import Redactor
from components.config.stack_file import read_values
from tests.files import write
from tests.lab.folders import CHECKOUT
from tests.samples import values

STACK = Path("fleet/stacks/Pulumi.staging.yaml")


@pytest.fixture
def slipway(tmp_path, monkeypatch, capsys):
    """Runs the command with no Pulumi on PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")

    def run(*arguments, installed_from=None):
        about = tmp_path / "site" / "pulumi_slipway-9.9.9.dist-info"
        write(about / "METADATA", "Name: pulumi-slipway\nVersion: 9.9.9\n")
        write(about / "direct_url.json", json.dumps(installed_from or {}))
        monkeypatch.setattr(importlib.metadata, "distribution", lambda _: importlib.metadata.PathDistribution(about))
        monkeypatch.setattr(sys, "argv", ["slipway", *map(str, arguments)])
        return cli.main(), "".join(capsys.readouterr())

    return run


def pin():
    return Path("fleet/requirements.txt").read_text().splitlines()[-1]


def test_a_new_project_is_valid_and_is_never_overwritten(slipway):
    write(Path("fleet/.gitignore"), "mine")
    assert slipway("init", "fleet")[0] == 0 and pin() == "pulumi-slipway==9.9.9"
    assert Path("fleet/.gitignore").read_text().startswith("mine\n/.slipway/")
    assert slipway("validate", STACK) == (0, f"{STACK} is valid.\n")
    write(STACK, "edited")
    assert slipway("init", "fleet") == (
        2,
        "fleet/Pulumi.yaml exists, and is never overwritten. Name another directory.\n",
    )
    assert STACK.read_text() == "edited"


def test_the_pin_is_the_slipway_that_made_the_project(slipway, tmp_path):
    slipway(
        "init", "fleet", installed_from={"url": "https://example.org/a", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    )
    assert pin() == "pulumi-slipway @ git+https://example.org/a@abc"
    Path("fleet").rename("other")
    write(tmp_path / "a b" / "slipway.whl", "the wheel")
    slipway("init", "fleet", installed_from={"url": (tmp_path / "a b" / "slipway.whl").as_uri()})
    assert Path("fleet", pin()).read_text() == "the wheel"


def test_a_new_project_has_the_settings_that_keep_this_one_safe():
    def settings(file):
        return [line for line in file.read_text().splitlines() if not line.lstrip().startswith(("#", "description"))]

    assert settings(CHECKOUT / "components/cli/template/project.yaml") == settings(CHECKOUT / "Pulumi.yaml")


def test_validate_needs_no_secret_and_no_key_file(slipway):
    slipway("init", "fleet")
    more = "  slipway:ssh: {privateKeyFile: ~/.ssh/elsewhere}\n  sudoPassword: {secure: v1:a}\n"
    write(
        STACK,
        STACK.read_text() + more + "  secrets:\n    db:\n      data:\n        password:\n          secure: v1:a\n",
    )
    assert slipway("validate", STACK)[0] == 0


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ("  slipway:protcet: true", "The nearest is protect. (stacks/Pulumi.staging.yaml, line "),
        ("  slipway:sudoPassword: plain", "is in plain text"),
        ("  slipway:manifests: {a: {path: gone}}", "slipway:manifests.a: "),
        ("  slipway:nodes: {}", 'repeats the key "slipway:nodes"'),
        ("slipway:protect: true", "is outside config:"),
        ("  slipway:registries: {ghcr.io: {username: a}}", "is required with registries.ghcr.io.username"),
    ],
)
def test_validate_refuses_what_preview_would(slipway, more, says):
    slipway("init", "fleet")
    write(STACK, STACK.read_text() + more)
    status, said = slipway("validate", STACK)
    assert status == 1 and says in said


@pytest.mark.parametrize("name", ["dev", "prod", "lab"])
def test_the_example_stacks_are_valid(slipway, name):
    assert slipway("validate", CHECKOUT / "stacks" / f"Pulumi.{name}.yaml")[0] == 0


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("--user", "ann", "--ttl", "8"), "is not a time from 10m to 30d"),
        (("--user", "ann", "--ttl", "365d"), "is not a time from 10m to 30d"),
        (("--user", "ann", "--group", "system:masters"), "is reserved for Kubernetes itself"),
        (("--user", ""), "is not a name"),
    ],
)
def test_a_kubeconfig_is_short_lived_and_for_a_person(slipway, flags, says):
    status, said = slipway("kubeconfig", *flags)
    assert status == 2 and says in said


def test_a_support_bundle_holds_no_secret():
    given = {"sshPassword": "for ssh", "secrets": {"db": {"data": {"a": "correct horse"}}}}
    stack = read_values(values(**given), [("secrets", "db", "data", "a")])
    log = """
        pulling https://ops:hunter1@proxy.example.org with abcdef.0123456789abcdef
        Authorization: Bearer hunter2hunter2 and --password=hunter3 and {"token":"hunter4 x"}
        for ssh, for%20ssh, Y29ycmVjdCBob3JzZQ== and correct horse
        -----BEGIN RSA PRIVATE KEY-----
        hunter5
        -----END RSA PRIVATE KEY-----
        node w1 is Ready
    """
    redacted = Redactor(stack.config, stack.secrets)(log)
    assert not [word for word in ("hunter", "abcdef", "ssh", "horse", "Y29y") if word in redacted]
    assert "@proxy.example.org" in redacted and "node w1 is Ready" in redacted
