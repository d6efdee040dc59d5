"""Servers that tests run themselves: a CA, an HTTP proxy, a web server with TLS, and an image registry."""

import base64
import contextlib
import datetime
import functools
import hashlib
import http.server
import json
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from ipaddress import ip_address
from urllib.parse import urlsplit

import bcrypt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab.machines.netns import listens
from tests.lab.process import wait_for
from tests.lab.tools.debian import parts_root


def certificate_for(folder, *names):
    """Its own CA. Returns the files of the certificate and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    alternatives = [x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name) for name in names]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(alternatives), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, files = serialization.Encoding.PEM, (folder / "server.crt", folder / "server.key")
    files[0].write_bytes(certificate.public_bytes(pem))
    files[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return files


@contextlib.contextmanager
def _serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def web_server(folder, certificate, address="127.0.0.1", by_host=False):
    """Yields its port. With `by_host`, it serves https://HOST/PATH from the folder's HOST/PATH."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(f"/{self.headers['Host']}{path}" if by_host else path)

        def guess_type(self, path):
            return "application/json"

        def log_message(self, *_):
            pass

    with tls_server(functools.partial(Handler, directory=folder), certificate, address) as server:
        yield server.server_port


def tls_server(handler, certificate, address="127.0.0.1", port=0, clients=ssl.CERT_NONE):
    """Yields the server. A client's certificate must be the server's own."""
    server = http.server.ThreadingHTTPServer((address, port), handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    context.load_verify_locations(certificate[0])
    context.verify_mode = clients
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return _serving(server)


def haproxy_command():
    """The lab's HAProxy, with its own libraries."""
    root = parts_root()
    libraries = ":".join(map(str, (*root.glob("lib/*-gnu"), *root.glob("usr/lib/*-gnu"))))
    return [next(root.glob("lib/*/ld-linux*")), "--library-path", libraries, root / "usr/sbin/haproxy"]


@contextlib.contextmanager
def proxy(ports, address="127.0.0.1"):
    """Leads the names in `ports` to those ports on loopback, and nothing else anywhere.

    The server that it yields lists what was `asked` for, and wants its `login` if it has one.
    """

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            head = b"".join(iter(lambda: self.rfile.readline().replace(b"\r\n", b"\n").lstrip(b"\n"), b"")).decode()
            name = urlsplit("//" + head.split()[1].removeprefix("http://")).hostname
            server.asked.append(name)
            if server.login and base64.b64encode(server.login.encode()).decode() not in head:
                self.wfile.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            elif name not in ports or not head.startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 502 No such host\r\nContent-Length: 0\r\n\r\n")
            else:
                with socket.create_connection(("127.0.0.1", ports[name])) as far, contextlib.suppress(OSError):
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    other = {far: self.connection, self.connection: far}
                    while data := (near := select.select(list(other), [], [])[0][0]).recv(1 << 18):
                        other[near].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        request_queue_size, block_on_close = 128, False

    server = Server((address, 0), Handler)
    server.asked, server.login, server.url = [], None, f"http://{address}:{server.server_address[1]}"
    with _serving(server):
        yield server


@contextlib.contextmanager
def registry(storage, folder, certificate=None, login=None, address="127.0.0.1"):
    """Debian's docker-registry, read-only. Yields its port."""
    with socket.create_server((address, 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(storage)}, "maintenance": {"readonly": {"enabled": True}}},
        "http": {"addr": f"{address}:{port}"},
    }
    if certificate:
        settings["http"]["tls"] = {"certificate": str(certificate[0]), "key": str(certificate[1])}
    if login:
        hashed = bcrypt.hashpw(login[1].encode(), bcrypt.gensalt(4)).decode()
        (folder / "htpasswd").write_text(f"{login[0]}:{hashed}\n")
        settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    (folder / "registry.yaml").write_text(json.dumps(settings))
    command = [parts_root() / "usr/bin/docker-registry", "serve", folder / "registry.yaml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for("the registry", lambda: listens(address, port))
            yield port
        finally:
            process.kill()


@contextlib.contextmanager
def private_server(certificate, login, content_at, address="127.0.0.1"):
    """Yields HOST:PORT of a server that wants a login. `content_at(path, accept)` gives a type and bytes, or None.

    Under /v2/ it takes only tokens, as Docker Hub and GHCR do. Elsewhere it takes HTTP Basic.
    """
    basic, token = f"Basic {base64.b64encode(':'.join(login).encode()).decode()}", "a-token"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            is_registry = path.startswith("/v2/")
            if self.headers["Authorization"] != (f"Bearer {token}" if is_registry else basic):
                challenge = f'Bearer realm="https://{host}/token",service="test"' if is_registry else 'Basic realm="a"'
                self.answer(401, "application/json", b"{}", ("WWW-Authenticate", challenge))
            elif path == "/token":
                self.answer(200, "application/json", json.dumps({"token": token}).encode())
            elif found := content_at(path, self.headers["Accept"]):
                self.answer(200, *found, ("Docker-Content-Digest", f"sha256:{hashlib.sha256(found[1]).hexdigest()}"))
            else:
                self.answer(404, "application/json", b"{}")

        do_HEAD = do_GET  # noqa: N815

        def do_POST(self):
            self.answer(404, "application/json", b"{}")

        def answer(self, status, kind, content, *headers):
            self.send_response(status)
            for header in (("Content-Type", kind), ("Content-Length", str(len(content))), *headers):
                self.send_header(*header)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with tls_server(Handler, certificate, address) as server:
        host = f"{address}:{server.server_port}"
        yield host
