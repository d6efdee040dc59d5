"""A whole lab: a hub, its hosts, and the folder that holds their disks and Pulumi's state."""

import contextlib
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..folders import CACHE
from ..process import LabError, run
from ..tools import recipes
from ..tools.debian import host_root, install_packages
from ..tools.files import file_mirror
from ..tools.images import registry_storage
from ..tools.sources import UnavailableError
from .host import Host, address_of
from .hub import Hub
from .netns import Namespace


def require_root_on_linux() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise LabError(
            "The lab needs root on Linux: its hosts are namespaces of this machine.\n"
            "Without that, `./dev test --quick` runs every test that needs no lab, and docs/quick-start.md "
            "builds a cluster on real hosts."
        )


def build_lab(*, addons: bool = True) -> None:
    """Everything that needs a package registry, so that starting a lab needs none."""
    require_root_on_linux()
    install_packages("iproute2", "libseccomp2", "openssh-client", "procps", "util-linux")
    host_root()
    file_mirror()
    if addons:
        with contextlib.suppress(UnavailableError):
            recipes.metrics_server().folder()
    registry_storage()


@dataclass(frozen=True)
class Lab:
    #: `dev` for ./dev up. The tests have their own, inside a network namespace, and leave that one alone.
    name: str

    @property
    def folder(self) -> Path:
        return CACHE / "labs" / self.name

    @property
    def private_key(self) -> Path:
        return self.folder / "id_ed25519"

    @property
    def hub(self) -> Hub:
        return Hub(Namespace(f"slipway-{self.name}-hub"), self.folder)

    def host(self, name: str) -> Host:
        netns = Namespace(f"slipway-{self.name}-{name}")
        return Host(self.name, name, address_of(name), self.folder / "hosts" / name, netns, self.hub, self.private_key)

    def build(self, name: str, **options: bool) -> None:
        self._make_key()
        self.host(name).build(**options)

    def start(self, *names: str) -> None:
        hosts = [self.host(name) for name in names]
        if not self.hub.netns.pids():
            # Hosts that outlived their hub are plugged into nothing.
            for host in self._hosts():
                host.stop()
        self.hub.start()
        self._make_key()
        with ThreadPoolExecutor() as pool:
            list(pool.map(Host.start, hosts))

    def wipe(self, *names: str) -> None:
        """Gives blank machines at the same addresses."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(Host.remove, map(self.host, names)))
        self.start(*names)

    def remove(self) -> None:
        for host in self._hosts():
            host.remove()
        self.hub.stop()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _make_key(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.private_key.exists():
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.private_key)

    def _hosts(self) -> list[Host]:
        return [self.host(folder.name) for folder in sorted(self.folder.glob("hosts/*"))]
