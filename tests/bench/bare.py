"""The yardstick: kubeadm by SSH, as parallel as it allows, with the lab's downloads, units and pod network."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from components import catalog
from components.addons import kube_router
from components.config.downloads import downloads
from components.config.stack_file import read_values
from components.documents import to_yaml
from components.steps.files import containerd
from components.transport.scripts import script
from components.transport.shell import assignments
from tests.lab.machines.host import address_of
from tests.lab.scenarios.cluster import lab_node
from tests.lab.tools.sources import ARCH

_FUNCTIONS = Path(__file__).with_name("bare.sh").read_text()
_KUBEADM = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
_FIRST = "cp1"


class BareCluster:
    def __init__(self, lab, values):
        self._lab, self._values = lab, values | {"apiEndpoint": {"mode": "external", "address": address_of(_FIRST)}}
        self._config = read_values(self._values).config
        self._token, self._key = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}", secrets.token_hex(32)

    def create(self):
        config = self._config
        objects = to_yaml(*kube_router.objects(config, config.addons.kube_router))
        with ThreadPoolExecutor(16) as pool:
            installed = {name: pool.submit(self._install, name) for name in config.nodes}

            def join(*names):
                for name in names:
                    installed[name].result()
                    self._run(name, "join")

            installed[_FIRST].result()
            self._run(_FIRST, "init")
            jobs = [pool.submit(join, *config.control_planes[1:]), *(pool.submit(join, w) for w in config.workers)]
            self._run(_FIRST, "apply", objects=objects)
            for job in jobs:
                job.result()
        self._run(_FIRST, "await_ready")

    def add(self, name):
        self._config = read_values(self._values | {"nodes": self._values["nodes"] | {name: lab_node(name)}}).config
        self._install(name)
        self._run(name, "join")
        self._run(_FIRST, "await_ready")

    def upgrade(self, version):
        self._config = config = read_values(self._values | {"kubernetesVersion": version}).config
        programs = self._downloads(lambda program: program in catalog.KUBERNETES_PROGRAMS)
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda name: self._run(name, "stage", downloads=programs), config.nodes))
        for name in (*config.control_planes, *config.workers):
            self._run(_FIRST, "drain", node=name)
            self._run(name, "upgrade", verb=["apply", version, "--yes"] if name == _FIRST else ["node"])
            self._run(_FIRST, "uncordon", node=name)
        self._run(_FIRST, "await_ready")

    def _run(self, name, function, **variables):
        variables["version"] = self._config.kubernetes_version
        variables["wanted_images"] = "." if name.startswith("cp") else "/(pause|kube-proxy|coredns):"
        self._lab.host(name).run(f"{assignments(variables)}{_FUNCTIONS}{function}")

    def _downloads(self, is_wanted):
        wanted = (each for each in downloads(self._config) if is_wanted(each.program))
        return [f"{each.program} {each.sha256[ARCH]} {each.url(ARCH, self._config.mirror.files)}" for each in wanted]

    def _install(self, name):
        mirrors = containerd.hosts_tomls(self._config)
        files = {
            "/etc/kubeadm.yaml": self._creating() if name == _FIRST else self._joining(name),
            "/etc/containerd/config.toml": containerd.config_toml(self._config, name),
            "/etc/crictl.yaml": "runtime-endpoint: unix:///run/containerd/containerd.sock",
            "/etc/slipway/units.env": "SWAP=keep",
            **{f"/etc/slipway/registries/{registry}/hosts.toml": text for registry, text in mirrors.items()},
            **{f"/etc/systemd/system/{u}.service": script(f"units/{u}.service") for u in ("containerd", "kubelet")},
        }
        self._run(name, "install", files=files, downloads=self._downloads(bool))

    def _creating(self):
        config, network = self._config, self._config.network
        init = {"bootstrapTokens": [{"token": self._token}], "certificateKey": self._key}
        cluster = {
            "kubernetesVersion": config.kubernetes_version,
            "controlPlaneEndpoint": f"{address_of(_FIRST)}:6443",
            "networking": {"podSubnet": network.pod_subnet, "serviceSubnet": network.service_subnet},
        }
        proxy = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "mode": config.kube_proxy.mode}
        return to_yaml(
            self._node("InitConfiguration") | init,
            _KUBEADM | {"kind": "ClusterConfiguration"} | cluster,
            {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"} | config.kubelet.config,
            proxy | {"kind": "KubeProxyConfiguration"} | config.kube_proxy.config,
        )

    def _joining(self, name):
        token = {"apiServerEndpoint": f"{address_of(_FIRST)}:6443", "token": self._token}
        join = {"discovery": {"bootstrapToken": token | {"unsafeSkipCAVerification": True}}}
        join |= {"controlPlane": {"certificateKey": self._key}} if name.startswith("cp") else {}
        return to_yaml(self._node("JoinConfiguration") | join)

    def _node(self, kind):
        return _KUBEADM | {"kind": kind, "nodeRegistration": {"ignorePreflightErrors": ["SystemVerification", "Swap"]}}
