"""The groups of variables that several scripts take."""

from dataclasses import dataclass
from typing import Self

from ..config import ClusterConfig
from ..config.downloads import downloads
from ..plan import endpoint
from .files import containerd, hosts, kube_vip, kubeadm, kubelet_flags
from .variables import Variables


@dataclass(frozen=True)
class Software(Variables):
    """What `prepare` downloads, and what it or a rolling update puts to use."""

    role: str
    kubernetes_version: str
    #: Each is "BINARY SHA256 URL".
    downloads: list[str]
    containerd_config: str
    kubelet_flags: str
    balancer_image: str
    proxy: list[str]
    swap: str

    @classmethod
    def of(cls, config: ClusterConfig, name: str, architecture: str) -> Self:
        return cls(
            role=config.nodes[name].duties,
            kubernetes_version=config.kubernetes_version,
            downloads=[
                f"{each.program} {each.sha256[architecture]} {each.url(architecture, config.mirror.files)}"
                for each in downloads(config, name)
                if architecture in each.sha256
            ],
            containerd_config=containerd.config_toml(config, name),
            kubelet_flags=kubelet_flags.drop_in(config, name),
            balancer_image=config.images.haproxy if config.has_load_balancer(name) else "",
            proxy=hosts.proxy_variables(config, name),
            swap="keep" if config.kubelet_setting(name, "failSwapOn") is False else "off",
        )


@dataclass(frozen=True)
class KubeletPatches(Variables):
    """What a host adds to the kubelet's config that kubeadm makes."""

    ip: str
    kubelet_patch: str
    #: The kubelet's fields that the user has set, and that the host must not choose.
    own_kubelet_keys: str
    upstream_dns: list[str]
    cluster_dns: list[str]

    @classmethod
    def of(cls, config: ClusterConfig, name: str, is_standalone: bool) -> Self:
        own_keys = [key for key in ("resolvConf", "volumePluginDir") if config.kubelet_setting(name, key) is not None]
        return cls(
            ip=config.nodes[name].cluster_ip,
            kubelet_patch=kubeadm.kubelet_patch(config, name, is_standalone),
            own_kubelet_keys=" ".join(own_keys),
            upstream_dns=config.network.upstream_dns,
            cluster_dns=hosts.cluster_dns(config),
        )


@dataclass(frozen=True)
class KubeadmPatches(Variables):
    """What a host adds to kubeadm's work, in an init, a join and a rolling update."""

    kubelet: KubeletPatches
    kube_vip: str

    @classmethod
    def of(cls, config: ClusterConfig, name: str) -> Self:
        is_standalone = not config.nodes[name].has_node_object
        return cls(KubeletPatches.of(config, name, is_standalone), kube_vip.pod(config, name))


@dataclass(frozen=True, kw_only=True)
class KubeadmSettings(Variables):
    """What a step needs to have kubeadm write a node's files or the cluster's ConfigMaps again."""

    kubeadm_config: str
    endpoint: str
    kubeadm_seconds: int

    @classmethod
    def of(cls, config: ClusterConfig, name: str) -> Self:
        return cls(
            kubeadm_config=kubeadm.init_configuration(config, name),
            endpoint=endpoint.joined(*endpoint.for_nodes(config)),
            kubeadm_seconds=config.timeouts.kubeadm,
        )


def separate_etcd_config(config: ClusterConfig, name: str) -> str:
    """Returns an empty string unless the node is a member of a separate etcd."""
    return kubeadm.etcd_configuration(config, name) if config.nodes[name].runs_separate_etcd else ""
