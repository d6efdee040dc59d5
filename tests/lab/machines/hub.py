"""The lab's switch, file mirror and image registry. It has no uplink: nothing a host sends can leave the lab."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..process import LabError, run, wait_for
from ..tools import addon_images
from ..tools.debian import parts_root
from ..tools.files import file_mirror
from ..tools.images import registry_storage
from .netns import Namespace, listens

NETWORK = "10.213.0.0/24"
ADDRESS = "10.213.0.1"
FILES_PORT, REGISTRY_PORT = 8080, 5000
_OUR_ADDRESS, _OUR_LINK = "10.213.0.2", "slipway0"


def mac_of(address: str) -> str:
    return "02:00:" + ":".join(f"{int(octet):02x}" for octet in address.split("."))


@dataclass(frozen=True)
class Hub:
    netns: Namespace
    folder: Path

    def start(self) -> None:
        if self.netns.pids() and self._joined():
            return
        files, images = file_mirror(), registry_storage()
        self.stop()
        if run("ip", "route", "show", "root", NETWORK):
            raise LabError(f"This machine already has a route in {NETWORK}, which the lab needs for itself.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.netns.create()
        run("ip", "link", "add", _OUR_LINK, "type", "veth", "peer", "name", "operator", "netns", self.netns.name)
        self.netns.ip(
            # A bridge with no address of its own takes that of a port, and changes it as hosts come and go.
            "link add switch address 02:00:0a:d5:00:01 up type bridge",
            f"address add {ADDRESS}/24 dev switch",
            "link add inner up type bridge",
            "link set operator master switch up",
        )
        run("ip", "address", "add", f"{_OUR_ADDRESS}/24", "dev", _OUR_LINK)
        run("ip", "link", "set", _OUR_LINK, "up")
        shutil.rmtree(self._images, ignore_errors=True)
        self.add_images(images)
        if addon_images.storage().exists():
            self.add_images(addon_images.storage())
        self._serve(files)

    def add_images(self, storage: Path) -> None:
        """The registry serves these too. One of the same name and tag gives way."""
        self._images.mkdir(exist_ok=True)
        run("cp", "--recursive", "--symbolic-link", "--remove-destination", storage / "docker", self._images)

    def plug(self, host: Namespace, port: str, address: str) -> None:
        self.plug_bare(host, port)
        host.ip(
            f"link set eth0 address {mac_of(address)} up",
            f"address add {address}/24 dev eth0",
            f"route add default via {ADDRESS}",
        )

    def plug_bare(self, host: Namespace, port: str) -> None:
        """Gives the namespace an eth0 with no address."""
        self.netns.ip(
            f"link add {port} type veth peer name eth0 netns {host.name}", f"link set {port} master switch up"
        )

    def plug_inner(self, host: Namespace, name: str, ipv4: str, ipv6: str) -> None:
        mac = f"02:00:0a:d6:00:{int(ipv4.rpartition('.')[2]):02x}"
        self.netns.ip(
            f"link add {name}-inner type veth peer name eth1 address {mac} netns {host.name}",
            f"link set {name}-inner master inner up",
        )
        # Nothing answers there, but Services need some route to be reached by.
        route = "route add default via fd00:214::1 dev eth1"
        host.ip(f"address add {ipv4}/24 dev eth1", f"address add {ipv6}/64 dev eth1 nodad", "link set eth1 up", route)

    def unplug(self, port: str) -> None:
        # The kernel removes a dead namespace's links only later; the link may also be gone already.
        subprocess.run(["ip", "-n", self.netns.name, "link", "delete", port], capture_output=True)

    def serve_files(self, folder: Path, port: int) -> str:
        """Returns its URL."""
        log = self.folder / "hub.log"
        self.netns.spawn(parts_root() / "bin/busybox", "httpd", "-f", "-p", f"{ADDRESS}:{port}", "-h", folder, log=log)
        wait_for(f"the file mirror (see {log})", lambda: listens(ADDRESS, port))
        return f"http://{ADDRESS}:{port}"

    def stop(self) -> None:
        self.unplug("operator")
        self.netns.remove()

    @property
    def _images(self) -> Path:
        return self.folder / "images"

    def _joined(self) -> bool:
        return f"dev {_OUR_LINK} " in run("ip", "route", "show", NETWORK)

    def _serve(self, files: Path) -> None:
        storage = {"filesystem": {"rootdirectory": str(self._images)}, "maintenance": {"readonly": {"enabled": True}}}
        settings = {
            "version": "0.1",
            "log": {"level": "error"},
            "storage": storage,
            "http": {"addr": f"{ADDRESS}:{REGISTRY_PORT}"},
        }
        config, log, parts = self.folder / "registry.yaml", self.folder / "hub.log", parts_root()
        config.write_text(json.dumps(settings))
        self.netns.spawn(parts / "usr/bin/docker-registry", "serve", config, log=log)
        self.serve_files(files, FILES_PORT)
        wait_for(f"the registry (see {log})", lambda: listens(ADDRESS, REGISTRY_PORT))
