"""The subnets, the API's endpoint, DNS, kube-proxy and the addons, as settings."""

import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from ... import catalog
from ...config.addons import CNI_KEYS
from ...config.network import API_PORT
from .description import Description, leaves
from .nodes import is_unset

#: By the name of a workload that only that addon has.
_NETWORKS = {"calico-node": "calico", "cilium": "cilium", "kube-router": "kube-router"}
_NETWORKS |= {"kube-flannel": "flannel", "kube-flannel-ds": "flannel"}
_ADDONS = {
    "metrics-server": "metricsServer",
    "cert-manager": "certManager",
    "local-path-provisioner": "localPath",
    "speaker": "metallb",
    "argocd-server": "argoCd",
    "envoy-gateway": "envoyGateway",
    "snapshot-controller": "csiSnapshots",
}
#: For these fields of kube-proxy, zero or false is not the same as no value.
_ZERO_COUNTS = re.compile(r"maxPerCore|min|tcp(Established|CloseWait)Timeout|oomScoreAdj|masqueradeBit|localhostNode.*")
_SLIPWAYS_FIELDS = ("apiVersion", "kind", "mode", "clusterCIDR", "hostnameOverride", "kubeconfig")
#: Slipway's manifest sets these itself, or has nothing that they could name.
_CALICO_OWN = re.compile(r"FELIX_(TYPHA.*|.*MTU|HEALTH.*|IPV6SUPPORT)")


def describe(found: Description) -> None:
    _subnets(found)
    _endpoint(found)
    _dns(found)
    _kube_proxy(found)
    _addons(found)


def _subnets(found: Description) -> None:
    first = found.first
    manager = {flag: values[-1] for flag, values in first.flags_of("kube-controller-manager").items()}
    pods = manager.get("cluster-cidr") or first.document("kubeadm-config").get("networking", {}).get("podSubnet")
    if not pods:
        found.refuse("network.podSubnet", "is unknown. Add networking.podSubnet to the ConfigMap kubeadm-config.")
    services = first.flags_of("kube-apiserver")["service-cluster-ip-range"][-1]
    for key, text in (("podSubnet", pods or ""), ("serviceSubnet", services)):
        found.put(("network", key), text.split(",") if "," in text else text)
    # Calico hands out blocks of its own, and its nodes then need no whole /24 each.
    usual = {4: 24, 6: 64} if manager.get("allocate-node-cidrs") == "true" else {4: 26, 6: 122}
    for version in (ip_network(each).version for each in (pods or "").split(",") if each):
        size = manager.get(f"node-cidr-mask-size-ipv{version}") or manager.get("node-cidr-mask-size")
        found.put(("network", "nodePrefix" if version == 4 else "nodePrefixV6"), int(size or usual[version]))
    found.put("network.dnsDomain", first.document("kubelet.config").get("clusterDomain"))
    if manager.get("cluster-name", "kubernetes") != "kubernetes":
        found.put("clusterName", manager["cluster-name"])


def _endpoint(found: Description) -> None:
    first, config = found.first, found.first.document("kubeadm-config")
    endpoint = urlsplit(f"//{config.get('controlPlaneEndpoint', '')}")
    address = next(iter(first.lines("endpoint-address")), endpoint.hostname)
    own = {"localhost", "127.0.0.1", "::1", *first.nodes, *(ip for node in first.nodes.values() for ip in node.ips)}
    if found.where(lambda survey: survey.has_local_proxy):
        found.put("apiEndpoint.localPort", API_PORT)
    if address and address not in own and ("apiEndpoint", "localPort") not in found.settings:
        found.put("apiEndpoint", {"mode": "external", "address": address, "port": endpoint.port or API_PORT})
        found.kept.append(f"The load balancer or kube-vip at {address}.")
    else:
        found.differs.append("Each node reaches the API through a load balancer of its own, at 127.0.0.1:7443.")
        # Kubespray has every pod network call localhost, also in a cluster that has no worker yet.
        if first.has_file("/etc/ssl/etcd/ssl/ca-key.pem") or "scheduler.config" in first.items:
            found.put("apiEndpoint.localPort", API_PORT)
    names = {*config.get("apiServer", {}).get("certSANs", ()), endpoint.hostname or "localhost"}
    always = re.compile(r"localhost|127\.0\.0\.1|kubernetes(\.default(\.svc(\..*)?)?)?")
    found.put("apiEndpoint.extraSans", sorted(name for name in map(str, names) if not always.fullmatch(name)))


def _dns(found: Description) -> None:
    found.put("network.coreDns", "kept")
    services = dict(line.split() for line in found.first.lines("dns.services"))
    address = services.get("coredns") or services.get("kube-dns")
    if address is None or "kube-system/coredns" not in found.first.lines("workloads"):
        found.refuse("network.coreDns", "the cluster has no Deployment and Service of CoreDNS. Install it first.")
        return
    subnet = found.first.flags_of("kube-apiserver")["service-cluster-ip-range"][-1].split(",")[0]
    if ip_address(address) != ip_network(subnet)[10]:
        found.put("network.dnsAddress", address)
    found.kept.append(f"CoreDNS at {address}, with any autoscaler and node-local cache. No upgrade changes it.")


def _kube_proxy(found: Description) -> None:
    if "kube-system/kube-proxy" not in found.first.lines("workloads"):
        found.put("kubeProxy.mode", "none")
        return
    config = found.first.document("kube-proxy")
    found.put("kubeProxy.mode", config.get("mode") or "iptables")
    for path, value in leaves(config).items():
        is_zero = is_unset(path, value) or value == 0
        is_set = value is not None if _ZERO_COUNTS.fullmatch(str(path[-1])) else not is_zero
        if is_set and path[-1] not in _SLIPWAYS_FIELDS and (path, value) != (("bindAddress",), "0.0.0.0"):
            found.settings["kubeProxy", "config", *path] = value


def _addons(found: Description) -> None:
    names = {line.rpartition("/")[2] for line in found.first.lines("workloads")}
    cni = next((cni for name, cni in _NETWORKS.items() if name in names), "none")
    found.put("network.cni", cni)
    keys = [*filter(None, [CNI_KEYS.get(cni)]), *(key for name, key in _ADDONS.items() if name in names)]
    if found.first.text("gateway.channel"):
        keys.append("gatewayApi")
        found.put("addons.gatewayApi.channel", found.first.text("gateway.channel"))
    for key in keys:
        found.put(("addons", key, "managed"), False)
    if keys:
        found.kept.append(f"These addons, until you set `managed: true`: {', '.join(keys)}.")
    if cni == "calico":
        _calico(found)
    if found.first.text("cilium.store") == "etcd":
        found.refuse(
            "addons.cilium", "stores its data in etcd, as a client that Slipway does not know. Move it to CRDs."
        )


def _calico(found: Description) -> None:
    """These take effect when Calico is handed over, so that it then treats traffic as it does now."""
    first, container = found.first, found.first.document("calico.container")
    variables = {each["name"]: each.get("value") for each in container.get("env", ())}
    if "ETCD_ENDPOINTS" in variables:
        found.refuse("addons.calico", "stores its data in etcd. Move it to Kubernetes' datastore first.")
    uses_ipip = any(line.split()[:1] in (["Always"], ["CrossSubnet"]) for line in first.lines("calico.tunnels"))
    if first.text("calico.backend") == "bird":
        found.put("addons.calico.encapsulation", "ipip" if uses_ipip else "bgp")
    running = re.search(r":v(\d+\.\d+)\.", container.get("image", ""))
    alike = [each for each in catalog.addon_versions("calico") if running and catalog.minor_of(each) == running[1]]
    found.put("addons.calico.version", max(alike, key=catalog.numbers, default=None))
    mtu = variables.get("FELIX_VXLANMTU") or variables.get("FELIX_IPINIPMTU")
    found.put("addons.calico.mtu", int(mtu or 0) or None)
    felix = [
        {"name": name, "value": value}
        for name, value in variables.items()
        if name.startswith("FELIX_") and value and not _CALICO_OWN.fullmatch(name)
    ]
    if felix:
        pod = {"spec": {"template": {"spec": {"containers": [{"name": "calico-node", "env": felix}]}}}}
        found.put("addons.calico.patches", [{"kind": "DaemonSet", "name": "calico-node", "merge": pod}])
