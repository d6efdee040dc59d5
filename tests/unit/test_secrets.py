import subprocess

import pytest

from components.config import ConfigError
from components.config.secrets import Credentials
from components.config.stack_file import read_values
from components.steps.preflight import ScanHostKey
from components.steps.prepare import DeliverScripts
from components.steps.session import route_to
from components.transport import ssh
from tests.samples import five_nodes, found, plan, values, worker

REGISTRY = {"mirror": {"registries": {"docker.io": {"url": "https://mirror.example.org", "username": "a"}}}}


def key(folder, *options):
    subprocess.run(["ssh-keygen", "-q", *options, "-f", folder / "key"], check=True)
    return (folder / "key").read_text()


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"nodeSecrets": {"w9": {"sshPassword": "hunter2"}}}, "nodeSecrets.w9: names no node"),
        ({"nodeSecrets": {"w1": {"password": "hunter2"}}}, "nodeSecrets.w1.password: is not a secret of a node"),
        ({"nodeSecrets": "hunter2"}, "nodeSecrets: is not a mapping"),
        ({"sudoPassword": "hunter2\nls"}, "sudoPassword: has a line break"),
        ({"bastionPassword": "hunter2"}, "bastionPassword: would do nothing"),
        ({"proxyPassword": "hunter2"}, "proxyPassword: would do nothing"),
        ({"sshPrivateKey": "hunter2"}, "sshPrivateKey: is not a private key"),
        (REGISTRY, """--secret --path 'registryPasswords["docker.io"]'"""),
    ],
)
def test_a_secret_that_does_not_fit_is_refused_and_not_shown(changes, says):
    with pytest.raises(ConfigError) as refusal:
        read_values(values(**changes))
    [line] = str(refusal.value).splitlines()
    assert says in line and "hunter2" not in line


@pytest.mark.parametrize("options", [("-t", "ed25519"), ("-t", "ecdsa", "-m", "PEM")])
def test_an_encrypted_key_needs_its_passphrase(tmp_path, options):
    text = key(tmp_path, *options, "-N", "secret")
    with pytest.raises(ConfigError, match=r"^slipway:sshPrivateKeyPassword: is required[^\n]*$"):
        read_values(values(sshPrivateKey=text))
    stack = read_values(values(sshPrivateKey=text, sshPrivateKeyPassword="secret"))
    assert stack.secrets.of("w1") == Credentials(text, "secret")


def test_a_nodes_own_login_wins_and_gets_only_the_secrets_that_it_can_use(tmp_path):
    text = key(tmp_path, "-t", "ed25519", "-N", "")
    nodes = five_nodes(w1=worker(101, ssh={"user": "ops", "privateKeyFile": str(tmp_path / "key")}))
    given = {"sshPrivateKeyPassword": "a", "sshPassword": "b", "sudoPassword": "c"}
    secrets = read_values(values(nodes=nodes, nodeSecrets={"w1": {"sshPassword": "d"}}, **given)).secrets
    assert secrets.of("w1") == Credentials(text, "", "d", "c", str(tmp_path / "key"))
    assert secrets.of("w2") == Credentials(password="b")


@pytest.mark.parametrize("secret", [None, "sshPassword", "sudoPassword", "bastionPassword", "bastionPrivateKey"])
@pytest.mark.parametrize("file", ["~/key", "key"])
def test_a_local_script_is_known_to_hold_a_secret_whenever_it_does(tmp_path, monkeypatch, secret, file):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    key(tmp_path, "-t", "ed25519", "-N", "")
    value = key(tmp_path / "other", "-t", "ed25519", "-N", "") if secret == "bastionPrivateKey" else "hunter2"
    login = {"user": "ops", "privateKeyFile": file, "bastion": {"address": "203.0.113.1"}}
    made, keys = plan(ssh=login, **({secret: value} if secret else {})), {"w1": "k", ssh.BASTION: "k"}
    for step in (ScanHostKey.planned(made, "w1", "k"), DeliverScripts.planned(made, "w1", keys, found())):
        variables = str(step.variables())
        shows = "hunter2" in variables or "PRIVATE KEY" in variables
        assert shows == route_to(made, "w1").holds_a_secret == bool(secret or file == "key")
