"""One SSH server for any number of hosts. It runs nothing, and answers each step as a host that had done it would."""

import asyncio
import contextlib
import threading
import time

import asyncssh

from tests.answers import Answers


def _report(step, stdin, address, admin_conf, ca_certificate):
    return Answers(admin_conf, ca_certificate, int(time.time())).stdout(step, stdin, address)


@contextlib.contextmanager
def answering_hosts(public_key, admin_conf, ca_certificate):
    """On port 22 of every address of this network namespace. Yields a list that gets each step that is asked for."""
    asked = []

    async def answer(process):
        asked.append(step := process.command.rpartition("slipway-")[2])
        address = process.get_extra_info("sockname")[0]
        try:
            report = _report(step, await process.stdin.read(), address, admin_conf, ca_certificate)
        except Exception as error:
            process.stderr.write(repr(error))
            process.exit(1)
        else:
            process.stdout.write(report)
            process.exit(0)

    async def listen():
        keys = {"server_host_keys": [asyncssh.generate_private_key("ssh-ed25519")]}
        return await asyncssh.listen("0.0.0.0", 22, process_factory=answer, authorized_client_keys=public_key, **keys)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield asked
    finally:
        loop.call_soon_threadsafe(server.close)
