"""What a rolling update restarts for a changed key. The host decides by comparing files; this tells the operator."""

from collections.abc import Iterable

from ..config.roles import Capabilities

_API, _MANAGER, _SCHEDULER = "kube-apiserver", "kube-controller-manager", "kube-scheduler"
_CONTROL_PLANE = (_API, _MANAGER, _SCHEDULER, "kube-vip")
_ORDER = ("etcd", *_CONTROL_PLANE, "containerd", "kubelet", "kube-proxy", "the load balancer")
#: By the key under which a host records the setting. A test holds this to plan/settings.py.
RESTARTS: dict[str, tuple[str, ...]] = {
    "kubernetesVersion": ("etcd", _API, _MANAGER, _SCHEDULER, "kubelet"),
    **dict.fromkeys(("featureGates", "security.disableProfiling"), (_API, _MANAGER, _SCHEDULER, "kubelet")),
    **dict.fromkeys(("artifacts.containerd.version", "artifacts.runc.version"), ("containerd",)),
    **dict.fromkeys(("containerd.config", "proxy", "proxyPassword"), ("containerd",)),
    **dict.fromkeys(("kubelet.config", "kubelet.extraArgs", "network.upstreamDns"), ("kubelet",)),
    **dict.fromkeys(("security.kubeletCertificates", "addons.nodeLocalDns"), ("kubelet",)),
    **dict.fromkeys(("apiServer", "security.audit", "security.auditLog", "security.encryptSecrets"), (_API,)),
    **dict.fromkeys(("security.oidc", "security.podSecurity", "security.restrictAnonymous"), (_API,)),
    **dict.fromkeys(("artifacts.cniPlugins.version", "artifacts.crictl.version", "apiEndpoint.extraSans"), ()),
    "controllerManager": (_MANAGER,),
    "scheduler": (_SCHEDULER,),
    "etcd": ("etcd", _API),
    "etcdMembers": (_API,),
    "kubeProxy.mode": ("kube-proxy",),
    **{f"artifacts.{key}.version": () for key in ("crun", "runsc", "runscShim")},
    "images.haproxy": ("the load balancer",),
    "images.kubeVip": ("kube-vip",),
}


def restarted_by(keys: Iterable[str], node: Capabilities) -> list[str]:
    found = {program for key in keys for program in RESTARTS.get(key, ())}
    if not node.runs_api_server:
        found.difference_update(_CONTROL_PLANE)
    if not node.runs_etcd:
        found.discard("etcd")
    if not node.has_node_object:
        found.discard("the load balancer")
    return [each for each in _ORDER if each in found]
