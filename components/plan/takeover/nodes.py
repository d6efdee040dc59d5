"""The kubelets and containerd as settings. What all nodes share is the cluster's, and the rest is each node's own."""

import tomllib
from collections.abc import Mapping
from typing import Any

from ... import catalog
from ...config.containerd import CRI_IMAGES, CRI_RUNTIME
from ...config.problems import KeyPath
from .description import Description, leaves
from .survey import MANIFESTS, PKI, Survey, in_pki

_SOCKETS = ("unix:///run/containerd/containerd.sock", "unix:///var/run/containerd/containerd.sock")
#: What kubeadm writes by itself.
_KUBEADMS = leaves(
    {
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": f"{PKI}/ca.crt"},
        },
        "authorization": {"mode": "Webhook"},
        "healthzBindAddress": "127.0.0.1",
        "healthzPort": 10248,
        "rotateCertificates": True,
        "staticPodPath": MANIFESTS,
    }
)
_SLIPWAYS_FIELDS = ("apiVersion", "kind", "cgroupDriver", "containerRuntimeEndpoint", "clusterDomain")
_SLIPWAYS_FLAGS = (
    *("bootstrap-kubeconfig", "config", "kubeconfig", "node-ip", "hostname-override", "cloud-provider"),
    *("container-runtime-endpoint", "pod-infra-container-image", "cgroup-driver", "root-dir"),
)
#: With protectKernelDefaults, a kubelet starts only on a host that has these.
_KERNEL_DEFAULTS = {
    "kernel.keys.root_maxbytes": 25000000,
    "kernel.keys.root_maxkeys": 1000000,
    "kernel.panic": 10,
    "kernel.panic_on_oops": 1,
    "vm.overcommit_memory": 1,
    "vm.panic_on_oom": 0,
}
_RUNC = ("plugins", CRI_RUNTIME, "containerd", "runtimes", "runc")
_SLIPWAYS_KEYS = (
    *(("version",), ("root",), ("state",), ("grpc", "address"), ("plugins", CRI_IMAGES, "pinned_images")),
    *(("plugins", CRI_IMAGES, "registry", "config_path"), (*_RUNC, "options", "SystemdCgroup")),
    (*_RUNC, "options", "BinaryName"),
)
_BASE_SPEC = "/etc/containerd/cri-base.json"
Leaves = dict[KeyPath, Any]


def describe(found: Description) -> None:
    nodes = found.where(lambda survey: survey.has_node_object)
    kubelets = {name: _kubelet_config(survey) for name, survey in nodes.items()}
    signs = all(each.get(("serverTLSBootstrap",)) for each in kubelets.values()) and not _has_cloud(found.first)
    found.put("security.kubeletCertificates", signs)
    for each in kubelets.values():
        if signs:
            del each["serverTLSBootstrap",]
        if each.get(("clusterDNS",)) == [found.settings.get(("network", "dnsAddress"))]:
            del each["clusterDNS",]
    _share(found, ("kubelet", "config"), kubelets)
    _share(found, ("kubelet", "extraArgs"), {name: _kubelet_flags(survey) for name, survey in nodes.items()})
    containerds = {name: _containerd_config(survey) for name, survey in nodes.items()}
    _share(found, ("containerd", "config"), containerds)
    found.put("cloudProvider", "external" if _has_cloud(found.first) else None)
    # A node that joins later needs these too.
    if any(each.get(("protectKernelDefaults",)) for each in kubelets.values()):
        found.put("hosts.sysctls", dict(_KERNEL_DEFAULTS))
    if any(_BASE_SPEC in each.values() for each in containerds.values()):
        specs = {name: {_BASE_SPEC: survey.text("containerd.spec")} for name, survey in nodes.items()}
        found.put(("hosts", "files", _BASE_SPEC, "content"), found.alike("containerd", specs)[_BASE_SPEC])
    _containerd_version(found)
    _mirrors(found)
    _refusals(found, containerds)


def _has_cloud(survey: Survey) -> bool:
    return survey.kubelet_flags.get("cloud-provider") == ["external"]


def _share(found: Description, key: KeyPath, by_node: Mapping[str, Leaves]) -> None:
    for name, own in by_node.items():
        for path, value in own.items():
            is_common = all(other.get(path) == value for other in by_node.values())
            # With one node, its address would look like the cluster's.
            is_common = is_common and not (path == ("address",) and value not in ("::", "0.0.0.0"))
            found.settings[(*key, *path) if is_common else ("nodes", name, *key, *path)] = value


def is_unset(path: KeyPath, value: Any) -> bool:
    """kubeadm writes out many fields that have no value."""
    return value in (None, "", "0s", []) or (path[0] == "logging" and value in (0, "0"))


def _kubelet_config(survey: Survey) -> Leaves:
    given = leaves({"rotateCertificates": False} | survey.document("kubelet.config"))
    given = {path: in_pki(value) if isinstance(value, str) else value for path, value in given.items()}
    return {
        path: value
        for path, value in given.items()
        if path[0] not in _SLIPWAYS_FIELDS and not is_unset(path, value) and value != _KUBEADMS.get(path)
    }


def _kubelet_flags(survey: Survey) -> Leaves:
    own = {flag: values for flag, values in survey.kubelet_flags.items() if flag not in _SLIPWAYS_FLAGS}
    return {(flag,): values[0] if len(values) == 1 else values for flag, values in own.items()}


def _running_containerd(survey: Survey) -> Leaves:
    """containerd's dump translates a file of an earlier version."""
    given = tomllib.loads(survey.text("containerd.config"))
    return leaves(given if given.get("version") == 3 else tomllib.loads(survey.text("containerd.dump")))


def _containerd_config(survey: Survey) -> Leaves:
    defaults = leaves(tomllib.loads(survey.text("containerd.default")))
    return {
        path: value
        for path, value in _running_containerd(survey).items()
        if not any(path[: len(key)] == key for key in _SLIPWAYS_KEYS)
        and (path not in defaults or value != defaults[path])
        and value not in ("", [], ["/etc/containerd/conf.d/*.toml"])
    }


def containerd_version(found: Description) -> str:
    """Returns the newest that runs."""
    return max((each.version_of("containerd") or "0" for each in found.surveys.values()), key=catalog.numbers)


def _containerd_version(found: Description) -> None:
    running = containerd_version(found)
    known = sorted(catalog.versions("containerd"), key=catalog.numbers)
    of_its_minor = [each for each in known if catalog.minor_of(each) == catalog.minor_of(running)]
    if of_its_minor:
        found.put("artifacts.containerd.version", running if running in known else of_its_minor[-1])
    if running not in known:
        found.differs.append(f"containerd {running} is not in the catalog, and gives way to one that is.")
    found.differs.append("runc, crictl and the reference CNI plugins become those of the catalog.")


def _mirrors(found: Description) -> None:
    for key, text in sorted(found.first.items.items()):
        registry = key.removeprefix("mirror.")
        hosts = tomllib.loads(text).get("host", {}) if registry != key else {}
        mirrors = [url for url in hosts if url not in (f"https://{registry}", "https://registry-1.docker.io")]
        if not mirrors:
            continue
        found.put(("mirror", "registries", registry, "url"), mirrors[0])
        more = sorted(name for name in ("ca", "client", "header", "skip_verify") if hosts[mirrors[0]].get(name))
        if mirrors[1:] or (more and mirrors[0].startswith("https:")) or "header" in more:
            lost = ", ".join([*mirrors[1:], *more])
            found.differs.append(f"The mirror of {registry} loses {lost}. Set mirror.ca, or its username, before `up`.")


def _has_other_runtime(survey: Survey) -> bool:
    config = survey.document("kubelet.config")
    socket = survey.kubelet_flags.get("container-runtime-endpoint", [config.get("containerRuntimeEndpoint")])[-1]
    is_too_old = catalog.numbers(survey.version_of("containerd") or "0") < (2,)
    has_systemd = _running_containerd(survey).get((*_RUNC, "options", "SystemdCgroup"))
    return (socket or _SOCKETS[0]) not in _SOCKETS or is_too_old or not has_systemd


def _has_other_directory(survey: Survey) -> bool:
    running = _running_containerd(survey)
    used = [running.get(("root",)), running.get(("state",)), *survey.kubelet_flags.get("root-dir", [])]
    usual = (None, "/var/lib/containerd", "/run/containerd", "/var/lib/kubelet")
    return any(each not in usual for each in used) or len(survey.lines("containerd.arguments")) > 1


def _has_own_unit(survey: Survey) -> bool:
    usual = ("Slice=system.slice", "IPAddressDeny=")
    lines = [*survey.lines("kubelet.unit"), *survey.lines("containerd.unit")]
    return any(line not in usual and not line.endswith("/10-kubeadm.conf") for line in lines)


def _refusals(found: Description, containerds: Mapping[str, Leaves]) -> None:
    found.refuse_hosts(
        lambda survey: survey.has_node_object and _has_other_runtime(survey),
        "its runtime is not containerd 2 with systemd's cgroups, so pods would not survive. Change it first.",
    )
    found.refuse_hosts(
        lambda survey: (
            "docker" in survey.items or (not survey.has_node_object and "containerd.version" in survey.items)
        ),
        "runs Docker, or a containerd that is not the cluster's. Slipway's would take its place. Disable it.",
    )
    found.refuse_hosts(
        lambda survey: survey.has_node_object and _has_other_directory(survey),
        "containerd or the kubelet has a directory or a config file of its own, and moving that would restart pods. "
        "Take the node out, and add it again afterwards.",
    )
    found.refuse_hosts(
        _has_own_unit,
        "the unit of containerd or the kubelet has a Slice, IPAddressDeny or a drop-in with ExecStart, which would be "
        "lost. Remove that with the old tool first.",
    )
    for name, own in containerds.items():
        if "hidden" in own.values():
            remedy = "Move it to /var/lib/kubelet/config.json, and after the takeover to `registries`."
            found.refuse(("nodes", name), f"has a registry's password in containerd's config. {remedy}")
