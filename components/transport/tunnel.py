"""A port on loopback that leads to the API. Each connection starts a relay, so an idle tunnel dials nothing."""

import contextlib
import os
import socket
import subprocess
import threading

_RUN_SCRIPT = 'eval "$(cat <&"$1")"'


def listen(port: int) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))


def serve(server: socket.socket, relay: str) -> None:
    """`relay` is a bash script that talks to the API on its stdin and stdout."""
    while True:
        threading.Thread(target=_relay, args=(server.accept()[0], relay), daemon=True).start()


def serve_in_background(port: int, relay: str) -> None:
    """If the port is taken, it is by another tunnel to this cluster, or else the API's certificate will not match."""
    with contextlib.suppress(OSError):
        threading.Thread(target=serve, args=(listen(port), relay), daemon=True).start()


def _relay(client: socket.socket, script: str) -> None:
    # Through a pipe of its own: the script holds the login's secrets.
    reader, writer = os.pipe()
    with client:
        command = ["bash", "-c", _RUN_SCRIPT, "slipway-tunnel", str(reader)]
        # No stderr: Pulumi would wait for its end, and so for the provider's.
        ends = client.fileno()
        process = subprocess.Popen(command, pass_fds=[reader], stdin=ends, stdout=ends, stderr=subprocess.DEVNULL)
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        pipe.write(script)
    process.wait()
