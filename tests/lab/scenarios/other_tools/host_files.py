"""The units and the configs that each tool puts on a node."""

import json

from components import catalog
from tests.lab.machines import hub
from tests.lab.machines.host import address_of

REGISTRIES = ("docker.io", "registry.k8s.io")
#: The lab's hosts need these, whoever builds their cluster.
KUBELET_IN_THE_LAB = {
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
}
_CONTAINERD = """version = 3
root = "/var/lib/containerd"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
enable_unprivileged_ports = false
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
{spec}
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
{runc}
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "{pause}"
[plugins."io.containerd.cri.v1.images".registry]
config_path = "/etc/containerd/certs.d"
"""
_HAPROXY = """global
  # nginx does not share its port either.
  noreuseport
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  retries 3
  option redispatch 1
listen api
  bind 127.0.0.1:6443
"""
ENCRYPTION = """apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources:
    - secrets

    providers:
    - secretbox:
        keys:
        - name: key
          secret: YW4gZXhhbXBsZSBrZXkgb2YgdGhlIGxhYiwgMzIgQi4=
    - identity: {}
"""


def _unit(*lines):
    return "\n".join(
        ["[Service]", *lines, "Restart=always", "RestartSec=2", "[Install]", "WantedBy=multi-user.target\n"]
    )


def _containerd(units, binaries, **settings):
    mirror = f'[host."http://{hub.ADDRESS}:{hub.REGISTRY_PORT}"]\ncapabilities = ["pull", "resolve"]\n'
    lines = (f"ExecStart={binaries}/containerd", "Type=notify", "Delegate=yes", "KillMode=process", "LimitCORE=0")
    files = {f"/etc/containerd/certs.d/{name}/hosts.toml": mirror for name in REGISTRIES}
    files["/etc/crictl.yaml"] = "runtime-endpoint: unix:///run/containerd/containerd.sock\n"
    return files | {
        "/etc/containerd/config.toml": _CONTAINERD.format(**settings),
        f"{units}/containerd.service": _unit(*lines),
    }


def of_packages(pause):
    units = "/usr/lib/systemd/system"
    logins = "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
    drop_in = [
        "[Service]",
        "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
        "EnvironmentFile=-/etc/default/kubelet",
        "ExecStart=",
        f"ExecStart=/usr/bin/kubelet {logins} --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $EXTRA\n",
    ]
    return _containerd(units, "/usr/bin", spec="", runc="", pause=pause) | {
        f"{units}/kubelet.service": _unit("ExecStart=/usr/bin/kubelet"),
        f"{units}/kubelet.service.d/10-kubeadm.conf": "\n".join(drop_in),
        "/etc/default/kubelet": 'EXTRA="--v 1"\n',
    }


def of_kubespray(name, pause):
    flags = [
        *(f"--node-ip={address_of(name)}", f"--hostname-override={name}", "--v=2"),
        *("--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf", "--kubeconfig=/etc/kubernetes/kubelet.conf"),
        "--config=/etc/kubernetes/kubelet-config.yaml",
    ]
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **KUBELET_IN_THE_LAB}
    kubelet |= {
        "authentication": {"anonymous": {"enabled": False}, "x509": {"clientCAFile": "/etc/kubernetes/ssl/ca.crt"}},
        "staticPodPath": "/etc/kubernetes/manifests",
        "cgroupDriver": "systemd",
        "address": address_of(name),
        "rotateCertificates": True,
        "clusterDomain": "cluster.local",
        "clusterDNS": ["10.233.0.3"],
        "kubeReserved": {"cpu": "100m", "memory": "256Mi"},
        "systemReserved": {"cpu": "200m", "memory": "512Mi"},
        "resolvConf": "/etc/resolv.conf",
    }
    units = "/etc/systemd/system"
    spec, runc = 'base_runtime_spec = "/etc/containerd/cri-base.json"', 'BinaryName = "/usr/local/bin/runc"'
    return _containerd(units, "/usr/local/bin", spec=spec, runc=runc, pause=pause) | {
        f"{units}/kubelet.service": _unit(
            "EnvironmentFile=/etc/kubernetes/kubelet.env", "ExecStart=/usr/local/bin/kubelet $ARGS"
        ),
        "/etc/kubernetes/kubelet.env": f'ARGS="{" ".join(flags)}"\n',
        "/etc/kubernetes/kubelet-config.yaml": json.dumps(kubelet),
    }


def of_kubesprays_control_plane():
    scheduler = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    scheduler["clientConnection"] = {"kubeconfig": "/etc/kubernetes/scheduler.conf"}
    return {
        "/etc/kubernetes/kubescheduler-config.yaml": json.dumps(scheduler),
        "/etc/kubernetes/ssl/secrets_encryption.yaml": ENCRYPTION,
        "/etc/systemd/system/k8s-certs-renew.service": "[Service]\nExecStart=/bin/true\n",
        "/etc/systemd/system/k8s-certs-renew.timer": "[Timer]\nOnCalendar=monthly\n[Install]\nWantedBy=timers.target\n",
    }


def local_proxy(control_planes):
    container = {"name": "nginx-proxy", "image": catalog.image("haproxy"), "command": ["haproxy", "-db", "-f", "/c"]}
    container["volumeMounts"] = [{"name": "config", "mountPath": "/c"}]
    spec = {"hostNetwork": True, "containers": [container], "terminationGracePeriodSeconds": 3}
    spec["volumes"] = [{"name": "config", "hostPath": {"path": "/etc/nginx"}}]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "nginx-proxy", "namespace": "kube-system"}}
    servers = "".join(f"  server {name} {address_of(name)}:6443\n" for name in control_planes)
    return {
        "/etc/nginx/proxy.cfg": _HAPROXY + servers,
        "/etc/kubernetes/manifests/nginx-proxy.yml": json.dumps(pod | {"spec": spec}),
    }
