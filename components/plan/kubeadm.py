"""kubeadm's configuration, in v1beta4."""

from typing import Any

from ..config import ClusterConfig
from .documents import to_yaml

#: Each node's own load balancer, as components/host/units/haproxy.cfg binds it.
BALANCER_HOST, BALANCER_PORT = "127.0.0.1", 7443
API_PORT = 6443
#: How a host tells Slipway's tokens from others', to revoke them.
_TOKEN_DESCRIPTION = "slipway"
# A disk of etcd's own holds lost+found, and a teardown leaves backups there. Preflight looks for etcd's data instead.
_ALWAYS_IGNORED = ("DirAvailable--var-lib-etcd",)


def certificate_names(config: ClusterConfig) -> list[str]:
    addresses = (config.nodes[name].address for name in config.control_planes)
    return sorted({BALANCER_HOST, "localhost", *addresses, *config.api_endpoint.extra_sans})


def init_configuration(config: ClusterConfig) -> str:
    network = config.network
    return to_yaml(
        {
            **_node("InitConfiguration", config, config.first),
            "localAPIEndpoint": _api_endpoint(config, config.first),
            # kubeadm insists on making one.
            "bootstrapTokens": [{"description": _TOKEN_DESCRIPTION, "ttl": "5m"}],
        },
        {
            **_kind("ClusterConfiguration"),
            "kubernetesVersion": f"v{config.kubernetes_version}",
            "controlPlaneEndpoint": f"{BALANCER_HOST}:{BALANCER_PORT}",
            "networking": {"podSubnet": network.pod_subnet, "serviceSubnet": network.service_subnet},
            "proxy": {"disabled": not config.runs_kube_proxy},
            "apiServer": {"certSANs": certificate_names(config)},
            "controllerManager": {"extraArgs": _arguments({"node-cidr-mask-size": str(network.node_prefix)})},
        },
        {
            **_kind("KubeletConfiguration", "kubelet.config.k8s.io/v1beta1"),
            "cgroupDriver": "systemd",
            **config.kubelet.config,
        },
        {
            **_kind("KubeProxyConfiguration", "kubeproxy.config.k8s.io/v1alpha1"),
            "mode": config.kube_proxy.mode,
            **config.kube_proxy.config,
        },
    )


def join_configuration(config: ClusterConfig, name: str, token: str, certificate_key: str) -> str:
    document = _node("JoinConfiguration", config, name)
    document["discovery"] = {"file": {"kubeConfigPath": "discovery.conf"}, "tlsBootstrapToken": token}
    if config.nodes[name].is_control_plane:
        document["controlPlane"] = {"localAPIEndpoint": _api_endpoint(config, name), "certificateKey": certificate_key}
    return to_yaml(document)


def discovery_kubeconfig(ca_certificate: str) -> str:
    """Discovery by file: by token, kubeadm would wait for the controller manager to sign for that token."""
    cluster = {"server": f"https://{BALANCER_HOST}:{BALANCER_PORT}", "certificate-authority-data": ca_certificate}
    return to_yaml({**_kind("Config", "v1"), "clusters": [{"name": "", "cluster": cluster}]})


def _node(kind: str, config: ClusterConfig, name: str) -> dict[str, Any]:
    limit = f"{config.timeouts.kubeadm}s"
    waits = ("controlPlaneComponentHealthCheck", "kubeletHealthCheck", "tlsBootstrap", "discovery", "etcdAPICall")
    return {
        **_kind(kind),
        "nodeRegistration": {
            "name": name,
            "criSocket": "unix:///run/containerd/containerd.sock",
            # Or the kubelet would take the address of the default route.
            "kubeletExtraArgs": _arguments({"node-ip": config.nodes[name].cluster_ip}),
            "taints": [taint._asdict() for taint in config.taints_of(name)],
            # kubelet.service switches swap off, but only once kubeadm has started it.
            "ignorePreflightErrors": sorted({*_ALWAYS_IGNORED, "Swap", *config.preflight.skip}),
        },
        "timeouts": dict.fromkeys(waits, limit),
    }


def _kind(kind: str, api_version: str = "kubeadm.k8s.io/v1beta4") -> dict[str, Any]:
    return {"apiVersion": api_version, "kind": kind}


def _api_endpoint(config: ClusterConfig, name: str) -> dict[str, Any]:
    return {"advertiseAddress": config.nodes[name].cluster_ip, "bindPort": API_PORT}


def _arguments(flags: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in flags.items()]
