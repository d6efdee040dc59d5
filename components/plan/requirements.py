"""What a host that is to join must have, judged from its facts. Each yields a cause and a remedy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from .. import catalog
from ..config import ClusterConfig
from ..config.addresses import is_node_ip
from ..config.downloads import downloads
from .history import Report

_NODE_PORTS = {10248: "the kubelet", 10250: "the kubelet", 10256: "kube-proxy"}
_CONTROL_PLANE_PORTS = {
    **dict.fromkeys((2379, 2380, 2381), "etcd"),
    6443: "the API server",
    10257: "the controller manager",
    10259: "the scheduler",
}
# kubeadm's own limits for a control plane.
_MIN_CPUS, _MIN_MEMORY_MB = 2, 1700
# Two versions of the programs; the images of the control plane and of a pod network.
_MIN_FREE_MB = {"/opt": 1024, "/var/lib/containerd": 2048}
#: As ID or ID_LIKE of os-release.
_KNOWN_SYSTEMS = {"debian", "ubuntu", "rhel", "fedora", "centos", "suse", "opensuse", "flatcar"}


def addresses_of(found: Report) -> list[str]:
    return [str(ip_address(text)) for text in found["own_addresses"].split()]


def warnings(found: Report) -> Iterator[str]:
    if _KNOWN_SYSTEMS.isdisjoint(system := found["system"].split()):
        yield f"runs {system[0] if system else 'a nameless system'}, which Slipway does not know. It is used anyway."


@dataclass(frozen=True)
class Newcomer:
    config: ClusterConfig
    name: str
    found: Report

    def unmet(self) -> Iterator[str]:
        yield from self._system()
        yield from self._size()
        yield from self._network()

    def leftovers(self) -> Iterator[str]:
        """Only for a host that Slipway has not touched yet."""
        config, found, services = self.config, self.found, self.found["services"].split()
        if traces := found["traces_of_a_cluster"].split():
            yield f"has {traces[0]}, of a cluster that Slipway did not make. Reset the host, or use another."
            return
        if "kubelet" in services:
            yield "already has kubelet, and Slipway brings its own. Uninstall it, or use another host."
        if "containers" in services:
            yield "runs containers, and Slipway's containerd would take the place of theirs. Stop them."
        elif "docker" in services:
            yield from self._unless("Docker", "runs Docker, whose firewall rules can cut pods off. Disable it")
        needed = _NODE_PORTS | (_CONTROL_PLANE_PORTS if config.nodes[self.name].is_control_plane else {})
        needed |= {7443: "the API load balancer"} if config.api_endpoint.mode == "local" else {}
        for port in sorted(needed.keys() & map(int, found["listening_ports"].split())):
            yield from self._unless(
                f"Port-{port}", f"has a program on port {port}, which {needed[port]} needs. Stop it"
            )
        for (folder, least), free in zip(_MIN_FREE_MB.items(), found["free_mb"].split(), strict=True):
            if int(free) < least:
                yield from self._unless("Disk", f"has {free} MB free for {folder}, and needs {least}. Make room")
        for key, subnets in (("pod", config.network.pod_subnets), ("service", config.network.service_subnets)):
            if inside := [ip for ip in addresses_of(found) for each in subnets.values() if ip_address(ip) in each]:
                yield from self._unless(
                    "Subnets", f"has {inside[0]}, which is in network.{key}Subnet. Move that subnet"
                )

    def _unless(self, check: str, text: str) -> Iterator[str]:
        if not self.config.preflight.skips(check):
            yield f"{text}, or add {check} to preflight.skip."

    def _system(self) -> Iterator[str]:
        config, found = self.config, self.found
        if (architecture := found["architecture"]) not in catalog.ARCHITECTURES:
            yield f"is an {architecture} machine. Use {' or '.join(catalog.ARCHITECTURES)}."
        elif lacking := [each for each in downloads(config) if architecture not in each.sha256]:
            keys = ", ".join(".".join(map(str, each.key)) for each in lacking)
            yield f"is an {architecture} machine. Add checksums for that under {keys}."
        if missing := found["missing_commands"].split():
            yield f"lacks {', '.join(missing)}. Install what is missing."
        if missing := found["missing_features"].split():
            yield f"lacks {', '.join(missing)}. Use a system that runs systemd, and a kernel that has the rest."
        kernel = tuple(map(int, re.findall(r"\d+", found["kernel"])[:2]))
        if config.runs_kube_proxy and config.kube_proxy.mode == "nftables" and kernel < (5, 13):
            yield from self._unless("Kernel", f"has Linux {found['kernel']}, and nftables needs 5.13. Use iptables")
        if found["cgroup"] == "1" and config.needs_cgroup_v2(self.name):
            yield (
                "uses cgroup v1, which Kubernetes refuses from 1.35. Boot it with cgroup v2, or set "
                "kubelet.config.failCgroupV1 to false and add SystemVerification to preflight.skip."
            )

    def _size(self) -> Iterator[str]:
        if not self.config.nodes[self.name].is_control_plane:
            return
        if (cpus := int(self.found["cpus"])) < _MIN_CPUS:
            yield from self._unless("NumCPU", f"has {cpus} CPU, and a control plane needs {_MIN_CPUS}. Add one")
        if (memory := int(self.found["memory_kb"]) // 1024) < _MIN_MEMORY_MB:
            text = f"has {memory} MB of memory, and a control plane needs {_MIN_MEMORY_MB}. Add some"
            yield from self._unless("Mem", text)

    def _network(self) -> Iterator[str]:
        config, addresses = self.config, addresses_of(self.found)
        for ip in (ip for ip in config.nodes[self.name].cluster_ips if ip not in addresses):
            usable = [each for each in addresses if (":" in each) == (":" in ip) and is_node_ip(each)]
            yield f"does not have the address {ip}. Set its `ip` to one that it has: {', '.join(usable) or 'none'}."
        is_given = config.network.upstream_dns or config.kubelet_setting(self.name, "resolvConf") is not None
        if not self.found["nameservers"] and not is_given and self.name in config.dns_nodes:
            text = "has no DNS server that a pod can ask, so CoreDNS would loop or stop. Set network.upstreamDns"
            yield from self._unless("DNS", text)
