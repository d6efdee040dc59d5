"""A cgroup for each lab host, beneath the caller's own in every hierarchy."""

import contextlib
import os
from pathlib import Path

from ..process import LabError, wait_for

_ROOT = Path("/sys/fs/cgroup")
_V2_CONTROLLERS = {"cpu", "cpuset", "memory", "pids"}


def unified() -> bool:
    return (_ROOT / "cgroup.controllers").exists()


def _own() -> list[Path]:
    """Read whole, before any move changes it."""
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    if unified():
        return [_ROOT / path.lstrip("/") for number, _, path in entries if number == "0"]
    groups = [_ROOT / (name.removeprefix("name=") or "unified") / path.lstrip("/") for _, name, path in entries]
    return [group for group in groups if group.is_dir()]


def launcher() -> tuple[str, ...]:
    """What to start a host with, so that it has a cgroup of its own to divide.

    On v2 a cgroup that holds processes, as a login session's does, cannot pass controllers on.
    systemd can delegate one that can.
    """
    if unified() and Path("/run/systemd/system").exists():
        return ("systemd-run", "--quiet", "--scope", "--collect", "--property=Delegate=yes")
    return ()


def enter(name: str, record: Path) -> None:
    """Moves this process into new cgroups, and lists them in `record` for `remove`."""
    groups = [parent / name for parent in _own()]
    record.write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir(exist_ok=True)
        if not unified() and (group / "cpuset.cpus").exists():
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())
        (group / "cgroup.procs").write_text(str(os.getpid()))
        if unified():
            _pass_controllers_to(group)


def _pass_controllers_to(group: Path) -> None:
    offered = (group.parent / "cgroup.controllers").read_text().split()
    with contextlib.suppress(OSError):
        (group.parent / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))
    if missing := _V2_CONTROLLERS - set((group / "cgroup.controllers").read_text().split()):
        raise LabError(f"{group.parent} cannot pass on the cgroup controllers {', '.join(sorted(missing))}.")


def remove(record: Path) -> None:
    def gone() -> bool:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                with contextlib.suppress(OSError):
                    Path(folder).rmdir()
        return not any(group.exists() for group in groups)

    if record.exists():
        groups = [Path(line) for line in record.read_text().splitlines()]
        wait_for(f"the cgroups listed in {record} to empty", gone)
        record.unlink()
