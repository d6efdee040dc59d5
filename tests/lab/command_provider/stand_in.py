"""A stand-in for pulumi-command 1.2.1, for machines that cannot get the official plugin.

It speaks Pulumi's provider protocol and does real SSH. check.py holds it to what was recorded from the official one,
and it refuses any input that it does not implement.
"""

import asyncio
import os
import secrets
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import asyncssh
import grpc
from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime import proto, rpc

Properties = dict[str, Any]
OnLine = Callable[[str, str], Awaitable[None]]

REMOTE, LOCAL = "command:remote:Command", "command:local:Command"
_COMMON = {"create", "update", "delete", "triggers", "stdin", "logging", "environment", "addPreviousOutputInEnv"}
INPUTS = {REMOTE: _COMMON | {"connection"}, LOCAL: _COMMON | {"dir", "interpreter"}}
LOGIN_DEFAULTS: Properties = {"user": "root", "port": 22, "dialErrorLimit": 10, "perDialTimeout": 15}
LOGIN_KEYS = {*LOGIN_DEFAULTS, "host", "password", "privateKey", "privateKeyPassword", "hostKey", "proxy"}
_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"


class CommandError(Exception):
    pass


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET


def secret(value: Any) -> Any:
    return value if is_secret(value) else {_SIGNATURE: _SECRET, "value": value}


def plain(value: Any) -> Any:
    if is_secret(value):
        return plain(value["value"])
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def to_struct(properties: Properties) -> struct_pb2.Struct:
    return json_format.ParseDict(properties, struct_pb2.Struct())


async def dial(login: Properties, tunnel: asyncssh.SSHClientConnection | None) -> asyncssh.SSHClientConnection:
    login = LOGIN_DEFAULTS | login
    agent = os.environ.get("SSH_AUTH_SOCK")
    if agent:
        try:
            (await asyncio.open_unix_connection(agent))[1].close()
        except OSError as error:
            raise CommandError(f"dial unix {agent}: {error}") from None
    options: Properties = {"known_hosts": None, "config": None, "agent_path": agent, "client_keys": None}
    if "privateKey" in login:
        options["client_keys"] = [asyncssh.import_private_key(login["privateKey"], login.get("privateKeyPassword"))]
    elif agent:
        options["client_keys"] = await asyncssh.SSHAgentClient(agent).get_keys() or None
    if "hostKey" in login:
        key = asyncssh.import_public_key(login["hostKey"])
        # Only the key's own algorithm, which for RSA is the one with SHA-1.
        options |= {"known_hosts": ([key], [], []), "server_host_key_algs": [key.get_algorithm()]}
    host, port, attempt = login["host"], int(login["port"]), 0
    while True:
        try:
            connecting = asyncssh.connect(
                host, port, tunnel=tunnel, username=login["user"], password=login.get("password"), **options
            )
            return await asyncio.wait_for(connecting, login["perDialTimeout"] or None)
        except asyncssh.HostKeyNotVerifiable:
            cause = "ssh: handshake failed: ssh: host key mismatch"
        except asyncssh.PermissionDenied:
            cause = "ssh: handshake failed: ssh: unable to authenticate"
        except asyncssh.Error as error:
            cause = f"ssh: handshake failed: {error}"
        except OSError as error:
            cause = f"dial tcp {host}:{port}: {os.strerror(error.errno).lower() if error.errno else 'i/o timeout'}"
        if 0 <= login["dialErrorLimit"] <= attempt:
            raise CommandError(f"after {attempt} failed attempts: {cause}")
        await asyncio.sleep(min(0.1 * 1.5**attempt, 5))
        attempt += 1


async def read_lines(stream: Any, name: str, on_line: OnLine) -> None:
    async for line in stream:
        await on_line(name, line.decode(errors="replace"))


async def run_remotely(command: str, inputs: Properties, previous: dict[str, str], on_line: OnLine) -> str | None:
    """Why it failed, if it did. The connections are left open, as the official provider leaves them."""
    login = inputs["connection"]
    connection = await dial(login, await dial(login["proxy"], None) if "proxy" in login else None)
    if inputs.get("environment"):
        # asyncssh cannot learn whether the server took a variable, and a stock sshd takes none.
        raise CommandError(f"could not set environment variable {next(iter(inputs['environment']))!r}")
    process = await connection.create_process(command, env=previous, encoding=None)
    process.stdin.write(inputs.get("stdin", "").encode())
    process.stdin.write_eof()
    await asyncio.gather(read_lines(process.stdout, "stdout", on_line), read_lines(process.stderr, "stderr", on_line))
    await process.wait_closed()
    if process.returncode is None:
        return "wait: remote command exited without exit status or exit signal"
    return f"Process exited with status {process.returncode}" if process.returncode else None


async def run_locally(command: str, inputs: Properties, previous: dict[str, str], on_line: OnLine) -> str | None:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *inputs.get("interpreter", ["/bin/sh", "-c"]),
        command,
        cwd=inputs.get("dir"),
        env=os.environ | inputs.get("environment", {}) | previous,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )
    assert process.stdin
    process.stdin.write(inputs.get("stdin", "").encode())
    process.stdin.close()
    await asyncio.gather(read_lines(process.stdout, "stdout", on_line), read_lines(process.stderr, "stderr", on_line))
    return f"exit status {process.returncode}" if await process.wait() else None


class Provider(proto.ResourceProviderServicer):
    def __init__(self, engine: Any) -> None:
        self.engine = engine

    async def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return proto.PluginInfo(version="1.2.1")

    async def Configure(self, request: Any, context: Any) -> Any:
        return proto.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    async def Cancel(self, request: Any, context: Any) -> Any:
        return empty_pb2.Empty()

    async def Check(self, request: Any, context: Any) -> Any:
        news = json_format.MessageToDict(request.news)
        unknown = set(news) - INPUTS.get(request.type, set())
        login = plain(news.get("connection"))
        while isinstance(login, dict):
            unknown |= set(login) - LOGIN_KEYS
            login = login.get("proxy")
        failures = [proto.CheckFailure(property=key, reason="the stand-in does not implement it") for key in unknown]
        return proto.CheckResponse(inputs=request.news, failures=failures)

    async def Diff(self, request: Any, context: Any) -> Any:
        olds, news = (plain(json_format.MessageToDict(each)) for each in (request.olds, request.news))
        changed = sorted(key for key in INPUTS[request.type] if olds.get(key) != news.get(key))
        return proto.DiffResponse(
            changes=proto.DiffResponse.DIFF_SOME if changed else proto.DiffResponse.DIFF_NONE,
            diffs=changed,
            replaces=["triggers"] if "triggers" in changed else [],
        )

    async def Create(self, request: Any, context: Any) -> Any:
        inputs = json_format.MessageToDict(request.properties)
        outputs = await self.run(request, context, inputs, {}, inputs.get("create"), request.preview)
        return proto.CreateResponse(id=request.name + secrets.token_hex(4), properties=outputs)

    async def Update(self, request: Any, context: Any) -> Any:
        inputs, olds = json_format.MessageToDict(request.news), json_format.MessageToDict(request.olds)
        command = inputs.get("update", inputs.get("create"))
        return proto.UpdateResponse(properties=await self.run(request, context, inputs, olds, command, request.preview))

    async def Delete(self, request: Any, context: Any) -> Any:
        state = json_format.MessageToDict(request.properties)
        await self.run(request, context, state, state, state.get("delete"), preview=False)
        return empty_pb2.Empty()

    async def Read(self, request: Any, context: Any) -> Any:
        return proto.ReadResponse(id=request.id, properties=request.properties, inputs=request.inputs)

    async def run(
        self, request: Any, context: Any, inputs: Properties, olds: Properties, command: Any, preview: bool
    ) -> Any:
        printed = {name: plain(olds.get(name, "")) for name in ("stdout", "stderr")}
        if preview:
            printed = dict.fromkeys(printed, rpc.UNKNOWN)
        elif command is not None:
            try:
                printed = await self.execute(request, plain(command), plain(inputs), printed)
            except (CommandError, asyncssh.Error, ValueError, OSError) as error:
                await context.abort(grpc.StatusCode.UNKNOWN, str(error))
        hidden = {"connection": secret(inputs["connection"])} if "connection" in inputs else {}
        return to_struct(inputs | hidden | printed)

    async def execute(self, request: Any, command: str, inputs: Properties, before: dict[str, str]) -> dict[str, str]:
        lines: list[tuple[str, str]] = []

        async def on_line(stream: str, line: str) -> None:
            lines.append((stream, line))
            if line and inputs.get("logging", "stdoutAndStderr") in (stream, "stdoutAndStderr"):
                await self.engine.Log(
                    proto.LogRequest(severity=proto.INFO, message=line, urn=request.urn, ephemeral=True)
                )

        previous = {f"PULUMI_COMMAND_{name.upper()}": text for name, text in before.items() if text}
        run = run_remotely if request.type == REMOTE else run_locally
        failure = await run(command, inputs, previous if inputs.get("addPreviousOutputInEnv", True) else {}, on_line)
        if failure:
            raise CommandError(f'{failure}: running "{command}":\n{"".join(line for _, line in lines)}')
        return {name: "".join(line for stream, line in lines if stream == name).removesuffix("\n") for name in before}


async def serve(engine_address: str) -> None:
    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    server = grpc.aio.server()
    engine = proto.EngineStub(grpc.aio.insecure_channel(engine_address))
    proto.add_ResourceProviderServicer_to_server(Provider(engine), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await interrupted.wait()
    # As with the official provider, Ctrl-C does not stop a running command.
    await server.stop(grace=86400)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[-1]))
