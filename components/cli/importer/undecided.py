"""Keys that get no default when their variable cannot be read. Most cannot change once the cluster exists."""

from .draft import Draft

_FAMILIES = ("ipv4_stack", "ipv6_stack", "enable_dual_stack_networks")
#: By key, the variables that decide it.
_DECIDED_BY = {
    "network.cni": ("kube_network_plugin",),
    "network.podSubnet": ("kube_pods_subnet", "kube_pods_subnet_ipv6", *_FAMILIES),
    "network.serviceSubnet": ("kube_service_addresses", "kube_service_addresses_ipv6", *_FAMILIES),
    "network.nodePrefix": ("kube_network_node_prefix",),
    "network.nodePrefixV6": ("kube_network_node_prefix_ipv6",),
    "network.dnsDomain": ("dns_domain", "cluster_name"),
    "cloudProvider": ("cloud_provider",),
    "kubeProxy.mode": ("kube_proxy_mode", "kube_proxy_remove"),
    "addons.calico.encapsulation": ("calico_ipip_mode", "calico_vxlan_mode", "calico_network_backend"),
    "addons.cilium.kubeProxyReplacement": ("cilium_kube_proxy_replacement",),
    "addons.nodeLocalDns.enabled": ("enable_nodelocaldns",),
    "addons.localPath.defaultClass": ("local_path_provisioner_is_default_storageclass",),
    "apiEndpoint.address": ("kube_vip_address",),
    "apiEndpoint.mode": (
        "loadbalancer_apiserver",
        "loadbalancer_apiserver_localhost",
        "kube_vip_enabled",
        "kube_vip_controlplane_enabled",
    ),
    "hosts.dataDirs.containerd": ("containerd_storage_dir",),
    "hosts.dataDirs.etcd": ("etcd_data_dir",),
}


def leave_undecided(draft: Draft) -> None:
    for key, names in _DECIDED_BY.items():
        draft.leave_open_if_unreadable(tuple(key.split(".")), *names)
