"""What a host that is to join must have, according to its facts. Each check yields a cause and a remedy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from .. import catalog
from ..config import ClusterConfig
from ..config.addresses import is_node_ip
from ..config.downloads import Download, downloads
from ..state import ClusterState
from ..state.objects import ObjectState
from ..state.reports import HostFacts

_NODE_PORTS = {10250: "the kubelet", 10256: "kube-proxy"}
_ETCD_PORTS = {2379: "etcd", 2380: "etcd", 2381: "etcd"}
_API_SERVER_PORTS = {6443: "the API server", 10257: "the controller manager", 10259: "the scheduler"}
# These are kubeadm's own limits for a control plane.
_MIN_CPUS, _MIN_MEMORY_MB = 2, 1700
# /opt holds two versions of the binaries. containerd holds the images of the control plane and a pod network.
_MIN_FREE_MB = {"/opt": 1024, "/var/lib/containerd": 2048}
#: As ID or ID_LIKE of os-release.
_KNOWN_SYSTEMS = {"debian", "ubuntu", "rhel", "fedora", "centos", "suse", "opensuse", "flatcar"}
#: Calico takes the smallest MTU of the links with such a name, or 1460 if there is none.
_SEEN_BY_CALICO = re.compile(r"(en|wl|ww|sl|ib)[Pcopsvx]|eth|wlan|wwan")


def addresses_of(found: HostFacts) -> list[str]:
    return [str(ip_address(text)) for text in found.own_addresses]


def _major_and_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@dataclass(frozen=True)
class JoiningHost:
    config: ClusterConfig
    name: str
    found: HostFacts
    state: ClusterState

    def unmet(self) -> Iterator[str]:
        yield from self._architecture()
        yield from self._system()
        yield from self._glibc()
        if self._runs_pods:
            yield from self._cilium()
            yield from self._calico_mtu()
        yield from self._size()
        yield from self._network()

    def warnings(self) -> Iterator[str]:
        config, found = self.config, self.found
        if _KNOWN_SYSTEMS.isdisjoint(found.system):
            system = found.system[0] if found.system else "a nameless system"
            yield f"runs {system}, which Slipway does not know. It is used anyway."
        # The portmap plugin serves hostPort, and runs the host's own program.
        uses_portmap = config.network.cni != "none" and not config.addons.cilium.kube_proxy_replacement
        if self._runs_pods and uses_portmap and not found.has_packet_filter:
            yield "has neither iptables nor nft, so no pod with a hostPort can start there. Install one of them."
        # These kernels write past the end of a buffer that runc gives them: opencontainers/cgroups#69.
        is_affected = found.cgroup_version == 2 and (6, 17) <= _major_and_minor(found.kernel) < (7, 2)
        runc = self._download("runc").version
        if is_affected and catalog.numbers(runc) < (1, 5, 2):
            yield (
                f"has Linux {found.kernel}, on which runc {runc} can crash when it starts a container. "
                "Set artifacts.runc.version to 1.5.2 or later."
            )
        # These kernels label an exec's process in a way that containerd's profile lacks: containerd/containerd#12886.
        is_confined = self._runs_pods and found.has_apparmor and config.uses_apparmor(self.name)
        if is_confined and _major_and_minor(found.kernel) >= (6, 17):
            yield (
                f"has Linux {found.kernel} with AppArmor, on which `kubectl exec` and exec probes may be unable to "
                "send signals. Give a pod that needs them an appArmorProfile of its own."
            )

    def leftovers(self) -> Iterator[str]:
        """These checks are only for a host that Slipway has not touched yet."""
        found = self.found
        if found.traces_of_a_cluster:
            remedy = "Reset the host, or use another. To take that cluster over, run `slipway import --live`."
            yield f"has {found.traces_of_a_cluster[0]}, of a cluster that Slipway did not make. {remedy}"
            return
        if "kubelet" in found.services:
            yield "already has kubelet, and Slipway brings its own. Uninstall it, or use another host."
        if "containers" in found.services:
            yield "runs containers, and Slipway's containerd would take the place of theirs. Stop them."
        elif "docker" in found.services:
            yield from self._unless_skipped("Docker", "runs Docker, whose firewall rules can cut pods off. Disable it")
        if self._runs_pods and found.cni_configs and self.config.network.cni != "none":
            text = f"has {found.cni_configs[0]}, which would give pods addresses outside the cluster. Move it away"
            yield from self._unless_skipped("CNI", text)
        yield from self._ports()
        for (directory, least), free in zip(_MIN_FREE_MB.items(), found.free_mb, strict=True):
            if int(free) < least:
                text = f"has {free} MB free for {directory}, and needs {least}. Make room"
                yield from self._unless_skipped("Disk", text)
        if self._runs_pods:
            yield from self._subnets()

    @property
    def _runs_pods(self) -> bool:
        return self.config.nodes[self.name].has_node_object

    def _unless_skipped(self, check: str, text: str) -> Iterator[str]:
        if not self.config.preflight.skips(check):
            yield f"{text}, or add {check} to preflight.skip."

    def _download(self, program: str) -> Download:
        return next(download for download in downloads(self.config) if download.program == program)

    def _ports(self) -> Iterator[str]:
        node, needed = self.config.nodes[self.name], {10248: "the kubelet"}
        if node.has_node_object:
            needed |= _NODE_PORTS
        if node.runs_etcd:
            needed |= _ETCD_PORTS
        if node.runs_api_server:
            needed |= _API_SERVER_PORTS
        if self.config.has_load_balancer(self.name):
            needed[7443] = needed[self.config.local_port_of(self.name) or 7443] = "the API load balancer"
        for port in sorted(needed):
            if str(port) in self.found.listening_ports:
                text = f"has a program on port {port}, which {needed[port]} needs. Stop it"
                yield from self._unless_skipped(f"Port-{port}", text)

    def _subnets(self) -> Iterator[str]:
        network = self.config.network
        for key, subnets in (("podSubnet", network.pod_subnets), ("serviceSubnet", network.service_subnets)):
            for ip in addresses_of(self.found):
                if any(ip_address(ip) in subnet for subnet in subnets.values()):
                    yield from self._unless_skipped("Subnets", f"has {ip}, which is in network.{key}. Move that subnet")
                    break

    def _architecture(self) -> Iterator[str]:
        architecture = self.found.architecture
        lacking = [download for download in downloads(self.config, self.name) if architecture not in download.sha256]
        if architecture not in catalog.ARCHITECTURES:
            yield f"is an {architecture} machine. Use {' or '.join(catalog.ARCHITECTURES)}."
        elif lacking:
            keys = ", ".join(".".join(map(str, download.key)) for download in lacking)
            yield f"is an {architecture} machine. Add checksums for that under {keys}."

    def _system(self) -> Iterator[str]:
        config, found = self.config, self.found
        if found.missing_commands:
            yield f"lacks {', '.join(found.missing_commands)}. Install what is missing."
        if found.missing_features:
            remedy = "Use a system that runs systemd, and a kernel that has the rest."
            if "rhel" in found.system and "br_netfilter" in found.missing_features:
                remedy = f"Install kernel-modules-extra-{found.kernel}."
            yield f"lacks {', '.join(found.missing_features)}. {remedy}"
        kernel = _major_and_minor(found.kernel)
        if self._runs_pods and config.runs_kube_proxy and config.kube_proxy.mode == "nftables" and kernel < (5, 13):
            text = f"has Linux {found.kernel}, and nftables needs 5.13. Use iptables"
            yield from self._unless_skipped("Kernel", text)
        if found.cgroup_version == 1 and config.needs_cgroup_v2(self.name):
            yield (
                "uses cgroup v1, which Kubernetes refuses from 1.35. Boot it with cgroup v2, or set "
                "kubelet.config.failCgroupV1 to false and add SystemVerification to preflight.skip."
            )

    def _glibc(self) -> Iterator[str]:
        containerd, glibc = self._download("containerd").version, self.found.glibc
        if glibc and _major_and_minor(glibc) < (2, 34) and _major_and_minor(containerd) >= (2, 1):
            text = f"has glibc {glibc}, and the official containerd {containerd} needs 2.34. Use a newer system"
            yield from self._unless_skipped("Glibc", text)

    def _cilium(self) -> Iterator[str]:
        cilium, kernel = self.config.addons.cilium, self.found.kernel
        if self.config.network.cni != "cilium" or not cilium.managed or _major_and_minor(kernel) < (7, 2):
            return
        installed = ObjectState(self.state).installed("cilium")
        version = cilium.version or (installed.version if installed else None) or cilium.resolved_version
        # These kernels reject a probe that the agent makes when it starts: cilium/cilium#48016.
        if catalog.numbers(version) < (1, 20, 2):
            text = (
                f"has Linux {kernel}, on which Cilium {version} cannot start. "
                "Set addons.cilium.version to 1.20.2 or later"
            )
            yield from self._unless_skipped("Kernel", text)

    def _calico_mtu(self) -> Iterator[str]:
        """On a tunnel such as WireGuard, Calico would give pods too large an MTU, and large packets would be lost."""
        config, calico = self.config, self.config.addons.calico
        if config.network.cni != "calico" or not calico.managed or calico.mtu:
            return
        links = [link.split(",") for link in self.found.links]
        detected = min((int(mtu) for name, mtu, *_ in links if _SEEN_BY_CALICO.match(name)), default=1460)
        vxlan_header = 70 if 6 in config.network.pod_subnets else 50
        header = {"vxlan": vxlan_header, "ipip": 20}.get(calico.encapsulation, 0)
        for name, mtu, *addresses in links:
            if config.nodes[self.name].cluster_ip in addresses and int(mtu) < detected:
                text = (
                    f"has its ip on {name}, whose MTU of {mtu} Calico would overlook. "
                    f"Set addons.calico.mtu to {int(mtu) - header}"
                )
                yield from self._unless_skipped("MTU", text)

    def _size(self) -> Iterator[str]:
        if not self.config.nodes[self.name].runs_api_server:
            return
        cpus, memory = self.found.cpus, self.found.memory_kb // 1024
        if cpus < _MIN_CPUS:
            text = f"has {cpus} CPU, and a control plane needs {_MIN_CPUS}. Add one"
            yield from self._unless_skipped("NumCPU", text)
        if memory < _MIN_MEMORY_MB:
            text = f"has {memory} MB of memory, and a control plane needs {_MIN_MEMORY_MB}. Add some"
            yield from self._unless_skipped("Mem", text)

    def _network(self) -> Iterator[str]:
        config, addresses = self.config, addresses_of(self.found)
        for ip in config.nodes[self.name].cluster_ips:
            if ip not in addresses:
                usable = [each for each in addresses if (":" in each) == (":" in ip) and is_node_ip(each)]
                remedy = f"Set its `ip` to one that it has: {', '.join(usable) or 'none'}."
                yield f"does not have the address {ip}. {remedy}"
        is_given = config.network.upstream_dns or config.kubelet_setting(self.name, "resolvConf") is not None
        if not self.found.nameservers and not is_given and self.name in config.dns_nodes:
            text = "has no DNS server that a pod can ask, so CoreDNS would loop or stop. Set network.upstreamDns"
            yield from self._unless_skipped("DNS", text)
