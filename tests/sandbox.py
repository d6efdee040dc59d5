"""A host with no cluster, for running the real scripts of components/host against stub programs.

The scripts get a mount namespace of their own, in which /etc, /opt, /run and /var are directories of the test.
"""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from components.transport.shell import assignments

SCRIPTS = Path(__file__).parents[1] / "components" / "host"
OWNER = '{"project":"slipway","stack":"test","cluster":"cluster","node":"cp1","nonce":"0123456789abcdef"}'
_PRIVATE = ("etc", "opt", "run", "var")


def script_of(step):
    """Returns the step's script, as a word of bash."""
    [path] = (path for path in SCRIPTS.glob(f"**/{step}.sh") if path.parent.name != "lib")
    return f'"$scripts/{path.relative_to(SCRIPTS)}"'


@dataclass(frozen=True)
class Sandbox:
    root: Path

    def __post_init__(self):
        for name in _PRIVATE:
            (self.root / name).mkdir(parents=True)
        self.write("/var/lib/slipway/owner", OWNER + "\n")
        self.path("/etc/slipway").mkdir()

    def path(self, on_host):
        return self.root / on_host.lstrip("/")

    def write(self, on_host, content):
        path = self.path(on_host)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def stub(self, program, code):
        self.write(f"/opt/slipway/bin/{program}", f"#!/bin/bash\n{code}\n").chmod(0o755)

    def run_step(self, step, **variables):
        return self.run(f"source {script_of(step)}", step=step, **variables)

    def run(self, code, *, disks=None, own_processes=False, step="test", timeout=120, **variables):
        """`disks` has, by path, the size of a small disk to mount there. It starts with what the path holds.

        With `own_processes`, the script sees no process of this machine, and so can end none.
        """
        # The checkout may itself be under one of the private directories.
        setup = ["set -e", f"mkdir -p scripts && mount --bind {shlex.quote(str(SCRIPTS))} scripts"]
        for path, size in (disks or {}).items():
            here = shlex.quote(path.lstrip("/"))
            setup.append(f"mkdir -p disk {here} && mount -t tmpfs -o size={size} none disk")
            setup.append(f"cp -a {here}/. disk && mount --bind disk {here} && umount disk")
        setup.append("mkdir -p run/scripts && mount --bind scripts run/scripts")
        setup += [f"mount --no-canonicalize --rbind {name} /{name}" for name in _PRIVATE]
        given = {"scripts": "/run/scripts", "node": "cp1", "step": step, "owner": OWNER} | variables
        script = "\n".join([*setup, "set +e", assignments(given), code])
        pid_namespace = ["--pid", "--kill-child", "--mount-proc"] if own_processes else []
        command = ["unshare", "--map-root-user", "--mount", *pid_namespace, "bash", "-c", 'eval "$(cat)"']
        return subprocess.run(
            command,
            input=script,
            cwd=self.root,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )
