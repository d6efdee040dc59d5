"""The variables that hosts may differ in: those of the kubelet, of containerd and of the host itself."""

import shlex
from collections.abc import Callable
from typing import Any

from .draft import Draft
from .forms import UnusableError, flag, items, mapping, number, text, texts
from .nodes import node_name

_KUBELET: list[tuple[str, tuple[str, ...], Callable[[Any], Any]]] = [
    ("kubelet_max_pods", ("maxPods",), number),
    ("kubelet_pod_pids_limit", ("podPidsLimit",), number),
    ("kubelet_fail_swap_on", ("failSwapOn",), flag),
    ("kubelet_logfiles_max_nr", ("containerLogMaxFiles",), number),
    ("kubelet_logfiles_max_size", ("containerLogMaxSize",), text),
    ("kubelet_image_gc_high_threshold", ("imageGCHighThresholdPercent",), number),
    ("kubelet_image_gc_low_threshold", ("imageGCLowThresholdPercent",), number),
    ("kubelet_seccomp_default", ("seccompDefault",), flag),
    ("kubelet_cpu_manager_policy", ("cpuManagerPolicy",), text),
    ("kubelet_cpu_manager_policy_options", ("cpuManagerPolicyOptions",), texts),
    ("kubelet_topology_manager_policy", ("topologyManagerPolicy",), text),
    ("kubelet_topology_manager_scope", ("topologyManagerScope",), text),
    ("eviction_hard", ("evictionHard",), texts),
    *(
        (f"{scope}_{resource.replace('-', '_')}_reserved", (f"{scope}Reserved", resource), text)
        for scope in ("kube", "system")
        for resource in ("cpu", "memory", "ephemeral-storage", "pid")
    ),
    ("kubelet_config_extra_args", (), mapping),
]
_RUNTIMES = ("containerd", "config", "plugins", "io.containerd.cri.v1.runtime", "containerd", "runtimes")


def map_node_settings(draft: Draft) -> None:
    for name, path, convert in _KUBELET:
        _copy(draft, name, ("kubelet", "config", *path), convert)
    _add_what_the_kubelet_needs(draft)
    _copy(draft, "kubelet_custom_flags", ("kubelet", "extraArgs"), _kubelet_flags)
    _copy(draft, "containerd_additional_runtimes", _RUNTIMES, _runtimes)
    if any(_RUNTIMES[-1] in path for path in draft.origins):
        draft.decide("containerd_additional_runtimes: bring each runtime's program, with hosts.packages or a hook.")
    _copy(draft, "additional_sysctl", ("hosts", "sysctls"), _sysctls)
    _copy(draft, "containerd_storage_dir", ("hosts", "dataDirs", "containerd"), _unless("/var/lib/containerd"))
    draft.copy("etcd_data_dir", "hosts.dataDirs.etcd", _unless("/var/lib/etcd"))


def _copy(draft: Draft, name: str, key: tuple[str, ...], convert: Callable[[Any], Any]) -> None:
    _put(draft, key, {host: draft.of_host(host, name, convert) for host in draft.hosts}, name)


def _put(draft: Draft, key: tuple[str, ...], by_host: dict[str, Any], origin: str) -> None:
    """A value that all hosts share is the cluster's. Any other goes under its node."""
    first = by_host[draft.hosts[0]]
    is_common = all(value == first for value in by_host.values())
    places = {key: first} if is_common else {("nodes", node_name(host), *key): own for host, own in by_host.items()}
    for place, value in places.items():
        if isinstance(value, dict):
            draft.put_entries(place, value, origin)
        elif value is not None:
            draft.put(place, value, origin)


def _add_what_the_kubelet_needs(draft: Draft) -> None:
    """Kubespray has defaults that these settings depend on."""
    reserves, swap = dict.fromkeys(draft.hosts), dict.fromkeys(draft.hosts)
    for host in draft.hosts:
        own = draft.values["nodes"][node_name(host)].get("kubelet", {}).get("config", {})
        config = draft.values.get("kubelet", {}).get("config", {}) | own
        # With no CPU reserved, such a kubelet does not start.
        if config.get("cpuManagerPolicy") == "static" and not _reserves_cpu(config):
            reserves[host] = "600m"
        if config.get("failSwapOn") is False and "memorySwap" not in config:
            swap[host] = draft.of_host(host, "kubelet_swap_behavior", text) or "LimitedSwap"
    _put(draft, ("kubelet", "config", "systemReserved", "cpu"), reserves, "Kubespray's default")
    _put(draft, ("kubelet", "config", "memorySwap", "swapBehavior"), swap, "kubelet_swap_behavior")


def _reserves_cpu(config: dict[str, Any]) -> bool:
    reserves = [config.get(key) for key in ("kubeReserved", "systemReserved")]
    return "reservedSystemCPUs" in config or any(isinstance(each, dict) and "cpu" in each for each in reserves)


def _kubelet_flags(given: Any) -> dict[str, str]:
    """Kubespray joins the items with spaces, so one item may hold several flags."""
    flags: dict[str, str] = {}
    name = ""
    for word in shlex.split(" ".join(items(given)) if isinstance(given, list) else text(given)):
        if word.startswith("--"):
            name, has_value, value = word.removeprefix("--").partition("=")
            flags[name] = value if has_value else "true"
            name = "" if has_value else name
        elif name:
            flags[name], name = word, ""
        else:
            raise UnusableError("has a word that is no flag")
    return flags


def _runtimes(given: list[dict[str, Any]]) -> dict[str, Any]:
    def typed(value: str) -> str | bool:
        return flag(value) if value in ("true", "false") else value

    return {
        text(runtime["name"]): {
            "runtime_type": text(runtime["type"]),
            "options": {key: typed(value) for key, value in texts(runtime.get("options") or {}).items()},
        }
        for runtime in given
    }


def _sysctls(given: list[dict[str, Any]]) -> dict[str, str]:
    return {text(each["name"]): text(each["value"]) for each in given}


def _unless(usual: str) -> Callable[[Any], str | None]:
    return lambda given: None if text(given).rstrip("/") == usual else text(given).rstrip("/")
