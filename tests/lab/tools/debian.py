"""Debian packages: on this machine, and as root file systems for the lab."""

import os
import shutil
import subprocess
from pathlib import Path

from ..process import LabError, progress, run
from .cache import cached

HOST_PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,nftables,curl,kmod,procps"
#: What operators' hosts may have besides. The lab keeps their services off until a test starts them.
USED_HOST_PACKAGES = "containerd,firewalld,fish,network-manager,tcsh"
VIRTUAL_HOST_PACKAGES = "linux-image-amd64,udev,apparmor"
NETWORK_TOOL_PACKAGES = "bash,bind9-dnsutils,busybox-static,curl,iproute2,libc-bin,netcat-openbsd"
PART_PACKAGES = "busybox-static,docker-registry,haproxy,iproute2,ipset,iptables,netbase,nftables"


def install_packages(*packages: str) -> None:
    """Installs those that are missing. Without dpkg there is no telling, so the program's own error has to do."""
    if not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    known = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    missing = [package for package in packages if f"{package} installed" not in known]
    if not missing:
        return
    if os.geteuid() != 0:
        raise LabError(f"Packages are missing. Run: sudo apt-get install {' '.join(missing)}")
    if "openssh-server" in missing and Path("/run/systemd/system").exists():
        # Only the program is wanted: installing it must not open this machine's port 22.
        run("systemctl", "mask", "ssh.service", "ssh.socket")
    with progress(f"Installing {', '.join(missing)}"):
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        # One broken third-party source fails the update, and need not stop the install.
        subprocess.run(["apt-get", "update", "-qq"], capture_output=True)
        run("apt-get", "install", "-qqy", "--no-install-recommends", *missing, env=env)


def _bootstrap(name: str, *options: str) -> Path:
    def make(folder: Path) -> None:
        install_packages("mmdebstrap", "debian-archive-keyring")
        with progress(f"Making the lab's Debian 12 {name}"):
            # A mount namespace, so that an interrupted run leaves no mount for the next one to delete through.
            run("unshare", "--mount", "mmdebstrap", "--mode=root", *options, "bookworm", folder)

    return cached(f"debian-{name}", options, make)


def host_root() -> Path:
    """What every lab host boots from. It has no Python."""
    return _bootstrap("host", "--variant=minbase", f"--include={HOST_PACKAGES}")


def used_host_root() -> Path:
    """For hosts that are not clean."""
    return _bootstrap("used-host", "--variant=minbase", f"--include={HOST_PACKAGES},{USED_HOST_PACKAGES}")


def virtual_host_root() -> Path:
    """With Debian's own kernel, and with the programs that run a machine from it."""
    install_packages("qemu-system-x86", "e2fsprogs")
    packages = f"--include={HOST_PACKAGES},{VIRTUAL_HOST_PACKAGES}"
    network = '--customize-hook=chroot "$1" systemctl enable systemd-networkd'
    return _bootstrap("virtual-host", "--variant=minbase", packages, network)


def network_tools_root() -> Path:
    """Unpacked packages, for the images of the conformance suite."""
    return _bootstrap("network-tools", "--variant=extract", f"--include={NETWORK_TOOL_PACKAGES}")


def crun_root() -> Path:
    """Unpacked packages, for the scenario of `runtimeClasses`."""
    return _bootstrap("crun", "--variant=extract", "--include=crun")


def parts_root() -> Path:
    """Unpacked packages, from which the hub and the images take programs."""
    return _bootstrap("parts", "--variant=extract", f"--include={PART_PACKAGES}")
