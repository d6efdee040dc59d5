"""Rules between keys.

They also run on what is left of a stack once its bad values are set aside, so that all problems show at once.
`intact` tells a rule whether a key is as the user wrote it; a rule that reads a replaced value says nothing.
"""

import datetime
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from .. import catalog
from .addon_rules import ADDON_RULES
from .downloads import downloads
from .models import ClusterConfig
from .problems import Intact, Problem, show
from .values import is_node_ip, supported_versions

MAX_NODES = 5000


def problems(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for rule in (
        _checksums,
        _node_count,
        _control_planes,
        _absences,
        _addresses,
        _scheduling,
        _subnets,
        _pod_capacity,
        *ADDON_RULES,
    ):
        yield from (problem for problem in rule(config, intact) if intact(*problem.path))


def warnings(config: ClusterConfig, today: datetime.date) -> Iterator[Problem]:
    minor = catalog.minor_of(config.kubernetes_version)
    if (ended := catalog.end_of_life(minor)) < today:
        text = f"{minor} reached its end of life on {ended} and gets no security fixes. Prefer a newer minor."
        yield Problem(("kubernetesVersion",), text)
    if all(config.nodes[name].lost for name in config.control_planes):
        yield Problem(("nodes",), "has lost every control plane. Destroy the stack, and restore a backup in a new one.")
    elif (count := len(config.control_planes)) % 2 == 0:
        text = f"{count} control planes survive no more failures than {count - 1}, as etcd needs a majority."
        yield Problem(("nodes",), f"{text} Use {count - 1} or {count + 1}.")


def _checksums(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    version = config.kubernetes_version
    unknown = [each for each in downloads(config) if not each.sha256 and intact(*each.key, whole=True)]
    if any(each.program in catalog.KUBERNETES_PROGRAMS for each in unknown):
        remedy = f"Use one of {supported_versions()}, or give its checksums under artifacts.kubernetes."
        yield Problem(("kubernetesVersion",), f"{show(version)} is not supported. {remedy}")
    for each in unknown:
        if each.program in catalog.RUNTIME_PROGRAMS:
            known = ", ".join(catalog.versions(each.program))
            yield Problem(
                each.key, f"is required, as {each.version} is not in the catalog. Give it, or use one of {known}."
            )
    if (containerd := config.artifacts.containerd.version) and catalog.numbers(containerd) < (2,):
        yield Problem(("artifacts", "containerd", "version"), f"{containerd} is too old. Use 2.0 or later.")


def _node_count(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    if len(config.nodes) > MAX_NODES:
        text = (
            f"has {len(config.nodes):,} nodes, and Kubernetes supports {MAX_NODES:,}. Split them into several stacks."
        )
        yield Problem(("nodes",), text)


def _control_planes(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    first, choices = config.first_control_plane, ", ".join(config.control_planes[:9])
    if not config.control_planes:
        if intact("nodes", whole=True, depth=2):
            yield Problem(("nodes",), "has no control plane. Give at least one node `role: control-plane`.")
    elif first is None and len(config.control_planes) > 1:
        yield Problem(("firstControlPlane",), f"is required with several control planes. Name one of {choices}.")
    elif first is not None and first not in config.control_planes and intact("nodes", first):
        cause = "is lost" if first in config.lost else "is not a control plane"
        yield Problem(("firstControlPlane",), f"{show(first)} {cause}. Name one of {choices}.")
    elif config.first in config.nodes and config.nodes[config.first].offline:
        text = f"{config.first} is offline, and the cluster is managed through it. Name another, or bring it back."
        yield Problem(("firstControlPlane",), text)
    elif config.recover_from not in (None, config.first) and intact("firstControlPlane"):
        yield Problem(("recoverFrom",), "is not the first control plane. Name the survivor in both keys.")


def _absences(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, node in sorted(config.nodes.items()):
        if node.lost and node.offline:
            yield Problem(("nodes", name, "offline"), "cannot be used with lost. Keep it if the host will come back.")


def _addresses(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    logins: dict[tuple[str, int], str] = {}
    ips: dict[str, str] = {}
    for name, node in sorted(config.nodes.items()):
        login = (node.address, config.port_of(name))
        if (other := logins.setdefault(login, name)) != name and intact("nodes", name, "port"):
            text = f"{node.address} port {login[1]} is also the address of {other}. Give each node its own host."
            yield Problem(("nodes", name, "address"), text)
        elif not is_node_ip(node.cluster_ip):
            text = f"is required, as other nodes cannot use {node.address} for it. Give the node's IPv4 address."
            yield Problem(("nodes", name, "ip"), text)
        elif (other := ips.setdefault(node.cluster_ip, name)) != name:
            yield Problem(
                ("nodes", name, "ip"), f"{node.cluster_ip} is also the ip of {other}. Give each node its own."
            )


def _scheduling(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name in config.workers:
        if config.nodes[name].schedulable is not None:
            text = "is for control planes only. Remove it; taints keep pods off a worker."
            yield Problem(("nodes", name, "schedulable"), text)
    if config.nodes and not config.dns_nodes and intact("nodes", whole=True, depth=2):
        yield Problem(("nodes",), "all have taints that keep CoreDNS off them. Leave at least one without.")


def _subnets(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    pods, services = IPv4Network(config.network.pod_subnet), IPv4Network(config.network.service_subnet)
    if pods.overlaps(services) and intact("network", "podSubnet"):
        text = f"{services} overlaps network.podSubnet {pods}. Move one of them."
        yield Problem(("network", "serviceSubnet"), text)
    if not 12 <= services.prefixlen <= 28:
        yield Problem(
            ("network", "serviceSubnet"), f"{services} is of a size that kubeadm refuses. Use a /12 to a /28."
        )
    ips = {name: IPv4Address(node.cluster_ip) for name, node in config.nodes.items() if is_node_ip(node.cluster_ip)}
    for key, subnet in (("podSubnet", pods), ("serviceSubnet", services)):
        if inside := sorted(name for name, ip in ips.items() if ip in subnet):
            text = f"{subnet} holds {ips[inside[0]]}, the ip of {inside[0]}. Choose a subnet that the hosts do not use."
            yield Problem(("network", key), text)


def _pod_capacity(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    pods, prefix, count = IPv4Network(config.network.pod_subnet), config.network.node_prefix, len(config.nodes)
    if not intact("network", "nodePrefix") or count > MAX_NODES:
        return
    room = 2 ** (prefix - pods.prefixlen) if prefix >= pods.prefixlen else 0
    if room < count:
        needed = prefix - (count - 1).bit_length()
        text = f"{pods} has room for {room} nodes of a /{prefix} each, and there are {count}."
        yield Problem(("network", "podSubnet"), f"{text} Use a /{needed} or larger, or raise network.nodePrefix.")
    elif prefix - pods.prefixlen > 16:
        text = f"{pods} has more than 65,536 parts of a /{prefix}, which Kubernetes refuses."
        yield Problem(("network", "podSubnet"), f"{text} Use a /{prefix - 16} or smaller.")
