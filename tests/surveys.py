"""Surveys of a small Kubespray cluster, as host/lib/survey.sh reports them."""

import base64
import json

from components.plan.takeover.survey import Survey

IPS = {"cp1": "203.0.113.11", "cp2": "203.0.113.12", "w1": "203.0.113.101", "e1": "203.0.113.21"}
VERSION = "1.35.4"
CONTAINERD = """version = 3
[plugins."io.containerd.cri.v1.runtime"]
enable_selinux = false
enable_unprivileged_ports = false
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
BinaryName = "/usr/local/bin/runc"
"""
_CONTAINERDS_DEFAULTS = """[plugins."io.containerd.cri.v1.runtime"]
enable_selinux = false
enable_unprivileged_ports = true
"""
_KEYS = "resources: [{resources: [secrets], providers: [{secretbox: {keys: [{name: key}]}}, {identity: {}}]}]"


def _pod(name, cpu, *flags):
    container = {"image": f"registry.k8s.io/{name}:v{VERSION}", "command": [name, *(f"--{flag}" for flag in flags)]}
    return json.dumps({"spec": {"containers": [container | {"resources": {"requests": {"cpu": cpu}}}]}})


def _node(name):
    kubelet = {"clusterDomain": "cluster.local", "clusterDNS": ["169.254.25.10"], "address": IPS[name], "maxPods": 99}
    return {
        "hostname": name,
        "ca": "the CA",
        "kubelet.arguments": "kubelet\n--v=2\n--config\n/etc/kubernetes/kubelet-config.yaml",
        "kubelet.version": f"Kubernetes v{VERSION}",
        "kubelet.config": json.dumps(kubelet | {"rotateCertificates": True, "syncFrequency": "0s"}),
        "kubelet.unit": "Slice=system.slice\nIPAddressDeny=",
        "containerd.version": "containerd github.com/containerd/containerd/v2 v2.3.6",
        "containerd.config": CONTAINERD,
        "containerd.default": _CONTAINERDS_DEFAULTS,
    }


def _control_plane(name, names, members):
    api_flags = (f"advertise-address={IPS[name]}", "service-cluster-ip-range=10.233.0.0/18", "event-ttl=2h")
    api_flags += ("client-ca-file=/etc/kubernetes/ssl/ca.crt", "enable-admission-plugins=AlwaysPullImages")
    api_flags += ("encryption-provider-config=/etc/kubernetes/ssl/secrets_encryption.yaml", "bind-address=::")
    manager_flags = ("cluster-cidr=10.233.64.0/18", "allocate-node-cidrs=false", "cluster-name=cluster.local")
    listed = [{"peerURLs": [f"https://{IPS[n]}:2380"], "clientURLs": [f"https://{IPS[n]}:2379"]} for n in members]
    felix = [
        {"name": "FELIX_DEFAULTENDPOINTTOHOSTACTION", "value": "RETURN"},
        {"name": "FELIX_VXLANMTU", "value": "1400"},
    ]
    items = {
        "manifest.kube-apiserver": _pod("kube-apiserver", "250m", *api_flags),
        "manifest.kube-controller-manager": _pod("kube-controller-manager", "200m", *manager_flags),
        "manifest.kube-scheduler": _pod("kube-scheduler", "100m", "bind-address=::"),
        "encryption": _KEYS,
        "members": json.dumps({"members": listed}),
        "nodes": "\n".join(f"{each}|True|{IPS[each]}||{{}}" for each in names if each != "e1"),
        "workloads": "\n".join(f"kube-system/{n}" for n in ("coredns", "kube-proxy", "calico-node", "metrics-server")),
        "kubeadm-config": f"controlPlaneEndpoint: {IPS['cp1']}:6443",
        "kube-proxy": "{mode: ipvs, conntrack: {maxPerCore: 0, min: null}, ipvs: {syncPeriod: 0s, strictARP: true}}",
        "dns.services": "coredns 10.233.0.3",
        "calico.container": json.dumps({"image": "quay.io/calico/node:v3.31.5", "env": felix}),
    }
    for each in members:
        items[f"health.https://{IPS[each]}:2379"] = '{"health":"true"}'
        items[f"version.https://{IPS[each]}:2379"] = '{"etcdserver":"3.6.10"}'
    return items


def items_of(names=("cp1", "cp2", "w1"), members=("cp1", "cp2")):
    """Returns each host's items, for a test to edit."""
    hosts = {}
    for name in names:
        items, files = ({}, []) if name == "e1" else (_node(name), ["/etc/kubernetes/kubelet.conf"])
        if name.startswith("cp"):
            items |= _control_plane(name, names, members)
            files += [f"/etc/kubernetes/pki/{each}.key" for each in ("ca", "front-proxy-ca", "sa")]
        if name.startswith("w"):
            files.append("/etc/kubernetes/manifests/nginx-proxy.yml")
        if name in members:
            variables = ["DATA_DIR=/var/lib/etcd", f"INITIAL_ADVERTISE_PEER_URLS=https://{IPS[name]}:2380"]
            variables += ["ELECTION_TIMEOUT=5000", "EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True"]
            items |= {"etcd.arguments": "etcd", "etcd.variables": "\n".join(f"ETCD_{each}" for each in variables)}
            files.append("/etc/ssl/etcd/ssl/ca-key.pem")
        hosts[name] = items | {"files": "\n".join(files)}
    return hosts


def surveys(hosts):
    return {name: Survey(items) for name, items in hosts.items()}


def as_reported(items):
    return "\n".join(f"item.{key}={base64.b64encode(text.encode()).decode()}" for key, text in items.items())


def stack_of(found):
    """Returns the values that an import would write."""
    values = found.values() | {"adopt": True, "firstControlPlane": "cp1"}
    for name, node in values["nodes"].items():
        node["address"] = IPS[name]
    return values
