"""What a step prints reaches Pulumi's error if SSH drops, so it must hold no secret."""

import base64
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from components.state import Notes, SavedCommand
from components.state.reports import CredentialsReport, KubeconfigReport, NodeRecord
from components.state.sealing import unseal
from components.steps.cluster import FetchKubeconfig
from components.steps.join import CreateCredentials
from components.steps.sealing import pad
from tests.samples import NOW, plan
from tests.sandbox import Sandbox
from tests.states import after_a_run, record_of, sent, with_steps

KEY = base64.b64encode(bytes(range(256)) * 13).decode()
ADMIN_CONF = f"users:\n- name: admin\n  user:\n    client-certificate-data: cHVibGlj\n    client-key-data: {KEY}\n"
TOKEN, CERTIFICATE_KEY = "abcdef.0123456789abcdef", "ab" * 32
#: Of an empty file.
CA = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.write("/etc/kubernetes/pki/ca.crt", "")
    host.write("/etc/kubernetes/admin.conf", ADMIN_CONF)
    host.write("/etc/kubernetes/slipway/encryption.yaml", "the keys")
    host.stub("curl", "true")
    host.stub("kubectl", "true")
    host.stub(
        "kubeadm",
        f"""case "$1 $2" in
        "token create") echo {TOKEN} ;;
        "certs certificate-key") echo {CERTIFICATE_KEY} ;;
        "certs check-expiration") echo 2030-01-01T00:00:00Z false admin.conf ;;
        esac""",
    )
    return host


def run(host, step, seal, **variables):
    return host.run_step(step, ca=CA, kubeadm_seconds=1, pad=pad(seal), **variables)


def read(kind, seal, result):
    return SavedCommand(Notes(seal=seal).line(), result.stdout).report(kind)


def test_the_kubeconfigs_key_is_not_printed_and_comes_out_whole(host):
    result = run(host, "kubeconfig", "seal")
    assert result.returncode == 0, result.stderr
    assert KEY[:16] not in result.stdout + result.stderr and KEY[:8].encode().hex() not in result.stdout
    report = read(KubeconfigReport, "seal", result)
    assert (report.expires, report.admin_conf) == (1893456000, f"#expires=1893456000\n{ADMIN_CONF}")


def test_join_credentials_and_restored_files_are_not_printed_and_come_out_whole(host):
    host.write("/etc/slipway/restored-files", "- /etc/webhook.conf\n")
    host.write("/etc/webhook.conf", "a password")
    given = {"nonce": "n", "token_seconds": 1, "control_planes": "cp2", "kubeadm_config": "", "newcomers": []}
    result = run(host, "credentials", "seal", **given)
    assert result.returncode == 0, result.stderr
    report = read(CredentialsReport, "seal", result)
    assert (report.token, report.certificate_key, report.run_id) == (TOKEN, CERTIFICATE_KEY, "n")
    assert base64.b64decode(report.encryption_keys) == b"the keys"
    for secret in (report.token, report.certificate_key, report.encryption_keys, report.restored_files):
        assert secret not in result.stdout + result.stderr


def test_a_pad_never_serves_two_texts(host):
    assert run(host, "kubeconfig", "seal").stdout == run(host, "kubeconfig", "seal").stdout != ""
    host.write("/etc/kubernetes/admin.conf", ADMIN_CONF.replace(KEY, KEY[::-1]))
    refused = run(host, "kubeconfig", "seal")
    assert (refused.returncode, refused.stdout) == (1, "") and "cannot be replaced" in refused.stderr
    assert run(host, "kubeconfig", "another").returncode == 0


def test_a_text_longer_than_the_pad_is_not_printed(host):
    host.write("/etc/kubernetes/admin.conf", ADMIN_CONF + "#" * (len(pad("seal")) // 2))
    refused = run(host, "kubeconfig", "seal")
    assert (refused.returncode, refused.stdout) == (1, "") and "can be sent safely" in refused.stderr


@settings(max_examples=15)
@given(st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=40))
def test_any_text_survives(tmp_path_factory, text):
    code = 'source "$scripts/lib/base.sh"; source "$scripts/lib/sealing.sh"; seal "$text"'
    stdout = Sandbox(tmp_path_factory.mktemp("host")).run(code, text=text, pad=pad("seal")).stdout
    assert unseal(stdout, "seal") == text


def test_the_kubeconfig_is_fetched_again_only_when_its_inputs_change():
    def after_a_fetch(days_left):
        step = FetchKubeconfig.planned(plan(after_a_run()), "ours", "seal")
        report = {"#expires": int(NOW.timestamp()) + days_left * 86400}
        return with_steps(after_a_run(), {"kubeconfig": sent(step, report), "identity": SavedCommand(plan().run_id)})

    state = after_a_fetch(365)
    assert FetchKubeconfig.is_done(replace(plan(state), run_id="later"))
    assert not FetchKubeconfig.is_done(plan(after_a_fetch(10)))
    assert not FetchKubeconfig.is_done(plan(state, reconcile=1))
    assert not FetchKubeconfig.is_done(plan(state, firstControlPlane="cp2"))
    assert not FetchKubeconfig.is_done(plan())


def test_each_run_has_another_pad_with_room_for_the_restored_files():
    def pad_after(report):
        return CreateCredentials.planned(plan(), NodeRecord.model_validate(record_of("cp1") | report)).pad

    assert pad_after({}) != pad_after({})
    assert len(pad_after({"restoredBytes": "9000"})) > len(pad_after({})) + 2 * 9000
