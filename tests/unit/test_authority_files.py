"""The files of a rotation, as OpenSSL judges them."""

import base64
import datetime
import subprocess

import pytest

from components.state.reports import AuthoritiesReport
from components.steps.files.authorities import Authorities, newest_authorities
from tests.answers import first_authority

NOW = datetime.datetime.now(datetime.UTC)


def read(files, number, staged=""):
    encoded = {path: base64.b64encode(text.encode()).decode() for path, text in files.items()}
    report = AuthoritiesReport(files=encoded, staged=base64.b64encode(staged.encode()).decode())
    return Authorities.of(report, number, NOW)


@pytest.fixture(scope="module")
def chain():
    first = read({path: text.decode() for path, text in first_authority().items()}, None)
    second = read(first.files, 2)
    return first, second, read(second.files, 3)


def verifies(folder, leaf, trusted, sent=""):
    for name, text in {"leaf": leaf, "trusted": trusted, "sent": sent or leaf}.items():
        (folder / name).write_text(text)
    command = ["openssl", "verify", "-no-CApath", "-no-CAstore", "-CAfile", "trusted", "-untrusted", "sent", "leaf"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def test_a_client_that_knows_only_the_first_ca_accepts_a_server_of_the_third(chain, tmp_path):
    first, _, third = chain
    leaf = third.kubelet_server("w1", ["10.213.0.101"])
    # An API server sends all of its bundle but the CA that signs.
    sent = third.files["ca.crt"].partition("-----END CERTIFICATE-----\n")[2]
    assert verifies(tmp_path, leaf, first.files["ca.crt"], sent)
    assert not verifies(tmp_path, leaf, first.files["ca.crt"])


@pytest.mark.parametrize(("count", "accepted"), [(3, [1, 2, 3]), (2, [2, 3]), (1, [3])])
def test_dropping_ends_the_trust_in_the_oldest(chain, tmp_path, count, accepted):
    bundle = newest_authorities(chain[2].files["ca.crt"], count)
    assert [n for n, each in enumerate(chain, 1) if verifies(tmp_path, each.kubelet_client("w1"), bundle)] == accepted
    assert newest_authorities(chain[2].files["sa.pub"], count).count("BEGIN") == count


def test_a_run_that_resumes_makes_no_second_authority(chain):
    first, second, _ = chain
    half_written = first.files | {"ca.key": second.files["ca.key"], "sa.pub": second.files["sa.pub"]}
    assert read(half_written, 2, second.staged()).files == second.files
    assert read(second.files, 2).files == second.files
