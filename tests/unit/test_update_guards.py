"""What a host checks before its files change: edits made by hand, missing files, and containerd's settings."""

import hashlib

import pytest

from components.state.report import pairs_in, text_of
from components.steps.files import containerd
from components.steps.files.needed_files import NeededFiles
from tests.lab.tools import recipes
from tests.samples import plan
from tests.sandbox import Sandbox

TOML, KUBELET = "/etc/containerd/config.toml", "/var/lib/kubelet/config.yaml"
UPDATE = 'source "$scripts/lib/step.sh"; source "$scripts/lib/edits.sh"; begin; begin_update\n'


@pytest.fixture
def host(tmp_path):
    host, ours = Sandbox(tmp_path), hashlib.sha256(b"ours").hexdigest()
    for path in (TOML, KUBELET):
        host.write(path, "ours")
    host.write("/var/lib/slipway/checksums", f"{ours}  {TOML}\n{ours}  {KUBELET}\n")
    return host


def edited(host):
    """As `slipway status` finds them."""
    listed = host.run("sha256sum --check --quiet /var/lib/slipway/checksums").stdout
    return [line.partition(":")[0] for line in listed.splitlines()]


def test_an_edit_is_refused_until_reconcile_permits_it_and_is_then_kept(host):
    host.write(TOML, "mine")
    for refused in (host.run_step("check-files", overwrites=False), host.run(UPDATE, overwrites=False)):
        assert refused.returncode == 1 and f"by hand in {TOML}" in refused.stderr and "conf.d" in refused.stderr
    done = host.run(f"{UPDATE}put {TOML} <<<new; report_kept_edits", overwrites=True)
    assert host.path(pairs_in(text_of(done.stdout))["keptEdits"]).read_text() == "mine"
    assert edited(host) == []


def test_what_a_failed_update_changed_is_no_edit_and_an_edit_that_it_did_not_reach_still_is(host):
    host.write(KUBELET, "mine")
    failed = host.run(f"{UPDATE}put {TOML} <<<new; fail 'it broke.'", overwrites=True)
    assert failed.returncode == 1 and "it broke." in failed.stderr
    assert edited(host) == [KUBELET]


def test_an_update_that_was_killed_does_not_block_the_next(host):
    assert host.run(f"{UPDATE}put {TOML} <<<new; kill -KILL $BASHPID", overwrites=False).returncode != 0
    assert host.run(UPDATE, overwrites=False).returncode == 0
    assert edited(host) == []


AUTH = {"auth": {"hostPath": "/etc/auth", "mountPath": "/auth"}}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        (
            {"apiServer": {"extraArgs": {"token-auth-file": "/auth/tokens"}, "extraVolumes": AUTH}},
            "apiServer.extraArgs.token-auth-file needs the file /etc/auth/tokens",
        ),
        ({"scheduler": {"extraVolumes": {"a": {"hostPath": "/etc/a b"}}}}, "scheduler.extraVolumes.a needs /etc/a b"),
        ({"scheduler": {"extraArgs": {"config": "/etc/auth/cert"}}}, "/etc/auth/cert, which is not mounted"),
        (
            {"apiServer": {"extraArgs": {"tls-sni-cert-key": "/auth/cert,/auth/key:a.b"}, "extraVolumes": AUTH}},
            "needs the file /etc/auth/key,",
        ),
        ({"etcd": {"extraArgs": {"client-crl-file": "/etc/kubernetes/pki/etcd/crl"}}}, "etcd.extraArgs.client-crl"),
        ({"apiServer": {"extraArgs": {"oidc-ca-file": "/auth/cert"}, "extraVolumes": AUTH}}, ""),
        ({"apiServer": {"extraArgs": {"kubelet-certificate-authority": "/etc/kubernetes/pki/ca.crt"}}}, ""),
        ({"apiServer": {"extraArgs": {"etcd-prefix": "/other", "audit-log-path": "/var/log/a"}}}, ""),
        ({"apiServer": {"extraVolumes": {"logs": {"hostPath": "/var/log/a", "readOnly": False}}}}, ""),
    ],
)
def test_a_file_that_a_setting_names_must_be_on_each_control_plane(host, settings, says):
    host.write("/etc/auth/cert", "")
    config = plan(**settings).config
    result = host.run_step("check-files", overwrites=False, **NeededFiles.of(config, "cp1").variables())
    assert result.returncode == bool(says) and says in result.stderr
    assert not NeededFiles.of(config, "w1")


def with_containerd(host, code, settings):
    binaries = host.path("/opt/slipway/artifacts/containerd-0/bin")
    binaries.mkdir(parents=True)
    (binaries / "containerd").symlink_to(recipes.containerd().folder() / "containerd")
    host.write("/var/lib/slipway/found", "")
    start = 'source "$scripts/lib/step.sh"; source "$scripts/lib/files.sh"; source "$scripts/lib/runtime.sh"; begin\n'
    start += 'echo registry.k8s.io/pause:3.10 >"$work/images"\n'
    toml = containerd.config_toml(plan(containerd={"config": settings}).config, "w1")
    return host.run(start + code, containerd_config=toml, downloads=["containerd 0 url"])


@pytest.mark.parametrize("settings", [{}, {"imports": ["/etc/other/*.toml"]}])
def test_containerd_reads_conf_d(host, settings):
    runtime = '[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.gpu]\nruntime_type = "a.b.c.v2"\n'
    host.write("/etc/containerd/conf.d/gpu.toml", f"version = 3\n{runtime}")
    code = f'containerd_toml >{TOML}; "$(staged containerd)/bin/containerd" config dump >&3'
    dumped = with_containerd(host, code, settings).stdout
    assert "runtimes.gpu]" in dumped and "SystemdCgroup = true" in dumped


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"debug": {"level": "warn"}, "plugins": {"io.containerd.cri.v1.runtime": {"disable_apparmor": True}}}, ""),
        ({"debug": {"levl": "warn"}}, ": debug.levl."),
        ({"plugins": {"io.containerd.cri.v1.runtime": {"disable_apparmr": True}}}, ": disable_apparmr."),
        ({"plugins": {"io.containerd.cri.v1.runtme": {"a": 1}}}, ": plugins.io.containerd.cri.v1.runtme."),
    ],
)
def test_a_key_that_containerd_would_ignore_is_refused(host, settings, says):
    result = with_containerd(host, "check_containerd_config", settings)
    assert result.returncode == bool(says) and says in result.stderr
