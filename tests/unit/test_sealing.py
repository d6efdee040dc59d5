"""What a step prints reaches Pulumi's error if SSH drops, so it must hold no secret."""

import base64
import re

import pytest
from components.plan.history import SavedStep, parse_report
from hypothesis import given, settings
from hypothesis import strategies as st

from components.plan import joining, kubeconfig, sealing
from tests.samples import plan
from tests.sandbox import Sandbox, script_of
from tests.states import after_a_run, with_steps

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


def run(host, stdin, step, **variables):
    return host.run(f"{stdin}source {script_of(step)}", step=step, ca=CA, kubeadm_seconds=1, **variables)


def test_the_kubeconfigs_key_is_not_printed_and_comes_out_whole(host):
    stdin = sealing.with_a_new_pad("")
    result = run(host, stdin, "kubeconfig")
    assert result.returncode == 0, result.stderr
    assert KEY[:16] not in result.stdout + result.stderr and KEY[:8].encode().hex() not in result.stdout
    assert sealing.unsealed(stdin, result.stdout) == f"#expires=1893456000\n{ADMIN_CONF}"


def test_join_credentials_and_restored_files_are_not_printed_and_come_out_whole(host):
    host.write("/etc/slipway/restored-files", "- /etc/webhook.conf\n")
    host.write("/etc/webhook.conf", "a password")
    stdin = sealing.with_a_new_pad("")
    given = {"nonce": "n", "token_seconds": 1, "control_planes": "cp2", "kubeadm_config": "", "newcomers": []}
    result = run(host, stdin, "credentials", **given)
    assert result.returncode == 0, result.stderr
    report = parse_report(sealing.unsealed(stdin, result.stdout))
    assert (report["token"], report["certificate_key"]) == (TOKEN, CERTIFICATE_KEY)
    assert base64.b64decode(report["encryption_keys"]) == b"the keys"
    for key in ("token", "certificate_key", "encryption_keys", "restored_files"):
        assert report[key] not in result.stdout + result.stderr
    # The state is read without the pad.
    assert parse_report(result.stdout)["nonce"] == "n"


def test_a_pad_never_serves_two_texts(host):
    stdin = sealing.with_a_new_pad("")
    assert run(host, stdin, "kubeconfig").stdout == run(host, stdin, "kubeconfig").stdout != ""
    host.write("/etc/kubernetes/admin.conf", ADMIN_CONF.replace(KEY, KEY[::-1]))
    refused = run(host, stdin, "kubeconfig")
    assert (refused.returncode, refused.stdout) == (1, "") and "cannot be replaced" in refused.stderr
    assert run(host, sealing.with_a_new_pad(""), "kubeconfig").returncode == 0


def test_a_text_longer_than_the_pad_is_not_printed(host):
    host.write("/etc/kubernetes/admin.conf", ADMIN_CONF + "#" * sealing.PAD_BYTES)
    refused = run(host, sealing.with_a_new_pad(""), "kubeconfig")
    assert (refused.returncode, refused.stdout) == (1, "") and "can be sent safely" in refused.stderr


@settings(max_examples=15)
@given(st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=40))
def test_any_text_survives(tmp_path_factory, text):
    stdin = sealing.with_a_new_pad("")
    code = f'{stdin}source "$scripts/lib/base.sh"; source "$scripts/lib/sealing.sh"; seal "$text"'
    assert sealing.unsealed(stdin, Sandbox(tmp_path_factory.mktemp("host")).run(code, text=text).stdout) == text


def test_a_plain_report_of_an_earlier_release_is_read_as_it_is():
    assert sealing.unsealed("node=cp1\n", ADMIN_CONF) == ADMIN_CONF


def test_the_kubeconfig_is_fetched_again_only_when_its_inputs_change():
    sent = sealing.with_a_new_pad(kubeconfig.stdin(plan(after_a_run()), "ours", renews=False))
    history = with_steps(after_a_run(), {"kubeconfig": SavedStep(stdin=sent)})
    assert kubeconfig.is_current(plan(history), renews=False)
    assert not kubeconfig.is_current(plan(history), renews=True)
    assert not kubeconfig.is_current(plan(history, reconcile=1), renews=False)
    assert not kubeconfig.is_current(plan(history, firstControlPlane="cp2"), renews=False)
    assert not kubeconfig.is_current(plan(), renews=False)


def test_each_run_has_another_pad_with_room_for_the_restored_files():
    def pad(report):
        return re.match(r"pad=(\w+)", joining.credentials(plan(), "ca", report))[1]

    assert pad({}) != pad({})
    assert len(pad({"restoredBytes": "9000"})) // 2 > sealing.PAD_BYTES + 9000
