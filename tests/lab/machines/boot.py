"""Becomes a lab host: enters its cgroups, gives up what could harm this machine, and starts boot.sh in namespaces."""

import ctypes
import errno
import os
import sys
from pathlib import Path

from ..process import LabError
from . import cgroups

#: These act on the whole machine from inside any namespace.
_FORBIDDEN_CALLS = (
    *("swapon", "swapoff"),
    *("settimeofday", "clock_settime", "adjtimex", "clock_adjtime"),
    *("init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load"),
)
_ALLOW, _FAIL_WITH, _NO_NEW_PRIVILEGES = 0x7FFF0000, 0x00050000, 3


def _forbid_machine_wide_calls() -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    # Off, or sudo would not work on the host.
    results = [seccomp.seccomp_attr_set(rules, _NO_NEW_PRIVILEGES, 0)]
    for call in _FORBIDDEN_CALLS:
        number = seccomp.seccomp_syscall_resolve_name(call.encode())
        results.append(seccomp.seccomp_rule_add(rules, _FAIL_WITH | errno.EPERM, number, 0))
    if any(results) or seccomp.seccomp_load(rules):
        raise LabError("The seccomp filter that protects this machine's swap and clock could not be loaded.")


def main(cgroup: str, folder: str, base: str) -> None:
    cgroups.enter(cgroup, Path(folder, "cgroups"))
    _forbid_machine_wide_calls()
    namespaces = ("--mount", "--uts", "--ipc", "--pid", "--cgroup")
    # setsid forks process 1 and ends. A parent that stayed in the host's cgroup would keep cgroup v2 from dividing it.
    process_1 = ("setsid", "--fork", "bash", str(Path(__file__).with_name("boot.sh")), folder, base)
    os.execvp("unshare", ["unshare", *namespaces, *process_1])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except LabError as error:
        sys.exit(str(error))
