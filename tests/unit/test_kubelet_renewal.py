"""Which nodes a run visits for their kubelets' certificates, and how a host reads the date."""

import base64
import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from components.plan.kubelet_renewal import KubeletRenewal
from components.state import SavedCommand
from tests.samples import NOW, control_plane, five_nodes, plan, worker
from tests.sandbox import Sandbox
from tests.states import after_a_run, record_of, saved, with_steps

PAST, FUTURE = int(NOW.timestamp()) - 1, int(NOW.timestamp()) + 1
CONTROL_PLANES = "203.0.113.11 203.0.113.12 203.0.113.13"


def joined(**own):
    """By node, what its join reported besides the usual."""
    state, usual = after_a_run(), {"kubeletExpires": FUTURE, "balancesTo": CONTROL_PLANES}
    reports = {f"{name}/kubeadm": saved(record_of(name) | usual | own.get(name, {})) for name in state.joined}
    return with_steps(state, reports)


def visited(state, **changes):
    return plan(state, **changes).kubelet_renewal.nodes


def test_only_a_node_whose_date_has_passed_is_visited_and_not_while_it_is_offline():
    assert visited(joined()) == visited(joined(), nodes=five_nodes(w3=worker(103))) == []
    state = joined(w1={"kubeletExpires": PAST})
    assert visited(state) == ["w1"]
    assert visited(state, nodes=five_nodes(w1=worker(101, offline=True))) == []


def test_a_visit_gives_a_new_date_to_that_generation_of_the_node_only():
    state = joined(w1={"kubeletExpires": PAST}, w2={"kubeletExpires": PAST})
    lines = f"expires.w1={state.node('w1').generation} {FUTURE} {CONTROL_PLANES}\nexpires.w2=older {FUTURE}"
    assert visited(with_steps(state, {"kubelet-renewal": SavedCommand(stdout=lines)})) == ["w2"]


def test_nodes_with_no_date_are_visited_and_reconcile_visits_all():
    assert (
        visited(after_a_run())
        == KubeletRenewal(plan(joined()).membership, NOW, reconciles=True).nodes
        == list(five_nodes())
    )


def test_a_worker_is_visited_once_all_control_planes_that_it_knew_are_gone():
    state, nodes = joined(w1={"balancesTo": "203.0.113.13"}), five_nodes(cp3=control_plane(13, lost=True))
    assert visited(state) == []
    assert visited(state, nodes=nodes) == ["w1"]


def pem(until):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=system:node:w1")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, NOW.replace(year=2020), until)
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM) + private


def expiry_on(host):
    result = host.run('source "$scripts/lib/base.sh"; source "$scripts/lib/kubelet-client.sh"; kubelet_expiry')
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


@pytest.mark.parametrize(
    ("until", "read"),
    [("2026-03-13T23:33:03Z",) * 2, ("2049-12-31T23:59:59Z",) * 2, ("2126-01-01T00:00Z", "2050-01-01T00:00Z")],
)
@pytest.mark.parametrize("is_embedded", [False, True])
def test_a_host_reads_the_date_without_openssl(tmp_path, until, read, is_embedded):
    host, content = Sandbox(tmp_path), pem(datetime.datetime.fromisoformat(until))
    embedded = f"    client-certificate-data: {base64.b64encode(content).decode()}\n"
    host.write("/etc/kubernetes/kubelet.conf", embedded if is_embedded else "")
    host.write("/var/lib/kubelet/pki/kubelet-client-current.pem", pem(NOW) if is_embedded else content)
    assert expiry_on(host) == datetime.datetime.fromisoformat(read).timestamp()


def test_a_missing_certificate_counts_as_expired(tmp_path):
    host = Sandbox(tmp_path)
    host.write("/etc/kubernetes/kubelet.conf", "")
    assert expiry_on(host) == 0
