"""The hosts' real curl, held to what AppArmor 5 allows it: pipes, and files in temporary directories."""

import hashlib
import http.server
import re
import shutil
import ssl
from pathlib import Path

import pytest

from tests.sandbox import SCRIPTS, Sandbox
from tests.servers import certificate_for, tls_server

CONFINED_CURL = f"""
deny() {{ echo "$1" >>/var/denied; exit 23; }}
allow() {{ [[ -p $1 || $1 == /dev/null || $(readlink -f "$1") == /tmp/* ]] || deny "$1"; }}
allow /proc/$$/fd/1
allow /proc/$$/fd/2
for argument in "$@"; do
  case ${{previous:-}} in -o | --output | --cacert | --cert | --key | -K | --config) allow "$argument" ;; esac
  previous=$argument
done
exec {shutil.which("curl")} "$@"
"""
CONTENT = bytes(range(256)) * 1000
STEP = 'source "$scripts/lib/step.sh"\n'


class Handler(http.server.BaseHTTPRequestHandler):
    """It answers as the server's `troubles` say, one for each request, and then well."""

    def do_GET(self):
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        body = self.server.body
        self.send_response(trouble if isinstance(trouble, int) else 200)
        self.send_header("Location", "/moved")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if trouble == "cut off" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path / "host")
    host.stub("curl", CONFINED_CURL)
    yield host
    assert not host.path("/var/denied").exists(), host.path("/var/denied").read_text()


@pytest.fixture
def certificate(tmp_path):
    return certificate_for(tmp_path, "127.0.0.1", "api.example.org")


def download(host, certificate, troubles):
    """Returns the result, and the troubles that no request met."""
    host.write("/etc/ca.pem", certificate[0].read_bytes())
    code = STEP + 'source "$scripts/lib/artifacts.sh"; begin; cp /etc/ca.pem "$work/trusted.pem"\n'
    with tls_server(Handler, certificate) as server:
        server.body, server.troubles = CONTENT, list(troubles)
        entry = f"kubeadm {hashlib.sha256(CONTENT).hexdigest()} https://127.0.0.1:{server.server_port}/kubeadm"
        result = host.run(code + "for_each_download stage", downloads=[entry], download_seconds=30, proxy=[])
    return result, server.troubles


@pytest.mark.parametrize("troubles", [[], [302], ["cut off"], [503, 302, "cut off"]], ids=str)
def test_a_download_from_a_private_ca_arrives_whole(host, certificate, troubles):
    before = set(Path("/tmp").glob("slipway-ca.*"))
    result, _ = download(host, certificate, troubles)
    assert result.returncode == 0, result.stderr
    [binary] = host.path("/opt/slipway/artifacts").glob("*/bin/kubeadm")
    assert binary.read_bytes() == CONTENT
    assert set(Path("/tmp").glob("slipway-ca.*")) <= before


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (503, 3)])
def test_only_an_error_that_may_pass_is_tried_again(host, certificate, status, tries):
    result, left = download(host, certificate, [status] * 5)
    assert re.search(rf"failed: cannot download \S+ \(curl: .*{status}.*\)\. Check the host's network", result.stderr)
    assert len(left) == 5 - tries


def function_of(script, name):
    """For a step's function, whose script cannot be sourced without running the step."""
    return re.search(rf"(?ms)^{name}\(\) {{\n.*?^}}\n", (SCRIPTS / script).read_text())[0]


def test_etcd_is_asked_with_its_client_certificates(host, certificate):
    for name in ("ca", "peer", "healthcheck-client"):
        host.write(f"/etc/kubernetes/pki/etcd/{name}.crt", certificate[0].read_bytes())
        host.write(f"/etc/kubernetes/pki/etcd/{name}.key", certificate[1].read_bytes())
    host.write("/etc/etcd.yaml", "- --listen-client-urls=https://127.0.0.1:2380\n")
    code = STEP + 'source "$scripts/lib/curl.sh"\n' + function_of("removal/recover.sh", "list_peers")
    code += function_of("command_line/status.sh", "etcd_space")
    code += 'eventually 0 list_peers; report "$(<"$work/peers")" "$(etcd_space)"'
    with tls_server(Handler, certificate, port=2380, clients=ssl.CERT_REQUIRED) as server:
        server.body, server.troubles = b'["https://10.0.0.7:2380"]\netcd_server_quota_backend_bytes 42\n', []
        result = host.run(code, own_ip="127.0.0.1", manifests="/etc")
    assert "\n10.0.0.7\n42\n" in result.stdout, result.stderr


@pytest.mark.parametrize(("name", "is_served"), [("api.example.org", True), ("other.example.org", False)])
def test_the_api_servers_names_are_checked_against_the_ca(host, certificate, name, is_served):
    host.write("/etc/kubernetes/pki/ca.crt", certificate[0].read_bytes())
    code = STEP + 'source "$scripts/lib/control-plane.sh"; eventually 0 serves_its_names'
    with tls_server(Handler, certificate, port=6443) as server:
        server.body, server.troubles = b"ok", []
        result = host.run(code, certificate_names=["127.0.0.1", name])
    assert (result.returncode == 0) == is_served
    assert ("curl: (60)" in result.stderr) != is_served


def test_a_healthy_kubelet_is_seen_as_healthy(host):
    host.write("/var/lib/kubelet/config.yaml", "")
    host.stub("curl", CONFINED_CURL.rpartition("exec ")[0] + "echo ok")
    result = host.run(STEP + 'source "$scripts/lib/services.sh"; eventually 0 kubelet_is_healthy')
    assert result.returncode == 0, result.stderr
