"""The raw settings of the kubelet and kube-proxy are checked against their fields."""

import re
import subprocess

import pytest

from components import catalog
from components.config import ConfigError, parse
from components.config.component_fields import ADDED_IN, ANY_KEY, KUBE_PROXY, KUBELET
from components.documents import to_yaml
from tests.lab.tools import recipes
from tests.samples import control_plane, five_nodes, values, worker


def kubelet(**fields):
    return {"kubelet": {"config": fields}}


def proxy(**fields):
    return {"kubeProxy": {"config": fields}}


@pytest.mark.parametrize(
    ("changes", "key", "says"),
    [
        (kubelet(maxpods=200), "kubelet.config.maxpods", "would ignore it. The nearest is maxPods."),
        (kubelet(**{"max-pods": 200}), "kubelet.config.max-pods", "The nearest is maxPods."),
        (kubelet(evictionHrad={}), "kubelet.config.evictionHrad", "The nearest is evictionHard."),
        (kubelet(swapBehavior="a"), "kubelet.config.swapBehavior", "The nearest is memorySwap.swapBehavior."),
        (kubelet(colour="red"), "kubelet.config.colour", "Remove it"),
        (kubelet(authorization={"mod": "a"}), "kubelet.config.authorization.mod", "The nearest is mode."),
        (kubelet(reservedMemory=[{"numanode": 0}]), "kubelet.config.reservedMemory[0].numanode", "numaNode"),
        (kubelet(failSwapOn="no"), "kubelet.config.failSwapOn", "is a string. Give true or false."),
        (kubelet(maxPods="200"), "kubelet.config.maxPods", "Give a whole number"),
        (kubelet(maxPods=True), "kubelet.config.maxPods", "Give a whole number"),
        (kubelet(kubeReserved={"cpu": 1}), "kubelet.config.kubeReserved.cpu", "Give a string, in quotes"),
        (kubelet(clusterDNS="10.96.0.10"), "kubelet.config.clusterDNS", "Give a list"),
        (kubelet(defaultPodSysctls={}), "kubelet.config.defaultPodSysctls", "is new in Kubernetes 1.37"),
        (kubelet(healthzPort=0), "kubelet.config.healthzPort", "health check"),
        (kubelet(healthzBindAddress="203.0.113.11"), "kubelet.config.healthzBindAddress", "Use 0.0.0.0"),
        (kubelet(registerNode=False), "kubelet.config.registerNode", "no node could join"),
        (kubelet(staticPodPath="/etc/pods"), "kubelet.config.staticPodPath", "under a worker's kubelet"),
        ({"nodes": five_nodes(w1=worker(101, **kubelet(maxpods=9)))}, "nodes.w1.kubelet.config.maxpods", "maxPods"),
        (
            {"nodes": five_nodes(cp2=control_plane(12, **kubelet(staticPodPath="")))},
            "nodes.cp2.kubelet.config.staticPodPath",
            "on a control plane",
        ),
        (proxy(strictARP=True), "kubeProxy.config.strictARP", "The nearest is ipvs.strictARP."),
        (proxy(conntrack={"maxpercore": 0}), "kubeProxy.config.conntrack.maxpercore", "The nearest is maxPerCore."),
    ],
)
def test_a_wrong_field_gets_one_line(changes, key, says):
    with pytest.raises(ConfigError) as refusal:
        parse(values(**changes))
    [line] = str(refusal.value).splitlines()
    assert line.startswith(f"slipway:{key}: ") and says in line


def test_what_is_accepted():
    settings = kubelet(memoryThrottlingFactor=1, maxPods=2e2, healthzBindAddress="0.0.0.0", tlsCurvePreferences=[29])
    nodes = five_nodes(w1=worker(101, **kubelet(staticPodPath="", evictionHard={"memory.available": "1Gi"})))
    assert parse(values(nodes=nodes, **settings)).kubelet.config["maxPods"] == 200


def example_of(shape, field=""):
    """Every field, with a value of its type. The strings are durations, but for the one that is a time."""
    if isinstance(shape, dict):
        return {"cpu" if key == ANY_KEY else key: example_of(inner, key) for key, inner in shape.items()}
    if isinstance(shape, list):
        return [example_of(shape[0])]
    text = "2024-01-05T00:00:00Z" if field == "timeAdded" else "1m"
    return {bool: True, int: 1, float: 0.5, str: text, object: 1}[shape]


BUILT_FROM_SOURCE = [
    pytest.param(version, marks=pytest.mark.slow)
    for version in (recipes.VALIDATED_VERSION, *recipes.SUPPORTED_VERSIONS)
]


@pytest.mark.parametrize("version", [*recipes.KUBERNETES_VERSIONS, *BUILT_FROM_SOURCE])
def test_kubeadm_knows_the_same_fields_and_types(version, tmp_path):
    too_new = {field for field, minor in ADDED_IN.items() if catalog.numbers(minor) > catalog.numbers(version)}
    (tmp_path / "config.yaml").write_text(
        to_yaml(
            {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": version},
            {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **example_of(KUBELET)},
            {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
            | example_of(KUBE_PROXY),
        )
    )
    command = [recipes.kubernetes(version).folder() / "kubeadm", "config", "images", "list", "--config", "config.yaml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert set(re.findall(r'unknown field \\?"([^"\\]+)', result.stderr)) == too_new
