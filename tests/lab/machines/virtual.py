"""A lab host that is a virtual machine, for what a namespace cannot have: its own kernel, cgroup v2, swap and clock."""

import re
import shutil
from pathlib import Path

from ..process import LabError, run
from ..tools.debian import virtual_host_root
from ..tools.sources import ARCH
from . import hub
from .netns import Namespace

#: Emulation takes about a minute, and several on a busy machine.
BOOT_SECONDS = 400
_WITH_KVM = ("-accel", "kvm", "-cpu", "host")
#: A plain processor is the quickest to emulate.
_EMULATED = ("-accel", "tcg", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq")
#: These make emulation quicker. Without `tsc=reliable`, each reading of the time goes to an emulated device. Without
#: `norandmaps`, QEMU translates a program again each time that it starts.
_KERNEL_OPTIONS = "mitigations=off tsc=reliable norandmaps init_on_alloc=0"


def make_disks(folder: Path, address: str) -> None:
    """The root disk gets Debian, and then the host's own files from `folder/disk`."""
    if ARCH != "amd64":
        raise LabError("The lab's virtual machine is an amd64 one, and needs an amd64 machine.")
    network = f"[Match]\nName=eth0\n[Network]\nAddress={address}/24\nGateway={hub.ADDRESS}"
    files = {
        "etc/fstab": "/dev/vda / ext4 defaults 0 0\n/dev/vdb none swap defaults 0 0",
        "etc/systemd/network/lab.network": network,
    }
    for name, text in files.items():
        (folder / "disk" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "disk" / name).write_text(text + "\n")
    tree = folder / "tree"
    run("cp", "--archive", "--link", virtual_host_root(), tree)
    run("cp", "--archive", "--remove-destination", f"{folder / 'disk'}/.", tree)
    run("mkfs.ext4", "-q", "-d", tree, folder / "root.img", "16G")
    shutil.rmtree(tree)
    run("truncate", "--size", "256M", folder / "swap.img")
    run("mkswap", folder / "swap.img")


def _has_kvm() -> bool:
    """Some machines have /dev/kvm without the processor's support, and a stock kernel never boots there."""
    return Path("/dev/kvm").exists() and bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))


def boot(folder: Path, netns: Namespace, address: str) -> None:
    """The machine's card is bridged to the namespace's eth0. QEMU reboots the machine by itself."""
    netns.ip(
        "tuntap add tap0 mode tap",
        "link add cable up type bridge",
        "link set tap0 master cable up",
        "link set eth0 master cable up",
    )
    root = virtual_host_root()
    netns.spawn(
        "qemu-system-x86_64",
        *(_WITH_KVM if _has_kvm() else _EMULATED),
        *("-smp", "2", "-m", "4G"),
        *("-nodefaults", "-display", "none", "-serial", "stdio"),
        *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"),
        *("-append", f"root=/dev/vda rw console=ttyS0 net.ifnames=0 quiet {_KERNEL_OPTIONS}"),
        *("-drive", f"file={folder / 'root.img'},format=raw,if=virtio"),
        *("-drive", f"file={folder / 'swap.img'},format=raw,if=virtio"),
        *("-netdev", "tap,id=lab,ifname=tap0,script=no,downscript=no"),
        *("-device", f"virtio-net,netdev=lab,mac={hub.mac_of(address)}"),
        *("-device", "virtio-rng"),
        log=folder / "boot.log",
    )
