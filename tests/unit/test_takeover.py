"""From surveys to a stack file, and to what is refused."""

import subprocess
import tomllib

import pytest

from components.config import parse
from components.config.layers import layered
from components.plan.takeover import differences
from components.plan.takeover.control_plane import key_name
from components.plan.takeover.found import describe
from components.plan.takeover.survey import Survey
from components.transport.scripts import HOST
from tests.lab.scenarios.other_tools.host_files import ENCRYPTION
from tests.surveys import items_of, stack_of, surveys


def described(hosts=None):
    return describe(surveys(hosts or items_of()), "cp1")


def problems(found, values):
    return [str(each) for each in differences.problems(parse(values), found)]


def test_only_what_is_not_kubeadms_own_becomes_a_setting():
    found = described()
    values = stack_of(found)
    assert problems(found, values) == []
    assert values["apiServer"]["extraArgs"] == {
        "event-ttl": "2h",
        "enable-admission-plugins": "AlwaysPullImages",
        "disable-admission-plugins": "NodeRestriction",
    }
    assert values["etcd"] == {"extraArgs": {"election-timeout": "5000"}}
    assert values["kubelet"] == {"config": {"clusterDNS": ["169.254.25.10"], "maxPods": 99}, "extraArgs": {"v": "2"}}
    assert values["nodes"]["w1"]["kubelet"] == {"config": {"address": "203.0.113.101"}}
    assert values["containerd"]["config"]["plugins"] == {
        "io.containerd.cri.v1.runtime": {"enable_unprivileged_ports": False}
    }
    assert values["kubeProxy"] == {
        "mode": "ipvs",
        "config": {"conntrack": {"maxPerCore": 0}, "ipvs": {"strictARP": True}},
    }
    assert values["security"] == {
        "encryptSecrets": True,
        **dict.fromkeys(("audit", "disableProfiling", "kubeletCertificates"), False),
    }
    assert (values["network"]["dnsAddress"], values["apiEndpoint"]["localPort"]) == ("10.233.0.3", 6443)
    calico = values["addons"]["calico"]
    assert (calico["managed"], calico["version"], calico["mtu"]) == (False, "3.31.7", 1400)
    assert "RETURN" in str(calico["patches"]) and values["addons"]["metricsServer"] == {"managed": False}


def test_members_that_are_not_the_control_planes_make_etcd_separate():
    found = described(items_of(("cp1", "cp2", "w1", "e1"), members=("cp2", "w1", "e1")))
    duties = {name: node.duties for name, node in parse(stack_of(found)).nodes.items()}
    assert duties == {"cp1": "api-server", "cp2": "api-server+etcd", "w1": "worker+etcd", "e1": "etcd"}
    assert problems(found, stack_of(found)) == []


def test_a_load_balancer_that_only_the_hosts_can_name_is_kept_by_its_address():
    hosts = items_of(("cp1",), members=("cp1",))
    hosts["cp1"] |= {
        "kubeadm-config": "controlPlaneEndpoint: lb.kubernetes.local:8443",
        "endpoint-address": "203.0.113.5",
    }
    assert stack_of(described(hosts))["apiEndpoint"] == {
        "mode": "external",
        "address": "203.0.113.5",
        "port": 8443,
        "extraSans": ["lb.kubernetes.local"],
    }


EDITS = [
    ("w1", "containerd.version", "v2.3.6", "v1.7.27", "w1: its runtime is not containerd 2"),
    ("w1", "containerd.config", "SystemdCgroup = true", "", "w1: its runtime is not containerd 2"),
    (
        "w1",
        "containerd.config",
        "version = 3",
        'version = 3\nroot = "/data"',
        "w1: containerd or the kubelet has a dir",
    ),
    ("w1", "containerd.config", "BinaryName", "password = 'hidden'\nBinaryName", "has a registry's password"),
    ("w1", "kubelet.version", "1.35.4", "1.35.1", "the nodes run 1.35.1, 1.35.4"),
    ("w1", "kubelet.unit", "system.slice", "kube.slice", "has a Slice"),
    ("w1", "hostname", "w1", "other", "lacks w1"),
    ("w1", "ca", "the", "another", "nodes.w1: is not in the cluster of cp1"),
    ("cp1", "nodes", "w1|True", "w1|False", "w1: is not healthy"),
    ("cp1", "nodes", "w1|", "w9|True|203.0.113.9||{}\nw1|", "lacks w9"),
    ("cp1", "nodes", "203.0.113.12", "10.0.0.12", "is a Node at 10.0.0.12, and its etcd or API server is at"),
    ("cp1", "members", '"peerURLs"', '"isLearner": true, "peerURLs"', "etcd at 203.0.113.11"),
    ("cp1", "calico.container", "FELIX_VXLANMTU", "ETCD_ENDPOINTS", "stores its data in etcd"),
    ("cp2", "etcd.variables", "/var/lib/etcd", "/data/etcd", "cp2: etcd has its data outside"),
    ("cp2", "files", "/etc/ssl/etcd/ssl/ca-key.pem", "", "cp2: lacks the key of etcd's CA"),
    ("cp2", "files", "/etc/kubernetes/pki/ca.key", "", "cp2: lacks the key of a CA"),
    ("cp2", "manifest.kube-apiserver", "2h", "3h", "cp1 and cp2 differ in event-ttl"),
    ("cp2", "manifest.kube-apiserver", "bind-address=::", "secure-port=443", "cp2: its API server has another port"),
    ("cp2", "manifest.kube-apiserver", "event-ttl", "etcd-servers-overrides", "separate etcd for events"),
    ("cp2", "manifest.kube-scheduler", "::", "http://hidden@proxy", "cp2: a static pod has a password in a URL"),
    ("cp2", "manifest.kube-scheduler", "100m", "1", "cp2: has kubeadm patches"),
    ("cp2", "kubelet.config", "{", "{{", "a host has a file that cannot be read"),
]


@pytest.mark.parametrize(("name", "item", "old", "new", "says"), EDITS)
def test_what_is_refused(name, item, old, new, says):
    hosts = items_of()
    hosts[name][item] = hosts[name][item].replace(old, new)
    assert says in "\n".join(map(str, described(hosts).refusals))


def test_all_refusals_come_at_once():
    hosts, chosen = items_of(), [EDITS[index] for index in (0, 4, 8, 13, 16)]
    for name, item, old, new, _ in chosen:
        hosts[name][item] = hosts[name][item].replace(old, new)
    said = "\n".join(problems(described(hosts), stack_of(described())))
    assert all(says in said for *_, says in chosen)


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        ({"kubernetesVersion": "1.36.4"}, 'kubernetesVersion: is "1.36.4", and the cluster has "1.35.4"'),
        (
            {"kubelet": {"config": {"maxPods": 50}}},
            "kubelet.config.maxPods: on cp1, cp2, w1 is 50, and the cluster has 99",
        ),
        ({"apiServer": {"extraArgs": {"v": "3"}}}, 'apiServer.extraArgs.v: is "3", and the cluster has unset'),
        ({"security": {"encryptSecrets": False}}, "security.encryptSecrets: is false"),
        ({"network": {"podSubnet": "10.244.0.0/16"}}, "network.podSubnet: is"),
        ({"addons": {"calico": {"managed": True}}}, "addons.calico.managed: would change pods that run"),
        ({"nodes": {"w1": {"taints": ["a:NoExecute"]}}}, "nodes.w1: would get the taint a:NoExecute"),
        ({"nodes": {"w1": {"ip": "203.0.113.9"}}}, "nodes.ip: on w1 is"),
        ({"nodes": {"w2": {"role": "worker", "address": "203.0.113.9", "offline": True}}}, "nodes.w2: is offline"),
        ({"artifacts": {"containerd": {"version": "2.1.0", "sha256": {"amd64": "0" * 64}}}}, "may not read the data"),
    ],
)
def test_a_stack_file_that_differs_is_refused(edit, says):
    found = described()
    [problem] = problems(found, layered(stack_of(found), edit))
    assert says in problem


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("", "", "key"), ("secretbox", "aescbc", ""), ("- secrets", "- secrets\n    - configmaps", "")],
)
def test_no_key_leaves_the_host_and_only_one_form_of_its_file_is_converted(tmp_path, old, new, name):
    (tmp_path / "keys").write_text(ENCRYPTION.replace(old, new) if old else ENCRYPTION)
    script = f'scripts={HOST}; source "$scripts/lib/survey.sh"; without_keys keys'
    reported = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True)
    assert "YW4gZXhh" not in reported and key_name(Survey({"encryption": reported})) == name


def test_no_password_of_containerd_or_of_a_proxy_leaves_the_host(tmp_path):
    lines = ["[host.'https://me:hunter2@mirror'.header]", "X-Key = ['hunter2']", "[auth]", "password = 'hunter2'"]
    (tmp_path / "config").write_text("\n".join([*lines, "identitytoken = ''", "username = 'me'"]))
    script = f'scripts={HOST}; source "$scripts/lib/survey.sh"; without_secrets cat config'
    reported = tomllib.loads(subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True))
    assert "hunter2" not in str(reported)
    assert reported["auth"] == {"password": "hidden", "identitytoken": "", "username": "me"}
