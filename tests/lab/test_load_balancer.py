"""The real HAProxy with each node's config, in front of two servers that answer /readyz as an API server does."""

import contextlib
import http.client
import http.server
import ssl
import subprocess

import pytest

from components.transport.scripts import HOST
from tests.lab.machines.netns import listens
from tests.lab.process import wait_for
from tests.servers import certificate_for, haproxy_command, tls_server

PORT = 7443
STOPPING = "[+]ping ok\n[+]etcd ok\n[-]shutdown failed: reason withheld\nreadyz check failed\n"
WITHOUT_ETCD = "[+]ping ok\n[-]etcd failed: reason withheld\n[+]shutdown ok\nreadyz check failed\n"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        is_check = self.path == "/readyz"
        body = self.server.readyz if is_check else str(self.server.server_port)
        self.server.checks += is_check
        self.send_response(500 if is_check and body != "ok" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api_servers(tmp_path):
    """By port."""
    with contextlib.ExitStack() as running:
        certificate = certificate_for(tmp_path, "127.0.0.1")
        servers = [running.enter_context(tls_server(Handler, certificate)) for _ in range(2)]
        for server in servers:
            server.readyz, server.checks, server.handle_error = "ok", 0, lambda *_: None
        lines = (f"  server {each.server_port} 127.0.0.1:{each.server_port}\n" for each in servers)
        (backend := tmp_path / "servers.cfg").write_text("backend control-planes\n" + "".join(lines))
        haproxy = running.enter_context(
            subprocess.Popen([*haproxy_command(), "-f", HOST / "units/haproxy.cfg", "-f", backend])
        )
        running.callback(haproxy.kill)
        # A server that has never passed a check goes down at its first failure.
        wait_for("HAProxy", lambda: listens("127.0.0.1", PORT) and all(each.checks for each in servers), 20, 0.1)
        yield {each.server_port: each for each in servers}


def connect():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return contextlib.closing(http.client.HTTPSConnection("127.0.0.1", PORT, context=context, timeout=5))


def port_behind(connection):
    connection.request("GET", "/")
    return int(connection.getresponse().read())


def ports_of_new_connections():
    with connect() as one, connect() as two, connect() as three:
        return {port_behind(each) for each in (one, two, three)}


def answer_four_checks(server, readyz):
    """Three that fail take a server down."""
    server.readyz, server.checks = readyz, 0
    wait_for("four checks", lambda: server.checks >= 4, 30, 0.1)


def test_an_api_server_that_stops_gets_no_new_connection_and_keeps_those_that_it_has(api_servers):
    with connect() as open_connection:
        port = port_behind(open_connection)
        answer_four_checks(api_servers[port], STOPPING)
        assert ports_of_new_connections() == api_servers.keys() - {port}
        assert port_behind(open_connection) == port
    api_servers[port].readyz = "ok"
    wait_for("it to be used again", lambda: port in ports_of_new_connections(), 10, 0.2)


def test_the_clients_of_an_api_server_that_would_let_them_hang_are_sent_to_another(api_servers):
    with connect() as open_connection:
        port = port_behind(open_connection)
        answer_four_checks(api_servers[port], WITHOUT_ETCD)
        assert ports_of_new_connections() == api_servers.keys() - {port}
        with pytest.raises(OSError):
            port_behind(open_connection)
