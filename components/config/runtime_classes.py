"""The keys under `runtimeClasses`, and the handlers that Slipway brings itself."""

from typing import Any, NamedTuple

from . import values as v
from .section import Section

_BIN = "/opt/slipway/bin"


class RuntimeClass(Section):
    handler: v.DnsLabel
    """`crun`, `runsc` for gVisor, or the name of a runtime in your `containerd.config`."""


class Handler(NamedTuple):
    #: By the name of each binary, its key under `artifacts`.
    binaries: dict[str, str]
    #: Its entry among containerd's runtimes.
    settings: dict[str, Any]


HANDLERS = {
    "crun": Handler(
        {"crun": "crun"},
        {"runtime_type": "io.containerd.runc.v2", "options": {"BinaryName": f"{_BIN}/crun", "SystemdCgroup": True}},
    ),
    "runsc": Handler(
        {"runsc": "runsc", "containerd-shim-runsc-v1": "runscShim"}, {"runtime_type": "io.containerd.runsc.v1"}
    ),
}


def label_of(name: str) -> str:
    """Returns the label of the nodes that have a class which is not the whole cluster's."""
    return f"runtime.slipway/{name}"
