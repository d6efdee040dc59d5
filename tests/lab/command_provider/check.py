#!/usr/bin/env python3
"""Does the `command` plugin that Pulumi finds behave as pulumi-command 1.2.1 does?

Runs each case of cases.yaml through the real engine against a private sshd on loopback, and compares what it
sees with recorded.json. Needs `pulumi` and `sshd`, and a Python with pulumi, pulumi-command and PyYAML.

    check.py [CASE...]    compare; exit 1 on a difference
    check.py --record     rewrite recorded.json; only with the official provider
"""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "recorded.json"
SECRET_MARK = "4dabf18193072939515e22adb298388d"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
Json = dict[str, Any]


@contextlib.contextmanager
def sshd(folder: Path) -> Iterator[int]:
    for key, kind in (("host", "ed25519"), ("host-rsa", "rsa"), ("user", "ed25519")):
        subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", folder / key], check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    options = f"ListenAddress=127.0.0.1:{port} HostKey={folder}/host AuthorizedKeysFile={folder}/user.pub"
    options += f" HostKey={folder}/host-rsa StrictModes=no UsePAM=no PidFile=none PasswordAuthentication=no"
    program = shutil.which("sshd") or "/usr/sbin/sshd"
    command = [program, "-D", "-f", "/dev/null", "-E", f"{folder}/sshd.log", *(f"-o{o}" for o in options.split())]
    server = subprocess.Popen(command)
    try:
        time.sleep(0.5)
        yield port
    finally:
        server.terminate()


class Case:
    """One stack, taken through the rounds of one case."""

    def __init__(self, name: str, folder: Path, port: int) -> None:
        self.keys, self.port, self.project = folder, port, folder / name
        self.project.mkdir()
        runtime = {"name": "python", "options": {"virtualenv": sys.prefix}}
        (self.project / "Pulumi.yaml").write_text(json.dumps({"name": "check", "runtime": runtime}))
        shutil.copyfile(HERE / "program.py", self.project / "__main__.py")
        self.pulumi("stack", "init", "case")

    def pulumi(self, *args: str) -> subprocess.CompletedProcess[str]:
        env = {k: v for k, v in os.environ.items() if k not in ("SSH_AUTH_SOCK", "PULUMI_STACK")} | {
            "PULUMI_BACKEND_URL": self.project.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "",
            "PULUMI_DEBUG_COMMANDS": "true",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "CHECK_SSH": json.dumps({"port": self.port, "user": getpass.getuser(), "keys": str(self.keys)}),
        }
        command = ["pulumi", "--non-interactive", *args]
        return subprocess.run(command, cwd=self.project, env=env, capture_output=True, text=True, timeout=120)

    def logins(self) -> int:
        return (self.keys / "sshd.log").read_text().count("Accepted publickey")

    def play(self, step: Json) -> Json:
        verb = step.get("verb", "up")
        ran, events = self.project / "ran", self.project / "events"
        ran.write_text("")
        if "resources" in step:
            (self.project / "resources.json").write_text(json.dumps(step["resources"]).replace("$RAN", str(ran)))
        before = self.logins()
        flags = [] if verb == "preview" else ["--yes", "--skip-preview"]
        result = self.pulumi(verb, *flags, "--event-log", str(events))
        shown = result.stdout + result.stderr
        return {
            "ok": result.returncode == 0,
            "steps": steps([json.loads(line) for line in events.read_text().splitlines()]),
            "ran": ran.read_text().split(),
            "logins": self.logins() - before,
            "shows": {text: text in shown for text in step.get("look_for", [])},
            "state": self.state(),
        }

    def state(self) -> Json:
        saved = json.loads(self.pulumi("stack", "export").stdout)["deployment"].get("resources") or []
        return {name(r["urn"]): summary(r["outputs"]) for r in saved if r["type"].startswith("command:")}


def name(urn: str) -> str:
    return urn.rsplit("::", 1)[1]


def summary(outputs: Json) -> Json:
    """Which outputs are saved, which of them are secret, and the text of the plain ones that the cases set."""
    secret = sorted(k for k, v in outputs.items() if isinstance(v, dict) and SECRET_MARK in v)
    text = {k: outputs[k] for k in ("stdin", "stdout", "stderr") if k in outputs and k not in secret}
    return {"keys": sorted(outputs), "secret": secret, **text}


def steps(events: list[Json]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for event in events:
        step = event.get("resourcePreEvent", {}).get("metadata", {})
        if step.get("type", "").startswith("command:"):
            unknown = ["?" + k for k, v in sorted((step.get("new") or {}).get("inputs", {}).items()) if v == UNKNOWN]
            found.setdefault(name(step["urn"]), []).append(
                " ".join([step["op"], *sorted(step.get("diffs") or []), *unknown])
            )
    return found


def main(args: list[str]) -> int:
    cases = yaml.safe_load((HERE / "cases.yaml").read_text())
    recording = args == ["--record"]
    chosen = list(cases) if recording or not args else args
    with tempfile.TemporaryDirectory() as tmp, sshd(Path(tmp)) as port:
        seen = {}
        for title in chosen:
            case = Case(title, Path(tmp), port)
            seen[title] = [case.play(step) for step in cases[title]]
    if recording:
        RECORDED.write_text(json.dumps(seen, indent=1, sort_keys=True) + "\n")
        return 0
    recorded, failed = json.loads(RECORDED.read_text()), set()
    for title, rounds in seen.items():
        for number, (got, want) in enumerate(zip(rounds, recorded[title], strict=True), 1):
            for key in (k for k in want if got[k] != want[k]):
                failed.add(title)
                print(f"{title}, round {number}, {key}:\n  official {want[key]}\n  this one {got[key]}")
    print(f"{len(seen) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
