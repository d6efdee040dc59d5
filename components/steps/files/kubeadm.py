"""kubeadm's configuration, in v1beta4."""

import json
from collections.abc import Sequence
from typing import Any

from ...config import ClusterConfig
from ...config.control_plane import Component, Etcd
from ...config.network import API_PORT
from ...documents import merged, to_yaml
from ...plan import endpoint, flags
from ...plan.settings import kube_proxy_config
from . import api_server

#: How a host tells Slipway's tokens from others', to revoke them.
_TOKEN_DESCRIPTION = "slipway"
# A disk of etcd's own holds lost+found, and a teardown leaves backups there. Preflight looks for etcd's data instead.
_ALWAYS_IGNORED = ("DirAvailable--var-lib-etcd",)
# A separate member runs before kubeadm does. And kubeadm would want every member to answer, where a majority will do.
_IGNORED_WITH_SEPARATE_ETCD = ("ExternalEtcdVersion", "FileAvailable--etc-kubernetes-manifests-etcd.yaml")
#: A kubelet that has no API, and serves nothing but its health on loopback. It insists on one way to authenticate.
_STANDALONE_KUBELET = {
    "enableServer": False,
    "readOnlyPort": 0,
    "authentication": {
        "anonymous": {"enabled": False},
        "webhook": {"enabled": False},
        "x509": {"clientCAFile": "/etc/kubernetes/pki/etcd/ca.crt"},
    },
    "authorization": {"mode": "AlwaysAllow"},
    "rotateCertificates": False,
    "serverTLSBootstrap": False,
}


def certificate_names(config: ClusterConfig, control_planes: Sequence[str]) -> list[str]:
    addresses = (config.nodes[name].address for name in control_planes)
    names = {endpoint.BALANCER_HOST, "localhost", endpoint.for_nodes(config)[0], *addresses}
    return sorted({*names, *config.api_endpoint.extra_sans})


def init_configuration(config: ClusterConfig, name: str) -> str:
    """All of the cluster's settings. On a joined node, kubeadm's phases make the node's files from this again."""
    node, cluster, kubelet = _of_any_node(config, name)
    if not config.nodes[name].runs_api_server:
        return to_yaml(node, cluster, kubelet)
    if config.kube_proxy.mode == "none":
        return to_yaml(node, cluster | _control_plane(config), kubelet)
    proxy = {**_kind("KubeProxyConfiguration", "kubeproxy.config.k8s.io/v1alpha1"), "mode": config.kube_proxy.mode}
    proxy |= merged(_gates(config), kube_proxy_config(config))
    return to_yaml(node, cluster | _control_plane(config), kubelet, proxy)


def etcd_configuration(config: ClusterConfig, name: str) -> str:
    """kubeadm makes etcd's manifest and certificates only for settings in which etcd is local."""
    node, cluster, kubelet = _of_any_node(config, name)
    return to_yaml(node, cluster | {"etcd": _local_etcd(config)}, kubelet)


def _gates(config: ClusterConfig) -> dict[str, Any]:
    return {"featureGates": config.feature_gates} if config.feature_gates else {}


def _of_any_node(config: ClusterConfig, name: str) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    node = {
        **_node("InitConfiguration", config, name),
        "localAPIEndpoint": _api_endpoint(config, name),
        # kubeadm insists on making one.
        "bootstrapTokens": [{"description": _TOKEN_DESCRIPTION, "ttl": "5m"}],
    }
    network = config.network
    cluster = {
        **_kind("ClusterConfiguration"),
        "kubernetesVersion": f"v{config.kubernetes_version}",
        "certificatesDir": "/etc/kubernetes/pki",
        "controlPlaneEndpoint": endpoint.joined(*endpoint.for_nodes(config)),
        "networking": {
            "podSubnet": network.pod_subnet,
            "serviceSubnet": network.service_subnet,
            "dnsDomain": network.dns_domain,
        },
    }
    if config.cluster_name:
        cluster["clusterName"] = config.cluster_name
    if network.core_dns:
        cluster["dns"] = {"disabled": True}
    kubelet = {**_kind("KubeletConfiguration", "kubelet.config.k8s.io/v1beta1"), "cgroupDriver": "systemd"}
    kubelet |= merged(_gates(config) | _our_kubelet_settings(config), config.kubelet.config)
    return node, cluster, kubelet


def _our_kubelet_settings(config: ClusterConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if config.signs_kubelets:
        settings["serverTLSBootstrap"] = True
    if config.security.disable_profiling:
        settings["enableProfilingHandler"] = False
    if config.dns_cache_ip or config.network.dns_address:
        settings["clusterDNS"] = [config.dns_cache_ip or config.network.dns_address]
    return settings


def kubelet_patch(config: ClusterConfig, name: str, is_standalone: bool) -> str:
    own = merged(config.nodes[name].kubelet.config, _STANDALONE_KUBELET if is_standalone else {})
    return json.dumps(own, sort_keys=True) if own else ""


def _control_plane(config: ClusterConfig) -> dict[str, Any]:
    gates = config.feature_gates
    shared = {"profiling": ["false"]} if config.security.disable_profiling else {}
    prefixes = config.network.node_prefixes
    masks = {}
    for ip_version, size in prefixes.items():
        suffix = f"-ipv{ip_version}" if len(prefixes) > 1 else ""
        masks[f"node-cidr-mask-size{suffix}"] = [str(size)]
    names = {"certSANs": certificate_names(config, config.control_planes)}
    api_flags = shared | api_server.flags(config) | flags.of_api_server(config.api_server.extra_args, gates)
    manager = shared | masks | _cloud_flag(config)
    manager |= flags.of_controller_manager(config.controller_manager.extra_args, gates)
    scheduler = shared | flags.of_scheduler(config.scheduler.extra_args, gates)
    return {
        "proxy": {"disabled": not config.runs_kube_proxy},
        "apiServer": names | _component(config.api_server, api_flags, api_server.volumes(config)),
        "controllerManager": _component(config.controller_manager, manager),
        "scheduler": _component(config.scheduler, scheduler),
        "etcd": _external_etcd(config) if config.has_separate_etcd else _local_etcd(config),
    }


def _local_etcd(config: ClusterConfig) -> dict[str, Any]:
    # A manifest that kubeadm makes again lists one member, which would start a second cluster if it lost its data.
    state = {"initial-cluster-state": ["existing"]}
    return {"local": _component(config.etcd, state | config.etcd.extra_args)}


def _external_etcd(config: ClusterConfig) -> dict[str, Any]:
    ips = [config.nodes[name].cluster_ip for name in config.etcd_members]
    external = {
        "endpoints": [f"https://{endpoint.joined(ip, 2379)}" for ip in ips],
        "caFile": "/etc/kubernetes/pki/etcd/ca.crt",
        "certFile": "/etc/kubernetes/pki/apiserver-etcd-client.crt",
        "keyFile": "/etc/kubernetes/pki/apiserver-etcd-client.key",
    }
    return {"external": external}


def _component(given: Component | Etcd, all_flags: flags.Flags, our_volumes: Sequence[Any] = ()) -> dict[str, Any]:
    volumes = [
        {"name": name, "mountPath": volume.host_path} | volume.model_dump(by_alias=True, exclude_none=True)
        for name, volume in sorted(given.extra_volumes.items() if isinstance(given, Component) else ())
    ]
    fields = {
        "extraArgs": _named(all_flags),
        "extraEnvs": _named({name: [value] for name, value in given.extra_env.items()}),
        "extraVolumes": [*volumes, *our_volumes],
    }
    return {key: value for key, value in fields.items() if value}


def _cloud_flag(config: ClusterConfig) -> dict[str, list[str]]:
    return {"cloud-provider": [config.cloud_provider]} if config.cloud_provider else {}


def join_configuration(config: ClusterConfig, name: str, token: str, certificate_key: str) -> str:
    document = _node("JoinConfiguration", config, name)
    document["discovery"] = {"file": {"kubeConfigPath": "discovery.conf"}, "tlsBootstrapToken": token}
    if config.nodes[name].runs_api_server:
        document["controlPlane"] = {"localAPIEndpoint": _api_endpoint(config, name), "certificateKey": certificate_key}
    return to_yaml(document)


def discovery_kubeconfig(config: ClusterConfig) -> str:
    """Discovery by file: by token, kubeadm would wait for the controller manager to sign for that token."""
    server = f"https://{endpoint.joined(*endpoint.for_nodes(config))}"
    cluster = {"server": server, "certificate-authority": "ca.crt"}
    return to_yaml({**_kind("Config", "v1"), "clusters": [{"name": "", "cluster": cluster}]})


def _node(kind: str, config: ClusterConfig, name: str) -> dict[str, Any]:
    limit = f"{config.timeouts.kubeadm}s"
    waits = ("controlPlaneComponentHealthCheck", "kubeletHealthCheck", "tlsBootstrap", "discovery", "etcdAPICall")
    ignored = {*_ALWAYS_IGNORED, *config.preflight.skip}
    if config.nodes[name].holds_separate_etcd_ca:
        ignored.update(_IGNORED_WITH_SEPARATE_ETCD)
    return {
        **_kind(kind),
        "nodeRegistration": {
            "name": name,
            "criSocket": "unix:///run/containerd/containerd.sock",
            # Or the kubelet would take the address of the default route.
            "kubeletExtraArgs": _named({"node-ip": [",".join(config.nodes[name].cluster_ips)]} | _cloud_flag(config)),
            "taints": [taint._asdict() for taint in config.taints_of(name)],
            # kubelet.service switches swap off, but only once kubeadm has started it.
            "ignorePreflightErrors": sorted({*ignored, "Swap"}),
        },
        "patches": {"directory": "/etc/slipway/patches"},
        "timeouts": dict.fromkeys(waits, limit),
    }


def _kind(kind: str, api_version: str = "kubeadm.k8s.io/v1beta4") -> dict[str, Any]:
    return {"apiVersion": api_version, "kind": kind}


def _api_endpoint(config: ClusterConfig, name: str) -> dict[str, Any]:
    return {"advertiseAddress": config.nodes[name].cluster_ip, "bindPort": API_PORT}


def _named(values: dict[str, list[str]]) -> list[dict[str, str]]:
    # The kubelet would read $(NAME) as a variable, and $$ as $.
    return [{"name": name, "value": text.replace("$", "$$")} for name in sorted(values) for text in values[name]]
