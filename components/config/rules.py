"""Rules between keys.

They also run on what is left of a stack once its bad values are set aside, so that all problems show at once.
`intact` tells a rule whether a key is as the user wrote it; a rule that reads a replaced value says nothing.
"""

import datetime
from collections.abc import Iterator

from .. import catalog
from .addon_rules import ADDON_RULES
from .component_rules import COMPONENT_RULES
from .downloads import downloads
from .etcd_members import ETCD_RULES
from .flag_rules import FLAG_RULES
from .fleet_rules import FLEET_RULES
from .models import MAX_NODES, ClusterConfig
from .network_rules import NETWORK_RULES
from .path_rules import PATH_RULES
from .problems import Intact, Problem, show
from .runtime_rules import RUNTIME_RULES
from .values import supported_versions


def problems(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for rule in (
        _checksums,
        _node_count,
        _control_planes,
        _absences,
        _scheduling,
        _security,
        _authorities,
        *ETCD_RULES,
        *NETWORK_RULES,
        *ADDON_RULES,
        *COMPONENT_RULES,
        *FLAG_RULES,
        *PATH_RULES,
        *FLEET_RULES,
        *RUNTIME_RULES,
    ):
        for problem in rule(config, intact):
            if intact(*problem.path):
                yield problem


def warnings(config: ClusterConfig, today: datetime.date) -> Iterator[Problem]:
    minor = catalog.minor_of(config.kubernetes_version)
    ended = catalog.end_of_life(minor)
    if ended < today:
        text = f"{minor} reached its end of life on {ended} and gets no security fixes. Prefer a newer minor."
        yield Problem(("kubernetesVersion",), text)
    if config.cloud_provider and not config.brings_cloud_controller:
        text = "is external, and no manifest or chart has `early: true`, so `up` ends before DNS runs."
        yield Problem(("cloudProvider",), f"{text} Bring the cloud controller that way, or install it afterwards.")
    count = len(config.etcd_members)
    if all(config.nodes[name].lost for name in config.control_planes):
        yield Problem(("nodes",), "has lost every control plane. Destroy the stack, and restore a backup in a new one.")
    elif count % 2 == 0:
        members = "members of etcd" if config.has_separate_etcd else "control planes"
        text = f"{count} {members} survive no more failures than {count - 1}, as etcd needs a majority."
        yield Problem(("nodes",), f"{text} Use {count - 1} or {count + 1}.")


def _checksums(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    version = config.kubernetes_version
    unknown = [each for each in downloads(config) if not each.sha256 and intact(*each.key, whole=True)]
    if any(each.program in catalog.KUBERNETES_PROGRAMS for each in unknown):
        remedy = (
            f"Use one of {supported_versions()}, or add artifacts.kubernetes from: slipway versions --pin {version}"
        )
        yield Problem(("kubernetesVersion",), f"{show(version)} is not supported. {remedy}")
    for each in unknown:
        if each.program in catalog.RUNTIME_PROGRAMS:
            known = ", ".join(catalog.versions(each.program))
            yield Problem(
                each.key, f"is required, as {each.version} is not in the catalog. Give it, or use one of {known}."
            )
        elif each.program not in catalog.KUBERNETES_PROGRAMS:
            yield Problem(each.key, f"is required, as {each.version} is not in the catalog. Give it, or no version.")
    containerd = config.artifacts.containerd.version
    if containerd and catalog.numbers(containerd) < (2,):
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
    elif (
        config.recover_from not in (None, config.first) and not config.has_separate_etcd and intact("firstControlPlane")
    ):
        yield Problem(("recoverFrom",), "is not the first control plane. Name the survivor in both keys.")


def _absences(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name, node in sorted(config.nodes.items()):
        if node.lost and node.offline:
            yield Problem(("nodes", name, "offline"), "cannot be used with lost. Keep it if the host will come back.")


def _scheduling(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    for name in config.workers:
        if config.nodes[name].schedulable is not None:
            text = "is for control planes only. Remove it; taints keep pods off a worker."
            yield Problem(("nodes", name, "schedulable"), text)
    if config.kubernetes_nodes and not config.dns_nodes and intact("nodes", whole=True, depth=2):
        yield Problem(("nodes",), "all have taints that keep CoreDNS off them. Leave at least one without.")


def _security(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    security, flags = config.security, config.api_server.extra_args
    clashes = (
        ("oidc", security.oidc, "authentication-config"),
        ("podSecurity", security.pod_security, "admission-control-config-file"),
        ("auditLog", "audit_log" in security.model_fields_set, "audit-policy-file"),
        ("encryptionKey", security.encryption_key, "encryption-provider-config"),
    )
    for key, is_set, flag in clashes:
        if is_set and flag in flags:
            yield Problem(("security", key), f"cannot be used with the flag {flag} of apiServer. Remove one of them.")
    if "kubelet_certificates" in security.model_fields_set and security.kubelet_certificates != config.signs_kubelets:
        text = "cannot be used with cloudProvider, or with serverTLSBootstrap off. Remove it."
        yield Problem(("security", "kubeletCertificates"), text)
    for name in sorted(config.api_server.extra_volumes.keys() & {"slipway-files", "slipway-audit"}):
        yield Problem(("apiServer", "extraVolumes", name), "is a name that Slipway uses. Choose another.")


def _authorities(config: ClusterConfig, intact: Intact) -> Iterator[Problem]:
    certificates = config.certificates
    if certificates.trusted_count < 1 and intact("certificates", "authority"):
        text = (
            f"is {certificates.trust_from}, so no authority would be trusted. Set certificates.authority to that too."
        )
        yield Problem(("certificates", "trustFrom"), text)
