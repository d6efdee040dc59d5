"""A user's flag keeps the defaults that kubeadm would drop for it, and one that cannot work is refused."""

import os
import subprocess

import pytest
import yaml

from components.config import ConfigError, parse
from components.plan import settings
from components.steps.files import api_server, kubeadm
from tests.lab.tools import recipes
from tests.samples import control_plane, plan, values

PODS = {"apiServer": "kube-apiserver", "controllerManager": "kube-controller-manager", "scheduler": "kube-scheduler"}
VERSION = recipes.KUBERNETES_VERSIONS[0]


def flags(key, **given):
    return {key: {"extraArgs": {name.replace("_", "-"): value for name, value in given.items()}}}


def commands_of(directory, **changes):
    """By key and flag, the values in the manifests that the real kubeadm writes."""
    directory.mkdir(exist_ok=True)
    config = plan(kubernetesVersion=VERSION, **changes).config
    text = kubeadm.init_configuration(config, "cp1").replace("/etc/slipway/patches", str(directory))
    (directory / "config").write_text(text)
    command = [recipes.kubernetes(VERSION).folder() / "kubeadm", "init", "phase", "control-plane", "all", "--dry-run"]
    environment = os.environ | {"KUBEADM_INIT_DRYRUN_DIR": str(directory)}
    subprocess.run([*command, "--config", directory / "config"], env=environment, check=True, capture_output=True)
    found = {key: {} for key in PODS}
    for key, pod in PODS.items():
        for argument in yaml.safe_load((directory / f"{pod}.yaml").read_text())["spec"]["containers"][0]["command"][1:]:
            name, _, value = argument.removeprefix("--").partition("=")
            found[key].setdefault(name, []).extend(filter(None, value.split(",")))
    return found


def test_a_list_keeps_what_kubeadm_puts_in_it(tmp_path):
    given = {
        "apiServer": {
            "enable-admission-plugins": "AlwaysPullImages",
            "authorization-mode": "Webhook",
            "feature-gates": "Own=true",
            "requestheader-allowed-names": "own",
            "requestheader-extra-headers-prefix": "X-Own-",
            "requestheader-group-headers": "X-Own",
            "requestheader-username-headers": "X-Own",
            "service-account-key-file": "/etc/a.pub",
        },
        "controllerManager": {"controllers": "-ttl-controller", "feature-gates": "Own=true"},
        "scheduler": {"feature-gates": "Own=true"},
    }
    gates = {"Shared": False}
    usual = commands_of(tmp_path / "usual", featureGates=gates)
    made = commands_of(tmp_path / "made", featureGates=gates, **{k: {"extraArgs": v} for k, v in given.items()})
    for key, own in given.items():
        assert made[key] == usual[key] | {flag: [value, *usual[key][flag]] for flag, value in own.items()}


@pytest.mark.parametrize(
    ("changes", "flag", "wanted"),
    [
        (flags("apiServer", disable_admission_plugins="NodeRestriction"), "enable-admission-plugins", []),
        (
            flags("apiServer", disable_admission_plugins="A,NodeRestriction", enable_admission_plugins="B"),
            "enable-admission-plugins",
            ["B"],
        ),
        (flags("apiServer", authorization_mode="RBAC,Webhook,Node"), "authorization-mode", ["RBAC", "Webhook", "Node"]),
        (flags("apiServer", authorization_config="/etc/own.yaml"), "authorization-mode", None),
        (
            flags("apiServer", service_account_key_file="/own.pub", service_account_signing_key_file="/own.key"),
            "service-account-key-file",
            ["/own.pub"],
        ),
        (
            flags("controllerManager", controllers=["*", "-token-cleaner-controller"]),
            "controllers",
            ["*", "-token-cleaner-controller", "bootstrapsigner"],
        ),
        (flags("scheduler", feature_gates="A=true") | {"featureGates": {"A": False}}, "feature-gates", ["A=true"]),
        (
            flags("scheduler", authorization_always_allow_paths="/metrics"),
            "authorization-always-allow-paths",
            ["/metrics", "/healthz", "/readyz", "/livez"],
        ),
        (flags("apiServer", audit_policy_file="/own.yaml"), "audit-log-path", ["/var/log/kubernetes/audit/audit.log"]),
        (flags("apiServer", audit_policy_file="/own.yaml", audit_webhook_config_file="/own"), "audit-log-path", None),
    ],
)
def test_a_default_goes_only_when_it_is_named(tmp_path, changes, flag, wanted):
    assert commands_of(tmp_path, **changes)[next(iter(changes))].get(flag) == wanted


def test_a_kept_default_is_no_change_of_settings_and_so_starts_no_rolling_update():
    config = plan(**flags("apiServer", enable_admission_plugins="AlwaysPullImages")).config
    recorded = '{"extraArgs": {"enable-admission-plugins": ["AlwaysPullImages"]}}'
    assert settings.of_node(config, "cp1")["apiServer"] == settings.of_cluster(config)["apiServer"] == recorded


RESTRICTED = {"security": {"restrictAnonymous": True}}


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        (flags("apiServer", anonymous_auth="false"), "set security.restrictAnonymous: true"),
        (flags("apiServer", anonymous_auth=False) | RESTRICTED, "Remove it"),
        (flags("apiServer", anonymous_auth=0), "set security.restrictAnonymous: true"),
        (flags("apiServer", anonymous_auth=True) | RESTRICTED, "Remove the flag"),
        (flags("apiServer", authentication_config="/own") | RESTRICTED, "put `anonymous` in your file"),
        (flags("apiServer", oidc_client_id="a") | RESTRICTED, "Use security.oidc"),
        (flags("apiServer", enable_bootstrap_token_auth=False), "no node could join"),
        (flags("apiServer", allow_privileged=False), "use security.podSecurity"),
        (flags("apiServer", authorization_mode="Node", authorization_config="/own"), "Remove one of them"),
        (flags("apiServer", enable_admission_plugins="A", disable_admission_plugins="A"), "Keep it in one"),
        (
            flags("apiServer", disable_admission_plugins="PodSecurity") | {"security": {"podSecurity": {}}},
            "would do nothing",
        ),
        (flags("controllerManager", bind_address="203.0.113.11"), "Use 0.0.0.0"),
        (flags("controllerManager", use_service_account_credentials=False), "without their permissions"),
        (flags("scheduler", leader_elect=False), "every control plane"),
        (flags("etcd", listen_metrics_urls="https://0.0.0.0:2381"), "Put http://127.0.0.1:2381 first"),
        ({"etcd": {"extraEnv": {"ETCD_FORCE_NEW_CLUSTER": "true"}}}, "is set by Slipway"),
    ],
)
def test_a_flag_that_cannot_work_gets_one_line(changes, says):
    with pytest.raises(ConfigError) as refusal:
        parse(values(**changes))
    [line] = str(refusal.value).splitlines()
    assert says in line


def test_the_same_flags_are_accepted_where_they_work():
    changes = flags("scheduler", leader_elect=False, bind_address="::") | flags("apiServer", anonymous_auth=True)
    changes |= flags("etcd", listen_metrics_urls="http://127.0.0.1:2381,https://0.0.0.0:2382")
    assert parse(values(nodes={"cp1": control_plane(11)}, **changes)).scheduler.extra_args["leader-elect"] == ["false"]


@pytest.mark.parametrize(
    ("keys", "username"),
    [
        ({}, {"claim": "sub", "prefix": "https://example.org#"}),
        ({"usernameClaim": "email"}, {"claim": "email", "prefix": ""}),
        ({"usernamePrefix": "-"}, {"claim": "sub", "prefix": ""}),
        ({"usernameClaim": "email", "usernamePrefix": "a:"}, {"claim": "email", "prefix": "a:"}),
    ],
)
def test_oidc_users_keep_their_names_when_anonymous_requests_are_restricted(keys, username):
    oidc = {"issuerUrl": "https://example.org", "clientId": "a", **keys}
    config = plan(security={"restrictAnonymous": True, "oidc": oidc}).config
    [text] = (text for name, text in api_server.files(config).items() if name.startswith("authentication"))
    assert yaml.safe_load(text)["jwt"][0]["claimMappings"] == {"username": username}
    assert not [flag for flag in api_server.flags(config) if flag.startswith("oidc")]
