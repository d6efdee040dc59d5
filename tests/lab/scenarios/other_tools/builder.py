"""Runs kubeadm as each tool does, and applies its addons client-side."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import yaml

from components import catalog
from components.addons import kube_router
from components.config import parse
from tests.lab.machines import hub
from tests.lab.machines.host import address_of
from tests.lab.machines.lab import Lab
from tests.lab.process import run
from tests.lab.stack_file import lab_settings
from tests.lab.tools import recipes
from tests.lab.tools.files import artifact_settings
from tests.lab.tools.sources import ARCH

from . import etcd_service, host_files

KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf"
_TOKEN, _CERTIFICATE_KEY = "abcdef.0123456789abcdef", "ab" * 32
_SUBNETS = {"podSubnet": "10.233.64.0/18", "serviceSubnet": "10.233.0.0/18"}


def _kind(kind, **fields):
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": kind, **fields}


def _flags(**flags):
    return [{"name": name.replace("_", "-"), "value": value} for name, value in flags.items()]


@dataclass(frozen=True)
class Builder:
    lab: Lab
    names: tuple
    #: Those that run Kubespray's etcd service. With none, the cluster is plain kubeadm's.
    members: tuple = ()
    version: str = recipes.KUBERNETES_VERSIONS[0]

    @property
    def control_planes(self):
        return [name for name in self.names if name.startswith("cp")]

    def build(self):
        nodes = [name for name in self.names if not name.startswith("e")]
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._install, nodes))
            if self.members:
                self._start_etcd(pool)
        self._init()
        for name in nodes[1:]:
            self._join(name)
        self._apply_addons()

    def inventory(self):
        login = {"ansible_user": "ops", "ansible_ssh_private_key_file": str(self.lab.private_key)}
        groups = {"kube_control_plane": self.control_planes, "etcd": self.members}
        groups["kube_node"] = [name for name in self.names if not name.startswith("e")]
        hosts = {name: {"ansible_host": address_of(name)} for name in self.names}
        children = {group: {"hosts": dict.fromkeys(names)} for group, names in groups.items()}
        return yaml.safe_dump({"all": {"hosts": hosts, "vars": login, "children": children}})

    def _on(self, name, script, files=()):
        writes = (f"mkdir -p {path.rpartition('/')[0]}; printf %s {shlex.quote(files[path])} >{path}" for path in files)
        return self.lab.host(name).run("\n".join([*writes, script]))

    def _install(self, name):
        def fetch(program, key=""):
            version = artifact_settings()[key]["version"] if key else self.version
            return f"curl -fsS http://{hub.ADDRESS}:{hub.FILES_PORT}/{catalog.url(program, version, ARCH)[8:]}"

        kubeadm = recipes.kubernetes(self.version).folder() / "kubeadm"
        images = run(kubeadm, "config", "images", "list", "--kubernetes-version", self.version).split()
        [pause] = (image for image in images if "/pause:" in image)
        prefix = "/usr/local" if self.members else "/usr"
        script = f"""
            mkdir -p /opt/cni/bin /etc/kubernetes/manifests; cd {prefix}/bin
            {fetch("containerd", "containerd")} | tar -xzC {prefix}
            {fetch("cni-plugins", "cniPlugins")} | tar -xzC /opt/cni/bin
            {fetch("crictl", "crictl")} | tar -xz
            {fetch("runc", "runc")} >runc; {fetch("kubeadm")} >kubeadm
            {fetch("kubelet")} >kubelet; {fetch("kubectl")} >kubectl
            chmod +x runc kube*
            sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
            systemctl daemon-reload; systemctl enable -q containerd kubelet; systemctl start containerd
        """
        if not self.members:
            self._on(name, script, host_files.of_packages(pause))
            return
        script += """
            mkdir -p /etc/kubernetes/ssl; ln -s ssl /etc/kubernetes/pki
            ctr oci spec | sed 's/"soft": 1024/"soft": 1000/' >/etc/containerd/cri-base.json
            systemctl restart containerd
        """
        files = host_files.of_kubespray(name, pause)
        if name in self.control_planes:
            files |= host_files.of_kubesprays_control_plane()
            script += "systemctl enable -q --now k8s-certs-renew.timer"
        self._on(name, script, files)

    def _start_etcd(self, pool):
        url = self.lab.hub.serve_files(recipes.etcd(etcd_service.TAG).folder(), 8082)
        files = etcd_service.files(self.members, self.control_planes)
        start = f"cd /usr/local/bin; curl -fsSO {url}/etcd; chmod +x etcd; systemctl enable -q --now etcd"
        list(pool.map(lambda name: self._on(name, start if name in self.members else "", files[name]), files))

    def _node(self, name):
        return {"name": name, "ignorePreflightErrors": ["all"], "taints": []}

    def _cluster(self):
        cluster = _kind("ClusterConfiguration", kubernetesVersion=self.version, networking=_SUBNETS)
        if not self.members:
            return cluster
        client, config = f"{etcd_service.SSL}/node-{self.names[0]}", "/etc/kubernetes/kubescheduler-config.yaml"
        etcd = {"endpoints": [f"https://{address_of(name)}:2379" for name in self.members]}
        etcd |= {"caFile": f"{etcd_service.SSL}/ca.pem", "certFile": f"{client}.pem", "keyFile": f"{client}-key.pem"}
        keys, shared = "/etc/kubernetes/ssl/secrets_encryption.yaml", _flags(bind_address="::", profiling="False")
        return cluster | {
            "clusterName": "cluster.local",
            "certificatesDir": "/etc/kubernetes/ssl",
            "controlPlaneEndpoint": f"{address_of(self.names[0])}:6443",
            "etcd": {"external": etcd},
            "dns": {"disabled": True},
            "apiServer": {
                "certSANs": ["localhost", "127.0.0.1", "lb-apiserver.kubernetes.local"],
                "extraArgs": shared + _flags(encryption_provider_config=keys, event_ttl="1h0m0s", apiserver_count="1"),
            },
            "controllerManager": {"extraArgs": shared + _flags(node_cidr_mask_size_ipv4="24")},
            "scheduler": {
                "extraArgs": shared + _flags(config=config),
                "extraVolumes": [{"name": "config", "hostPath": config, "mountPath": config, "readOnly": True}],
            },
        }

    def _init(self):
        first = self.names[0]
        init = _kind("InitConfiguration", nodeRegistration=self._node(first), certificateKey=_CERTIFICATE_KEY)
        init["bootstrapTokens"] = [{"token": _TOKEN}]
        kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
        proxy = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
        proxy |= {"mode": "nftables", "conntrack": {"maxPerCore": 0}}
        text = yaml.safe_dump_all([init, self._cluster(), kubelet | host_files.KUBELET_IN_THE_LAB, proxy])
        file = "/etc/kubernetes/kubeadm-config.yaml"
        self._on(first, f"kubeadm init --upload-certs --config {file}", {file: text})
        if self.members:
            edit = "sed 's,server: .*,server: https://127.0.0.1:6443,'"
            self._on(first, f"{KUBECTL} -n kube-system get cm/kube-proxy -oyaml | {edit} | {KUBECTL} replace -f-")

    def _join(self, name):
        token = {"token": _TOKEN, "apiServerEndpoint": f"{address_of(self.names[0])}:6443"}
        discovery = {"bootstrapToken": token | {"unsafeSkipCAVerification": True}}
        join = _kind("JoinConfiguration", nodeRegistration=self._node(name), discovery=discovery)
        file = "/etc/kubernetes/kubeadm-client.conf"
        script, files = f"kubeadm join --config {file}", {}
        if name in self.control_planes:
            join["controlPlane"] = {"certificateKey": _CERTIFICATE_KEY}
        elif self.members:
            files = host_files.local_proxy(self.control_planes)
            script += "\nsed -i 's,server: .*,server: https://localhost:6443,' /etc/kubernetes/kubelet.conf"
            script += "\nsystemctl restart kubelet"
        self._on(name, script, files | {file: json.dumps(join)})

    def _apply_addons(self):
        settings = lab_settings() | {"network": {"cni": "kube-router", **_SUBNETS}}
        config = parse(settings)
        objects = kube_router.objects(config, config.addons.kube_router)
        [daemon_set] = (each["spec"] for each in objects if each["kind"] == "DaemonSet")
        daemon_set["selector"]["matchLabels"] = daemon_set["template"]["metadata"]["labels"] = {
            "k8s-app": "kube-router",
            "tier": "node",
        }
        host = "localhost" if self.members else address_of(self.names[0])
        text = yaml.safe_dump_all(objects).replace("value: 127.0.0.1", f"value: {host}").replace("'7443'", "'6443'")
        script = f"{KUBECTL} apply -f /root/network.yaml; {KUBECTL} -n kube-system delete secrets --all"
        if self.members:
            script += f"""
                sed -i 's/disabled: true/disabled: false/' /etc/kubernetes/kubeadm-config.yaml
                kubeadm init phase addon coredns --print-manifest --config /etc/kubernetes/kubeadm-config.yaml |
                    sed 's/ name: kube-dns/ name: coredns/; s/10.233.0.10/10.233.0.3/; s/170Mi/300Mi/' |
                    {KUBECTL} apply -f-
            """
        script += f"\n{KUBECTL} wait --for=condition=Ready nodes --all --timeout=120s"
        script += f"\n{KUBECTL} -n kube-system rollout status deployment/coredns --timeout=120s"
        self._on(self.names[0], script, {"/root/network.yaml": text})
