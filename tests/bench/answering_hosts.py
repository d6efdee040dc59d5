"""One SSH server for any number of hosts. It runs nothing, and answers each step as a host that had done it would."""

import asyncio
import base64
import contextlib
import gzip
import hashlib
import re
import shlex
import threading
import time

import asyncssh

_FACTS = {
    "architecture": "amd64",
    "system": "debian",
    "kernel": "6.1.0-40-amd64",
    "cpus": 4,
    "memory_kb": 8_000_000,
    "free_mb": "80000 80000",
    "cgroup": 2,
    "nameservers": "10.213.0.1",
    "listening_ports": 22,
    **dict.fromkeys(("unreachable", "owner", "ca", "missing_commands", "missing_features"), ""),
    **dict.fromkeys(("traces_of_a_cluster", "services"), ""),
}


def _report(step, stdin, address, admin_conf, ca_certificate):
    if packed := re.match(r"stdin=\$\(printf %s (\S+)", stdin):
        stdin = gzip.decompress(base64.b64decode(packed[1])).decode()

    def sent(name):
        return shlex.split(re.search(rf"(?m)^{name}=('[^']*'|\S*)", stdin)[1])[0]

    def sealed(text):
        pad = bytes.fromhex(sent("pad"))
        return f"<sealed {bytes(byte ^ pad[index] for index, byte in enumerate(text.encode())).hex()}>"

    def listed(name):
        return shlex.split(re.search(rf"(?ms)^{name}=\((.*?)^\)", stdin)[1])

    def echoed(*names):
        return {name: sent(name) for name in names}

    ca, machine = hashlib.sha256(ca_certificate).hexdigest(), hashlib.sha256(address.encode()).hexdigest()[:32]
    expires = int(time.time()) + 365 * 86400
    match step:
        case "preflight":
            own = {"machine": machine, "product_uuid": machine, "hostname": sent("node"), "own_addresses": address}
            return echoed("target", "nonce") | _FACTS | own
        case "scripts":
            return {"installed": sent("scripts_id")}
        case "prepare":
            return {"machine": machine, "instanceId": "", "teardown": sent("teardown_id")} | echoed("nonce", "ip")
        case "kubeadm":
            kubelet = f"kubeletExpires={expires}\nbalancesTo={' '.join(listed('control_plane_ips'))}"
            return f"{sent('record')}\n{sent('this_run')}\nca={ca}\n{sent('this_run')}\n{kubelet}\n"
        case "credentials":
            keys = {"token": "a" * 23, "certificate_key": "b" * 64, "encryption_keys": ""}
            return echoed("nonce", "ca") | keys | {"ca_certificate": base64.b64encode(ca_certificate).decode()}
        case "kubeconfig":
            public, mark, key = admin_conf.partition("client-key-data:")
            return f"#expires={expires}\n{public}{sealed(mark + key)}\n"
        case "upkeep":
            return {"expires": expires}
        case "ready":
            return echoed("nodes", "required")
        case "login" | "members" | "check-objects" | "kubelet-certificates":
            return {}
    raise ValueError(f"no answer for the step {step}")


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
            process.stdout.write(
                report if isinstance(report, str) else "".join(f"{k}={v}\n" for k, v in report.items())
            )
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
