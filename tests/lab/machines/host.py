"""One lab host: Debian with systemd and sshd, and nothing that Slipway needs but would not find on a server."""

import re
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from ..folders import CHECKOUT
from ..process import LabError, detach, run, wait_for
from ..tools.debian import host_root, used_host_root
from . import cgroups, hub, virtual
from .netns import Namespace, listens


def address_of(name: str) -> str:
    match = re.fullmatch(r"(cp|e|w)([1-9]\d*)", name)
    first, last = {"cp": (10, 80), "e": (80, 99), "w": (100, 254)}[match[1] if match else "w"]
    if not match or first + int(match[2]) > last:
        raise LabError(f"{name} is not the name of a lab host. Use cp1 to cp70, e1 to e19, or w1 to w154.")
    return f"10.213.0.{first + int(match[2])}"


def inner_addresses_of(name: str) -> list[str]:
    """On the second network, which only hosts that have a second NIC reach."""
    number = address_of(name).rpartition(".")[2]
    return [f"10.214.0.{number}", f"fd00:214::{number}"]


@dataclass(frozen=True)
class Host:
    lab: str
    name: str
    address: str
    folder: Path
    netns: Namespace
    hub: hub.Hub
    #: Logs in as root, and as `ops`, who has sudo.
    private_key: Path

    def build(self, *, used: bool = False, second_nic: bool = False, is_virtual: bool = False) -> None:
        """Before its first start, for a host that is not the usual one."""
        self._make_disk(used)
        if second_nic:
            (self.folder / "second-nic").touch()
        if is_virtual:
            virtual.make_disks(self.folder, self.address)

    @property
    def is_virtual(self) -> bool:
        return (self.folder / "root.img").exists()

    def start(self) -> None:
        if not self.netns.pids():
            self.stop()
            if not (self.folder / "root").exists():
                self._make_disk()
            power = (sys.executable, "-m", "tests.lab.machines.power", self.lab, self.name)
            detach(*power, log=self.folder / "boot.log", cwd=CHECKOUT)
        booted = f"{self.name} to boot (see {self.folder / 'boot.log'})"
        wait_for(booted, lambda: listens(self.address, 22), virtual.BOOT_SECONDS if self.is_virtual else 60)

    def boot(self) -> None:
        """For power.py."""
        self.netns.create()
        if self.is_virtual:
            self.hub.plug_bare(self.netns, self.name)
            virtual.boot(self.folder, self.netns, self.address)
            return
        self.hub.plug(self.netns, self.name, self.address)
        if (self.folder / "second-nic").exists():
            self.hub.plug_inner(self.netns, self.name, *inner_addresses_of(self.name))
        base = used_host_root() if (self.folder / "used").exists() else host_root()
        boot = (sys.executable, "-m", "tests.lab.machines.boot", self.netns.name, self.folder, base)
        self.netns.spawn(*cgroups.launcher(), *boot, log=self.folder / "boot.log", cwd=CHECKOUT)

    def stop(self) -> None:
        """Cuts the power."""
        for port in (self.name, f"{self.name}-inner"):
            self.hub.unplug(port)
        self.netns.remove()
        cgroups.remove(self.folder / "cgroups")

    def remove(self) -> None:
        self.stop()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def ssh_command(self, *command: str) -> list[str]:
        options = ("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=error", "BatchMode=yes")
        login = ["-F", "/dev/null", "-i", str(self.private_key), "-oConnectTimeout=10", f"root@{self.address}"]
        return ["ssh", *(f"-o{option}" for option in options), *login, *command]

    def run(self, script: str) -> str:
        return run(*self.ssh_command("bash", "-euo", "pipefail"), stdin=f"{{\n{script}\n}} </dev/null")

    def connections(self) -> int:
        """How many its sshd has accepted, whether or not a login followed."""
        return (self.folder / "var/log/sshd.log").read_text().count("Connection from")

    def _make_disk(self, used: bool = False) -> None:
        base, disk = used_host_root() if used else host_root(), self.folder / "disk"
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "work").mkdir(parents=True)
        run("cp", "-a", base / "var", self.folder / "var")
        files = {
            "etc/hostname": self.name,
            "etc/hosts": f"127.0.0.1 localhost\n{self.address} {self.name}",
            "etc/machine-id": uuid.uuid4().hex,
            "etc/resolv.conf": f"nameserver {hub.ADDRESS}",
            "etc/default/ssh": 'SSHD_OPTS="-E /var/log/sshd.log"',
            "etc/ssh/authorized_keys": self.private_key.with_suffix(".pub").read_text(),
            "etc/ssh/sshd_config.d/lab.conf": "AuthorizedKeysFile /etc/ssh/authorized_keys\nLogLevel VERBOSE",
            "etc/sudoers.d/ops": "ops ALL=(ALL) NOPASSWD: ALL",
            "etc/sysusers.d/ops.conf": "u ops 1000 - /tmp /bin/sh",
            "etc/systemd/journald.conf.d/lab.conf": "[Journal]\nReadKMsg=no",
        }
        for name, text in files.items():
            (disk / name).parent.mkdir(parents=True, exist_ok=True)
            (disk / name).write_text(text + "\n")
        for kind in ("ed25519", "ecdsa"):
            run("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", disk / f"etc/ssh/ssh_host_{kind}_key")
        if used:
            (self.folder / "used").touch()
            (disk / "etc/systemd/system").mkdir()
            for service in ("firewalld", "NetworkManager", "NetworkManager-wait-online"):
                (disk / f"etc/systemd/system/{service}.service").symlink_to("/dev/null")
        (self.folder / "root").mkdir()
