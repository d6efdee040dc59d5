"""Settings as hosts record and report them, by their keys in the stack file. Comparing them tells what must change.

These texts are in users' states and on their hosts, so a key never changes its form. A new key is empty when unset.
A default of the catalog is left out: a release may move it.
"""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ..config import ClusterConfig
from ..config.downloads import runtime_artifacts
from ..documents import merged
from ..state import Settings
from ..state.node import VERSION as VERSION

#: The key under which a control plane records the members of a separate etcd that its API server knows.
ETCD_MEMBERS = "etcdMembers"
PROXY_MODE = "kubeProxy.mode"
CORE_DNS = "network.coreDns"


def immutable(config: ClusterConfig) -> Settings:
    """Returns the settings that cannot change once the cluster exists."""
    network, endpoint = config.network, config.api_endpoint
    of_network = network.model_dump(by_alias=True, exclude={"upstream_dns", "node_prefix_v6", "core_dns"})
    return _texts(
        {
            **{f"network.{key}": value for key, value in of_network.items()},
            "network.nodePrefixV6": network.node_prefixes.get(6),
            "clusterName": config.cluster_name,
            "cloudProvider": config.cloud_provider,
            # Calico reads it only when it first makes its address pool.
            "addons.calico.encapsulation": config.addons.calico.encapsulation,
            "addons.cilium.kubeProxyReplacement": config.addons.cilium.kube_proxy_replacement,
            "apiEndpoint.mode": endpoint.mode,
            "apiEndpoint.address": endpoint.address,
            "apiEndpoint.localPort": endpoint.local_port,
            "apiEndpoint.port": endpoint.port if endpoint.address else None,
        }
    )


def identity(config: ClusterConfig, name: str) -> Settings:
    """Returns the settings that cannot change once the node has joined."""
    node, directories = config.nodes[name], {"hosts.dataDirs": config.data_directories_of(name) or None}
    return {"role": node.duties, "ip": node.cluster_ip, "ip.1": "".join(node.cluster_ips[1:])} | _texts(directories)


def encryption_generation(config: ClusterConfig) -> str:
    """Returns an empty string if Slipway does not encrypt."""
    return str(config.security.encryption_key) if config.encrypts else ""


def binaries(config: ClusterConfig) -> Settings:
    """A node is drained for a change of these."""
    runtime = {f"artifacts.{key}.version": given.version for key, given in runtime_artifacts(config).values()}
    runtime |= {f"artifacts.{key}.version": given.version for key, given in config.runtime_artifacts.items()}
    return _texts({VERSION: config.kubernetes_version, **runtime})


def of_node(config: ClusterConfig, name: str) -> Settings:
    """Returns the settings that a rolling update puts to use on the node."""
    node = config.nodes[name]
    own = {
        f"nodes.{name}.kubelet.config": node.kubelet.config or None,
        "kubelet.extraArgs": config.kubelet_flags_of(name) or None,
        "containerd.config": config.containerd_of(name),
        "images.haproxy": config.images.haproxy if "haproxy" in config.images.model_fields_set else None,
        "network.upstreamDns": config.network.upstream_dns or None,
        "proxy": config.proxy.model_dump(by_alias=True, exclude_defaults=True) or None,
    }
    if node.runs_api_server:
        own["images.kubeVip"] = config.images.kube_vip if "kube_vip" in config.images.model_fields_set else None
    found = binaries(config) | _kubelets(config) | _texts(own)
    if node.runs_api_server:
        found |= _control_planes(config)
    if config.has_separate_etcd:
        found.pop("etcd", None)
        if node.runs_etcd:
            found["etcd"] = _control_planes(config)["etcd"]
    return found


def of_cluster(config: ClusterConfig) -> Settings:
    """Returns the settings that the cluster's own ConfigMaps hold."""
    own = {VERSION: config.kubernetes_version, CORE_DNS: config.network.core_dns or ""}
    return own | _kubelets(config) | _control_planes(config) | of_proxy(config)


def of_proxy(config: ClusterConfig) -> Settings:
    proxy = config.kube_proxy
    gates = config.feature_gates or None
    return _texts({PROXY_MODE: proxy.mode, "kubeProxy.config": kube_proxy_config(config), "featureGates": gates})


def of_coredns(config: ClusterConfig) -> Settings:
    given = config.coredns.model_dump(exclude_defaults=True)
    return _texts({"coredns": given}) if given else {}


def kube_proxy_config(config: ClusterConfig) -> dict[str, Any]:
    """Without strictARP, IPVS answers on every node for the addresses that kube-vip or MetalLB announces."""
    announces = config.api_endpoint.mode == "kube-vip" or (config.addons.metallb and config.addons.metallb.enabled)
    ours = {"ipvs": {"strictARP": True}} if config.kube_proxy.mode == "ipvs" and announces else {}
    return merged(ours, config.kube_proxy.config)


def differences(record: Settings, wanted: Settings) -> list[str]:
    return [key for key, value in wanted.items() if record.get(key, "") != value]


def _kubelets(config: ClusterConfig) -> Settings:
    return _texts(
        {
            "kubelet.config": config.kubelet.config,
            "featureGates": config.feature_gates or None,
            "security.kubeletCertificates": config.signs_kubelets or None,
            "security.disableProfiling": config.security.disable_profiling or None,
            "addons.nodeLocalDns": config.dns_cache_ip,
        }
    )


def _control_planes(config: ClusterConfig) -> Settings:
    security = config.security
    components: dict[str, BaseModel] = {
        "apiServer": config.api_server,
        "controllerManager": config.controller_manager,
        "scheduler": config.scheduler,
        "etcd": config.etcd,
        "security.auditLog": security.audit_log,
    }
    given = {key: each.model_dump(by_alias=True, exclude_defaults=True) or None for key, each in components.items()}
    for key, section in (("security.oidc", security.oidc), ("security.podSecurity", security.pod_security)):
        given[key] = section.model_dump(by_alias=True, exclude_none=True) if section else None
    switches = {"security.encryptSecrets": config.encrypts or None, "security.audit": config.audits or None}
    switches["security.restrictAnonymous"] = security.restrict_anonymous or None
    if config.has_separate_etcd:
        given[ETCD_MEMBERS] = {name: config.nodes[name].cluster_ip for name in config.etcd_members}
    return _texts(switches) | _texts({"apiEndpoint.extraSans": sorted(set(config.api_endpoint.extra_sans)), **given})


def _texts(values: Mapping[str, object]) -> Settings:
    return {key: _text(value) for key, value in values.items()}


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
