import datetime
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.config import ConfigError, parse, rules
from components.config.arguments import as_stack_values
from components.config.private_key import read_private_key
from components.config.reference import reference
from components.config.stack_file import read_stack_file
from tests.golden import assert_golden
from tests.lab.folders import CHECKOUT
from tests.samples import control_plane, five_nodes, values, worker

SHA = "a" * 64


def problems(**changes):
    with pytest.raises(ConfigError) as refusal:
        parse(values(**changes))
    return str(refusal.value).split("\n")


def w1(**keys):
    return {"nodes": five_nodes(w1=worker(101) | keys)}


def network(**keys):
    return {"network": {"cni": "kube-router", **keys}}


def pool(addresses, **keys):
    return {"addons": {"metallb": {"pools": {"a": {"addresses": [addresses], **keys}}}}}


REFUSALS = [
    ({"kubernetesVersion": "1.29.3"}, "kubernetesVersion", "Use one of 1.33.0-1.33.13, 1.34.0-"),
    ({"kubernetesVersion": "1.34.99"}, "kubernetesVersion", "not supported. Use one of 1.33.0-"),
    ({"kubernetesVersion": "1.3"}, "kubernetesVersion", "YAML reads an unquoted 1.30 as the number 1.3"),
    ({"kubernetesVersion": "latest"}, "kubernetesVersion", "not supported"),
    ({"kubernetesVersion": None}, "kubernetesVersion", "is required"),
    ({"nodes": None}, "nodes", "is required"),
    ({"nodes": []}, "nodes", "Give a mapping"),
    ({"nodes": {"w1": worker(101)}}, "nodes", "has no control plane"),
    ({"firstControlPlane": None}, "firstControlPlane", "Name one of cp1, cp2, cp3"),
    ({"firstControlPlane": "w1"}, "firstControlPlane", "is not a control plane"),
    ({"nodes": five_nodes(cp1=control_plane(11, role_="x"))}, "nodes.cp1.role_", "The nearest is role"),
    ({"nodes": five_nodes(cp1={"role": "master", "address": "a"})}, "nodes.cp1.role", "'worker' or 'etcd'"),
    ({"nodes": five_nodes(W_3=worker(103))}, "nodes.W_3", "lower-case letters"),
    ({"nodes": five_nodes(w1={"role": "worker"})}, "nodes.w1.address", "is required"),
    ({"nodes": five_nodes(w1=None)}, "nodes.w1", "is empty"),
    ({"netwrok": {}}, "netwrok", "The nearest is network"),
    (w1(host="a"), "nodes.w1.host", "The nearest is address"),
    (w1(prot=22), "nodes.w1.prot", "The nearest is port"),
    (w1(user="ops"), "nodes.w1.user", "It may belong at nodes.w1.ssh.user"),
    (network(podCIDR="10.1.0.0/16"), "network.podCIDR", "The nearest is podSubnet"),
    (network(service_subnet="10.1.0.0/16"), "network.service_subnet", "The nearest is serviceSubnet"),
    (network(mtu=1400), "network.mtu", "It may belong at addons.calico.mtu"),
    (network(colour="red"), "network.colour", "The keys here are cni, podSubnet"),
    ({"podCIDR": "10.1.0.0/16"}, "podCIDR", "It may belong at network.podSubnet"),
    ({"colour": "red"}, "colour", "is not a known key. docs/configuration.md lists them all"),
    ({"kubelet": {"maxPods": 9}}, "kubelet.maxPods", "It belongs at kubelet.config.maxPods"),
    (w1(kubelet={"maxPods": 9}), "nodes.w1.kubelet.maxPods", "It belongs at nodes.w1.kubelet.config.maxPods"),
    ({"kubeProxy": {"strictARP": True}}, "kubeProxy.strictARP", "It belongs at kubeProxy.config.ipvs.strictARP"),
    ({"sshPrivatKey": "x"}, "sshPrivatKey", "The nearest is sshPrivateKey"),
    ({"apiEndpoint": {"address": "a"}}, "apiEndpoint.address", "would do nothing in the mode local"),
    ({"apiEndpoint": {"mode": "external"}}, "apiEndpoint.address", "is required"),
    ({"apiEndpoint": {"mode": "kube-vip", "address": "api.example.org"}}, "apiEndpoint.address", "cannot float"),
    ({"apiEndpoint": {"mode": "kube-vip", "address": "203.0.113.12"}}, "apiEndpoint.address", "the ip of cp2"),
    ({"apiEndpoint": {"port": 443}}, "apiEndpoint.port", "only for the mode external"),
    ({"kubeProxy": {"mode": "none"}}, "kubeProxy.mode", "nothing else would serve"),
    (network(upstreamDns=["127.0.0.53"]), "network.upstreamDns[0]", "not a loopback one"),
    (network(upstreamDns=["10.96.0.10"]), "network.serviceSubnet", "a server of network.upstreamDns"),
    (network(podSubnet=["10.1.0.0/16", "10.2.0.0/16"]), "network.podSubnet", "two of one IP family"),
    (w1(ip=["203.0.113.101", "2001:db8::1"]), "nodes.w1.ip", "is IPv4, then IPv6, and network.podSubnet is IPv4"),
    (w1(ssh={"hostKey": "ssh-rsa AAAA"}), "nodes.w1.ssh.hostKey", "Ed25519 or ECDSA"),
    ({"proxy": {"http": "http://a:b@proxy"}}, "proxy.http", "must not hold credentials"),
    ({"proxy": {"noProxy": ["a"]}}, "proxy", "names no proxy"),
    ({"mirror": {"ca": "ca.pem"}}, "mirror.ca", "is not a certificate"),
    ({"security": {"oidc": {"issuerUrl": "http://a", "clientId": "b"}}}, "security.oidc.issuerUrl", "https://"),
    ({"security": {"kubeletCertificates": True}, "cloudProvider": "external"}, "security.kubeletCertificates", "cloud"),
    (w1(lost=True, offline=True), "nodes.w1.offline", "cannot be used with lost"),
    ({"nodes": five_nodes(cp1=control_plane(11, lost=True))}, "firstControlPlane", "is lost. Name one of cp2, cp3"),
    ({"nodes": five_nodes(cp1=control_plane(11, offline=True))}, "firstControlPlane", "cp1 is offline"),
    ({"recoverFrom": "cp2"}, "recoverFrom", "Name the survivor in both keys"),
    ({"maxUnavailable": 0}, "maxUnavailable", "like 20%"),
    ({"maxUnavailable": "150%"}, "maxUnavailable", "like 20%"),
    ({"maxUnavailable": True}, "maxUnavailable", "like 20%"),
    ({"reboot": "yes"}, "reboot", "whole number"),
    ({"apiServer": {"extraArgs": {"--v": "2"}}}, "apiServer.extraArgs.--v", "without --"),
    ({"apiServer": {"extraArgs": {"a": 1.1}}}, "apiServer.extraArgs.a", "in quotes"),
    ({"apiServer": {"extraArgs": {"a": "b\nc"}}}, "apiServer.extraArgs.a", "one line"),
    ({"apiServer": {"extraArgs": {"secure-port": 443}}}, "apiServer.extraArgs", "secure-port is set by Slipway"),
    ({"etcd": {"extraArgs": {"force-new-cluster": True}}}, "etcd.extraArgs", "is set by Slipway"),
    ({"scheduler": {"extraVolumes": {"a": {"hostPath": "b"}}}}, "scheduler.extraVolumes.a.hostPath", "absolute"),
    ({"backup": {"folder": "/opt//slipway/backups"}}, "backup.folder", "would not outlive"),
    ({"backup": {"keep": 0}}, "backup.keep", "at least 1"),
    (network(dnsDomain="Cluster.Local."), "network.dnsDomain", "not a DNS domain"),
    (w1(kubelet={"config": {"cgroupDriver": "x"}}), "nodes.w1.kubelet.config", "set by Slipway"),
    (w1(address="203.0.113.11"), "nodes.w1.address", "also the address of cp1"),
    (w1(ip="203.0.113.11"), "nodes.w1.ip", "also the ip of cp1"),
    (w1(address="w1.example.org"), "nodes.w1.ip", "is required"),
    (w1(address="127.0.0.1"), "nodes.w1.ip", "is required"),
    (w1(address="w1.example.org", ip="nope"), "nodes.w1.ip", "cannot be a node's address"),
    (w1(address="ops@w1:22"), "nodes.w1.address", "no user or port"),
    (w1(address="-oProxyCommand=x"), "nodes.w1.address", "not a host name"),
    (w1(address="203.0.113.999"), "nodes.w1.address", "not a host name"),
    (w1(port=70000), "nodes.w1.port", "at most 65535"),
    (w1(port=True), "nodes.w1.port", "whole number"),
    (w1(labels={"bad key": "x"}), "nodes.w1.labels.bad key", "not a label key"),
    (w1(labels={"a": "x y"}), "nodes.w1.labels.a", "not a label value"),
    (w1(labels={"a": "x\n"}), "nodes.w1.labels.a", "not a label value"),
    (w1(labels={"a": 1.1}), "nodes.w1.labels.a", "Put it in quotes"),
    (w1(labels={"a": True}), "nodes.w1.labels.a", "Put it in quotes"),
    (w1(taints=["gpu=true"]), "nodes.w1.taints[0]", "key=value:Effect"),
    (w1(taints=["a:NoSchedule", "g pu:NoSchedule"]), "nodes.w1.taints[1]", "bad key or value"),
    (w1(taints=["a=1:NoSchedule", "a=2:NoSchedule"]), "nodes.w1.taints", "twice"),
    (w1(taints="a:NoSchedule"), "nodes.w1.taints", "Give a list"),
    (w1(schedulable=False), "nodes.w1.schedulable", "control planes only"),
    ({"nodes": {"cp1": control_plane(11, taints=["a:NoSchedule"])}}, "nodes", "keep CoreDNS off"),
    (network(serviceSubnet="10.244.0.0/20"), "network.serviceSubnet", "overlaps network.podSubnet"),
    (network(serviceSubnet="11.0.0.0/8"), "network.serviceSubnet", "a /12 to a /28"),
    (network(podSubnet="203.0.0.0/16"), "network.podSubnet", "the ip of cp1"),
    (
        network(podSubnet="10.244.0.0/22"),
        "network.podSubnet",
        "room for 4 nodes of a /24 each, and there are 5. Use a /21",
    ),
    (network(podSubnet="10.244.0.1/16"), "network.podSubnet", "Write 10.244.0.0/16"),
    (network(podSubnet="fd00::/48"), "network.serviceSubnet", "is IPv4, and network.podSubnet is IPv6"),
    (network(podSubnet="bad", serviceSubnet="10.244.0.0/16"), "network.podSubnet", "not a subnet"),
    ({"network": {"cni": "weave"}}, "network.cni", "not a choice"),
    ({"mirror": {"files": "mirror.example.org"}}, "mirror.files", "not a URL"),
    ({"images": {"haproxy": "haproxy"}}, "images.haproxy", "registry/name:tag"),
    ({"artifacts": {"runc": {"version": "9.9.9"}}}, "artifacts.runc.sha256", "not in the catalog"),
    ({"artifacts": {"runc": {"version": "9.9.9", "sha256": {"amd64": "x"}}}}, "artifacts.runc.sha256.amd64", "64 hex"),
    (
        {"artifacts": {"containerd": {"version": "1.7.1", "sha256": {"amd64": SHA}}}},
        "artifacts.containerd.version",
        "too old",
    ),
    ({"kubelet": {"config": {"cgroupDriver": "cgroupfs"}}}, "kubelet.config", "set by Slipway"),
    ({"containerd": {"config": {"plugins": 1}}}, "containerd.config", "set by Slipway"),
    ({"containerd": {"config": {"debug": {"level": None}}}}, "containerd.config", '"debug.level" has no value'),
    ({"addons": {"gatewayAPI": {}}}, "addons.gatewayAPI", "The nearest is gatewayApi"),
    ({"addons": {"metallb": None}}, "addons.metallb", "Write {enabled: true}"),
    ({"addons": {"gatewayApi": {"version": 1.5}}}, "addons.gatewayApi.version", "Put it in quotes"),
    ({"addons": {"gatewayApi": {"version": "1.1.0"}}}, "addons.gatewayApi.sha256", "not in the catalog"),
    ({"addons": {"csiSnapshots": {"version": "9.0.0"}}}, "addons.csiSnapshots.sha256", "not in the catalog"),
    ({"addons": {"calico": {"mtu": 1400}}}, "addons.calico", "would do nothing"),
    ({"addons": {"kubeRouter": {"enabled": False}}}, "addons.kubeRouter.enabled", "cannot switch the pod network off"),
    ({"addons": {"envoyGateway": {}}}, "addons.envoyGateway", "Enable addons.gatewayApi"),
    ({"addons": {"argoCd": {"patches": [{"kind": "Service"}]}}}, "addons.argoCd.patches[0]", "exactly one of merge"),
    (pool("203.0.113.96/28"), "addons.metallb.pools.a.addresses", "overlaps the ip of w1"),
    (pool("203.0.113.9-203.0.113.1"), "addons.metallb.pools.a.addresses[0]", "not a range"),
    (pool("203.0.113.240/28", protocol="bgp"), "addons.metallb.pools.a.protocol", "Add addons.metallb.peers"),
    ({"manifests": {"a": {}}}, "manifests.a", "exactly one of path"),
    ({"manifests": {"a": {"path": "a", "nodePath": "/a", "sha256": SHA}}}, "manifests.a", "exactly one of path"),
    ({"manifests": {"a": {"url": "https://example.org/a"}}}, "manifests.a.sha256", "is required"),
    ({"manifests": {"a": {"nodePath": "a", "sha256": SHA}}}, "manifests.a.nodePath", "absolute"),
    ({"manifests": {"a": {"nodePath": "/a", "sha256": SHA, "namespace": "b"}}}, "manifests.a.namespace", "nodePath"),
    (
        {"charts": {"a": {"repository": "https://example.org", "chart": "a"}}},
        "charts.a",
        "repository, chart and version",
    ),
    ({"charts": {"a": {"path": "a", "values": {"day": "2024-01-01 00:00:00 +0000 UTC"}}}}, "charts.a.values", "date"),
]


@pytest.mark.parametrize(("changes", "key", "says"), REFUSALS, ids=[f"{key}: {says}" for _, key, says in REFUSALS])
def test_one_mistake_gets_one_line(changes, key, says):
    [line] = problems(**changes)
    assert line.startswith(f"slipway:{key}: ")
    assert says in line
    assert len(line) < 260


def test_bad_values_do_not_hide_problems_between_keys():
    nodes = five_nodes(w1=worker(11, labels={"a": 1}), w2={"role": "boss"})
    lines = problems(kubernetesVersion="1.3", nodes=nodes, **network(serviceSubnet="10.244.0.0/20", mtu=1))
    assert sorted(line.split(": ")[0].removeprefix("slipway:") for line in lines) == [
        "kubernetesVersion",
        "network.mtu",
        "network.serviceSubnet",
        "nodes.w1.address",
        "nodes.w1.labels.a",
        "nodes.w2.address",
        "nodes.w2.role",
    ]


def test_more_than_5000_nodes():
    def stack(count):
        workers = {f"w{n}": {"role": "worker", "address": f"198.18.{n // 250}.{n % 250 + 1}"} for n in range(count - 1)}
        return {"nodes": {"cp1": control_plane(11)} | workers, **network(podSubnet="100.64.0.0/10")}

    assert len(parse(values(**stack(5000))).nodes) == 5000
    [line] = problems(**stack(5001))
    assert "has 5,001 nodes, and Kubernetes supports 5,000" in line


def test_credentials_in_a_url_are_refused_and_not_shown():
    [line] = problems(mirror={"files": "https://ops:hunter2@mirror.example.org"})
    assert "credentials" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    "chart",
    [
        {"values": "password=hunter2"},
        {"values": [{"password": "hunter2"}]},
        {"valuesFiles": [{"password": "hunter2"}]},
        {"patches": {"merge": {"stringData": {"a": "hunter2"}}}},
        {"patches": [{"kind": "Secret", "jsonPatch": {"value": "hunter2"}}]},
        {"values": {"password": b"hunter2"}},
    ],
)
def test_a_charts_value_in_the_wrong_place_is_not_shown(chart):
    [line] = problems(charts={"a": {"path": "a"} | chart})
    assert "hunter2" not in line


def from_the_library(chart_values):
    return parse(as_stack_values(values(charts={"a": {"path": Path("a"), "values": chart_values}}))).charts["a"]


def test_the_library_takes_numbers_as_keys_and_paths():
    chart = from_the_library({"tcp": {5432: "db/pg:5432"}, "files": (Path("/a"),)})
    assert (chart.path, chart.values) == ("a", {"tcp": {"5432": "db/pg:5432"}, "files": ["/a"]})


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    return value


def holding_itself():
    value = {}
    value.update(a=value, b=[value])
    return value


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"a": {"b": {1, 2}}}, "has a set at a.b, which JSON cannot hold"),
        ({"a": [datetime.date(2024, 1, 5)]}, r"has a date at a\[0\]"),
        ({"a": (each for each in "ab")}, "has a generator at a"),
        ({"a": {None: 1}}, "has a key at a that is not a string"),
        ({"a": float("nan")}, "not finite"),
        (nested(300), "nested more than 100 deep"),
        (nested(5000), "nested more than 100 deep"),
        (holding_itself(), "holds itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_check_ends_whatever_the_library_is_given(given, says):
    with pytest.raises(ConfigError, match=f"^slipway:charts.a.values: .*{says}"):
        from_the_library(given)


@pytest.mark.parametrize("key", [1, 1.5, None, ("a", "b")])
def test_a_key_that_is_not_a_string_is_refused(key):
    assert problems(nodes=five_nodes() | {key: worker(103)})
    assert problems(**w1(labels={key: "a"}))
    assert problems(ssh={key: "a"})


@pytest.mark.parametrize("depth", [300, 5000])
def test_deep_nesting_in_a_stack_file_is_refused(depth):
    with pytest.raises(ConfigError, match=r"^slipway:containerd.*nested more than 100 deep"):
        read_stack_file({"slipway:containerd": '{"a":' * depth + "1" + "}" * depth}, set())
    assert parse(values(containerd={"config": nested(90)})).containerd.config == nested(90)


def test_what_is_accepted():
    assert parse(values(kubernetesVersion="v1.34.3")).kubernetes_version == "1.34.3"
    assert parse(values(firstControlPlane=None, nodes={"only": control_plane(11)})).first == "only"
    one_address = five_nodes(w2=worker(101, port=2222, ip="203.0.113.102"))
    assert parse(values(nodes=one_address)).port_of("w2") == 2222
    newer_patch = {"1.36.99": {name: {"sha256": {"amd64": SHA}} for name in ("kubeadm", "kubelet", "kubectl")}}
    assert (
        parse(values(kubernetesVersion="1.36.99", artifacts={"kubernetes": newer_patch})).kubernetes_version
        == "1.36.99"
    )


def test_a_control_plane_runs_pods_only_without_workers_or_when_asked():
    taint = ["node-role.kubernetes.io/control-plane:NoSchedule"]
    assert list(map(str, parse(values()).taints_of("cp1"))) == taint
    assert parse(values(nodes={"cp1": control_plane(11)})).taints_of("cp1") == []
    assert parse(values(nodes=five_nodes(cp1=control_plane(11, schedulable=True)))).taints_of("cp1") == []


def test_warnings():
    def warnings(day, **changes):
        return [str(each) for each in rules.warnings(parse(values(**changes)), datetime.date.fromisoformat(day))]

    assert warnings("2027-06-28") == []
    assert "1.36 reached its end of life on 2027-06-28" in warnings("2027-06-29")[0]
    assert (
        "4 control planes survive no more failures than 3"
        in warnings("2027-01-01", nodes=five_nodes(cp4=control_plane(14)))[0]
    )


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=6,
)
PLACES = [
    *(
        lambda junk, key=key: {key: junk}
        for key in ("kubernetesVersion", "firstControlPlane", "nodes", "ssh", "mirror")
    ),
    *(lambda junk, key=key: w1(**{key: junk}) for key in ("role", "address", "ip", "port", "labels", "taints")),
    *(lambda junk, key=key: network(**{key: junk}) for key in ("cni", "podSubnet", "serviceSubnet", "nodePrefix")),
    lambda junk: {"artifacts": {"kubernetes": junk, "runc": junk}},
    lambda junk: network(upstreamDns=junk) | {"apiEndpoint": {"address": junk, "mode": "kube-vip"}, "proxy": junk},
    lambda junk: {"security": {"oidc": junk, "auditLog": junk}, "hosts": {"sysctls": junk}, "ssh": {"bastion": junk}},
    lambda junk: {"containerd": {"config": junk}},
    lambda junk: {"apiServer": {"extraArgs": {"a": junk}, "extraVolumes": junk}, "etcd": junk, "backup": junk},
    lambda junk: dict.fromkeys(("maxUnavailable", "recoverFrom", "forceDrain", "featureGates"), junk),
    lambda junk: {"addons": {"metallb": {"pools": junk, "patches": junk}, "csiSnapshots": junk}},
    lambda junk: {"manifests": {"a": junk, "b": {"url": junk}}, "charts": {"a": {"repository": junk}}},
]


@given(JSON)
def test_any_value_anywhere_is_accepted_or_refused_in_single_lines(junk):
    for place in PLACES:
        try:
            parse(values(**place(junk)))
        except ConfigError as error:
            assert len(str(error).splitlines()) == len(error.problems) > 0


@pytest.mark.parametrize(
    ("options", "file", "says"),
    [
        (["-t", "ed25519", "-N", ""], "key", None),
        (["-t", "ecdsa", "-m", "PEM", "-N", ""], "key", None),
        (["-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "secret"], "key", None),
        (["-t", "ed25519", "-Z", "chacha20-poly1305@openssh.com", "-N", "secret"], "key", "a cipher"),
        (["-t", "ecdsa", "-m", "PKCS8", "-N", "secret"], "key", "is encrypted as PKCS #8"),
        (["-t", "ed25519", "-N", ""], "key.pub", "is not a private key"),
        (["-t", "ed25519", "-N", ""], "other", "cannot be read"),
    ],
)
def test_private_key_files(tmp_path, options, file, says):
    subprocess.run(["ssh-keygen", "-q", *options, "-f", tmp_path / "key"], check=True)
    if says:
        with pytest.raises(ConfigError, match=f"slipway:ssh.privateKeyFile: .*{says}"):
            read_private_key(str(tmp_path / file))
    else:
        assert read_private_key(str(tmp_path / file)) == (tmp_path / file).read_text()


def test_the_reference_is_made_from_the_models():
    assert "| None |" not in reference(), "a key has no description"
    assert_golden(CHECKOUT / "docs" / "configuration.md", reference())
