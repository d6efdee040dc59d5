"""A process that runs the program once for each line of JSON on its stdin, and answers with a line of JSON.

It loads Slipway once and forks for each run, since Pulumi's SDK can only run one program in a process.
Only the standard library is patched, so Slipway's modules are free to move.
"""

import asyncio
import datetime
import gc
import io
import json
import os
import pathlib
import runpy
import secrets
import sys
import time
import traceback

from google.protobuf import empty_pb2
from pulumi.runtime import config, mocks, settings, stack

from tests.answers import Answers
from tests.lab.folders import CHECKOUT

from .monitor import Engine, Monitor

_ADMIN_CONF = """\
clusters:
- cluster: {certificate-authority-data: Y2E=, server: "https://127.0.0.1:6443"}
users:
- user:
    client-certificate-data: Y2VydGlmaWNhdGU=
    client-key-data: a2V5
"""


class _Clock(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)


def _replace_host_scripts():
    """Each is read as one line that names it. So no record, and no digest in one, depends on a script's text."""
    real_open = pathlib.Path.open

    def open_or_name(path, mode="r", *arguments, **options):
        if not path.is_relative_to(CHECKOUT / "components" / "host"):
            return real_open(path, mode, *arguments, **options)
        assert path.is_file(), path
        text = f"<script {path.name}>\n"
        return io.BytesIO(text.encode()) if "b" in mode else io.StringIO(text)

    pathlib.Path.open = open_or_name


def _run(request):
    time.time = lambda: request["now"]
    secrets.token_bytes = lambda size: bytes([request["number"] * 0x11]) * size
    os.environ.update(request["environment"])
    os.chdir(request["project"])
    config.set_all_config({}, request["secret_keys"])

    answers = Answers(_ADMIN_CONF, b"a CA certificate\n", request["now"])
    engine, monitor = Engine(), Monitor(request["saved"], answers, request["reports"], request["is_preview"])
    features = set(monitor.GetDeploymentInfo(empty_pb2.Empty()).supportedFeatures)
    names = {"organization": "organization", "project": "slipway", "stack": "test"}
    ends = {"monitor": monitor, "monitor_features": features, "engine": engine, "callbacks": None}
    settings.configure(mocks.MockSettings(**names, **ends, dry_run=request["is_preview"]))

    def program():
        try:
            runpy.run_path(request["program"], run_name="__main__")
        except SystemExit as refusal:
            engine.log.append(f"exit status {refusal.code}")

    asyncio.run(stack.run_in_stack(program))
    for urn, outputs in monitor.component_outputs.items():
        monitor.resources[urn]["outputs"] = outputs
    return {"requests": monitor.requests, "resources": monitor.resources, "log": engine.log}


def main():
    datetime.datetime = _Clock
    _replace_host_scripts()
    gc.disable()
    from components import Cluster  # noqa: F401

    for line in sys.stdin:
        if child := os.fork():
            if status := os.waitpid(child, 0)[1]:
                print(json.dumps({"error": f"the program ended with the wait status {status}"}), flush=True)
            continue
        try:
            answer = _run(json.loads(line))
        except BaseException:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), flush=True)
        os._exit(0)


if __name__ == "__main__":
    main()
