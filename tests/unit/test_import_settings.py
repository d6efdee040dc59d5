"""What `slipway import` makes of an inventory's variables. tests/engine/test_import.py has the real Ansible."""

import base64

import pytest
import yaml

from components.cli.importer import refusals
from components.cli.importer.ansible import Inventory
from components.cli.importer.translate import translate
from components.config import ConfigError, parse
from tests.servers import certificate_for

TEMPLATE = "{{ lookup('env', 'X') }}"
ADMISSION = {"kube_apiserver_admission_control_config_file": True}
PLUGINS = "kube_apiserver_enable_admission_plugins"


def imported(variables, own=None, workers=2, groups=None):
    """Returns the values of the file, the decisions, and the problems."""
    hosts = ["cp1", *(f"w{number}" for number in range(1, workers + 1))]
    of_hosts = {
        host: {"ansible_host": f"10.9.{number // 250}.{number % 250 + 1}", "ansible_user": "ops"}
        | {"kube_version": "1.34.3", **variables, **(own or {}).get(host, {})}
        for number, host in enumerate(hosts)
    }
    roles = {"all": hosts, "kube_control_plane": hosts[:1], "etcd": hosts[:1], "kube_node": hosts[1:]}
    result = translate(Inventory("hosts.ini", roles | (groups or {}), of_hosts), None)
    values = {key.removeprefix("slipway:"): value for key, value in yaml.safe_load(result.text())["config"].items()}
    return values, list(result.draft.decisions), result.problems


def clean(variables, *more, **named):
    values, _, problems = imported(variables, *more, **named)
    assert problems == []
    return values


@pytest.mark.parametrize(
    ("members", "flags"),
    [
        (["cp1"], {}),
        (["cp1", "w1", "w2"], {"cp1": True, "w1": True, "w2": True}),
        (["w1"], {"cp1": False, "w1": True}),
    ],
)
def test_the_etcd_group_is_carried_over(members, flags):
    values = clean({}, groups={"etcd": members})
    assert {name: node["etcd"] for name, node in values["nodes"].items() if "etcd" in node} == flags
    assert parse(values).etcd_members == members


def test_an_etcd_host_has_etcds_variables_and_none_of_the_clusters():
    of_the_cluster = {"kubelet_max_pods": 50, "kube_pods_subnet": "10.32.0.0/16"}
    own = {"cp1": of_the_cluster, "w1": of_the_cluster, "w2": {"etcd_quota_backend_bytes": 8589934592}}
    values, decisions, problems = imported(
        {"node_labels": {"a": "b"}}, own, groups={"etcd": ["w2"], "kube_node": ["w1"]}
    )
    assert values["nodes"]["w2"] == {"role": "etcd", "address": "10.9.0.3"} and problems == []
    assert values["kubelet"]["config"]["maxPods"] == 50 and values["network"]["podSubnet"] == "10.32.0.0/16"
    assert values["etcd"]["extraArgs"] == {"quota-backend-bytes": "8589934592"}
    assert not [line for line in decisions if "not the same" in line]


def at(values, key):
    for part in key.split("."):
        values = values[part]
    return values


@pytest.mark.parametrize(
    ("variables", "key", "value"),
    [
        ({PLUGINS: "NodeRestriction"}, "apiServer.extraArgs.enable-admission-plugins", "NodeRestriction"),
        ({"kube_apiserver_disable_admission_plugins": "A, B"}, "apiServer.extraArgs.disable-admission-plugins", "A,B"),
        ({"upstream_dns_servers": "192.0.2.53"}, "network.upstreamDns", ["192.0.2.53"]),
        ({"supplementary_addresses_in_ssl_keys": "api.example.org"}, "apiEndpoint.extraSans", ["api.example.org"]),
        ({"kube_feature_gates": "A=true,B=false"}, "featureGates", {"A": True, "B": False}),
        ({"https_proxy": "http://p:3128", "no_proxy": ["a.org", "b.org"]}, "proxy.noProxy", ["a.org", "b.org"]),
        ({"https_proxy": "http://p:3128", "no_proxy": "a.org,b.org"}, "proxy.noProxy", ["a.org", "b.org"]),
        ({"node_taints": "old:PreferNoSchedule"}, "nodes.cp1.taints", ["old:PreferNoSchedule"]),
        ({"kube_network_plugin": "none"}, "network.cni", "none"),
        ({"containerd_storage_dir": "/data/containerd/"}, "hosts.dataDirs", {"containerd": "/data/containerd"}),
        ({"etcd_data_dir": "/data/etcd"}, "hosts.dataDirs", {"etcd": "/data/etcd"}),
        ({"kubelet_custom_flags": ["--v 3", "--a=b --c"]}, "kubelet.extraArgs", {"v": "3", "a": "b", "c": "true"}),
        ({"dns_memory_limit": "300Mi"}, "coredns.resources.limits.memory", "300Mi"),
        (
            {"coredns_external_zones": [{"zones": ["corp:53"], "nameservers": "192.0.2.53"}]},
            "coredns.zones",
            {"corp": ["192.0.2.53"]},
        ),
        ({"audit_policy_custom_rules": "- level: Metadata\n"}, "security.auditLog.rules", [{"level": "Metadata"}]),
        (
            {"apiserver_extra_volumes": [{"name": "logs", "hostPath": "/srv/a", "mountPath": "/a", "writable": True}]},
            "apiServer.extraVolumes.logs",
            {"hostPath": "/srv/a", "mountPath": "/a", "readOnly": False},
        ),
        # These bring the defaults of Kubespray that they depend on.
        ({"kubelet_cpu_manager_policy": "static"}, "kubelet.config.systemReserved", {"cpu": "600m"}),
        ({"kubelet_fail_swap_on": False}, "kubelet.config.memorySwap", {"swapBehavior": "LimitedSwap"}),
        ({"etcd_heartbeat_interval": 500}, "etcd.extraArgs", {"heartbeat-interval": "500", "election-timeout": "5000"}),
    ],
)
def test_a_variable_becomes_its_key(variables, key, value):
    assert at(clean(variables), key) == value


def test_the_usual_data_directories_and_a_registry_as_its_own_mirror_need_no_key():
    mirrors = [{"prefix": "docker.io", "mirrors": [{"host": "https://registry-1.docker.io"}]}]
    usual = {"etcd_data_dir": "/var/lib/etcd", "containerd_storage_dir": "/var/lib/containerd"}
    assert clean(usual | {"containerd_registries_mirrors": mirrors}).keys().isdisjoint({"hosts", "mirror"})


def test_a_login_is_one_that_a_registry_with_tokens_takes():
    logins = [{"registry": host, "username": "me", "password": "x"} for host in ("registry-1.docker.io", "ghcr.io")]
    values = clean({"containerd_registry_auth": logins})
    assert values["registries"] == {"docker.io": {"username": "me"}, "ghcr.io": {"username": "me"}}
    assert "mirror" not in values


def test_the_ca_of_an_oidc_issuer_is_carried_over(tmp_path):
    pem = certificate_for(tmp_path, "sso.example.org")[0].read_text()
    oidc = {"kube_oidc_auth": True, "kube_oidc_url": "https://sso.example.org", "kube_oidc_client_id": "k8s"}
    values = clean(oidc | {"kube_oidc_ca_cert": base64.b64encode(pem.encode()).decode()})
    assert values["security"]["oidc"]["ca"] == pem


@pytest.mark.parametrize(
    ("variables", "key"),
    [
        ({"kube_version": None}, "kubernetesVersion"),
        ({"kube_version": "v1.20.0"}, "kubernetesVersion"),
        ({"kube_version": TEMPLATE}, "kubernetesVersion"),
        ({"kube_network_plugin": "kube-ovn"}, "network.cni"),
        ({"kube_network_plugin": TEMPLATE}, "network.cni"),
        ({"kube_pods_subnet": TEMPLATE}, "network.podSubnet"),
        ({"kube_service_addresses": ["10.0.0.0/20"]}, "network.serviceSubnet"),
        ({"ipv6_stack": "perhaps"}, "network.podSubnet"),
        ({"kube_network_node_prefix": "{{ nowhere }}"}, "network.nodePrefix"),
        ({"dns_domain": TEMPLATE, "cluster_name": "prod"}, "network.dnsDomain"),
        ({"cluster_name": {"__ansible_vault": "x"}}, "network.dnsDomain"),
        ({"cloud_provider": TEMPLATE}, "cloudProvider"),
        ({"kube_proxy_mode": TEMPLATE}, "kubeProxy.mode"),
        ({"calico_ipip_mode": TEMPLATE}, "addons.calico.encapsulation"),
        ({"enable_nodelocaldns": TEMPLATE}, "addons.nodeLocalDns.enabled"),
        ({"loadbalancer_apiserver": {"address": TEMPLATE}}, "apiEndpoint.mode"),
        ({"etcd_data_dir": TEMPLATE}, "hosts.dataDirs.etcd"),
        ({"ansible_host": TEMPLATE}, "nodes.w1.address"),
        ({"ip": "{{ ansible_default_ipv4.address }}"}, "nodes.w1.ip"),
    ],
)
def test_what_cannot_be_read_for_a_lasting_key_needs_a_decision_and_is_no_default(variables, key):
    values, _, problems = imported(variables)
    assert at(values, key) == "TO BE DECIDED"
    assert any(line.startswith(f"slipway:{key.replace('w1', '*')}: is TO BE DECIDED, as ") for line in problems)
    with pytest.raises(ConfigError, match=f"slipway:{key}: "):
        parse(values)


def test_nodes_that_disagree_on_a_lasting_key_need_a_decision():
    values, _, _ = imported({"kube_pods_subnet": "10.1.0.0/16"}, {"w2": {"kube_pods_subnet": "10.2.0.0/16"}})
    assert values["network"]["podSubnet"] == "TO BE DECIDED"
    assert clean({}, {"cp1": {"kube_pods_subnet": "10.1.0.0/16"}})["network"]["podSubnet"] == "10.1.0.0/16"


@pytest.mark.parametrize(
    ("variables", "key"),
    [
        ({"cluster_name": "My Cluster"}, "network.dnsDomain"),
        ({"kube_network_node_prefix": 12}, "network.nodePrefix"),
        ({"loadbalancer_apiserver": {"address": "no address"}}, "apiEndpoint.address"),
    ],
)
def test_a_lasting_key_that_is_refused_stays_in_the_file(variables, key):
    values, _, problems = imported(variables)
    assert at(values, key) and problems


def admission_file_of(values):
    text = values["apiServer"]["files"]["admission-control-config-file"]["content"]
    return {plugin["name"]: plugin["configuration"] for plugin in yaml.safe_load(text)["plugins"]}


def test_admission_plugins_come_with_their_settings_in_one_file():
    values = clean(
        ADMISSION
        | {PLUGINS: ["EventRateLimit", "PodSecurity"], "kube_pod_security_use_default": True}
        | {"kube_apiserver_admission_event_rate_limits": {"all": {"type": "Server", "qps": "20", "burst": 40}}}
    )
    plugins = admission_file_of(values)
    assert plugins["EventRateLimit"]["limits"] == [{"type": "Server", "qps": 20, "burst": 40}]
    assert plugins["PodSecurity"]["defaults"]["enforce"] == "baseline"
    assert plugins["PodSecurity"]["exemptions"] == {"namespaces": ["kube-system"]}


def test_pod_security_is_carried_over_only_where_kubespray_enforced_it():
    wanted = {"kube_pod_security_use_default": True, "kube_pod_security_default_enforce": "restricted"}
    assert clean(wanted | ADMISSION | {PLUGINS: ["PodSecurity"]})["security"]["podSecurity"]["enforce"] == "restricted"
    values, decisions, _ = imported(wanted)
    assert "security" not in values and any("does nothing without" in line for line in decisions)


@pytest.mark.parametrize("plugin", ["EventRateLimit", "ImagePolicyWebhook"])
def test_a_plugin_without_its_settings_is_left_out_and_refused(plugin):
    values, decisions, _ = imported({PLUGINS: [plugin, "AlwaysPullImages"]})
    assert values["apiServer"]["extraArgs"] == {"enable-admission-plugins": "AlwaysPullImages"}
    assert any(f"{plugin} was left out" in line for line in decisions)
    with pytest.raises(ConfigError, match=f"has {plugin}, which needs settings"):
        parse(values | {"apiServer": {"extraArgs": {"enable-admission-plugins": plugin}}})


def test_a_flag_that_names_a_file_needs_a_decision():
    _, decisions, _ = imported({"kube_kubeadm_apiserver_extra_args": {"tracing-config-file": "/etc/tracing.yaml"}})
    assert any("tracing-config-file names a file" in line for line in decisions)


def test_a_label_that_many_nodes_may_not_have_takes_one_line_and_one_more_parse(monkeypatch):
    calls = []
    monkeypatch.setattr(refusals, "parse", lambda values: (calls.append(1), parse(values)))
    labels = {"node_labels": {"team": "Data Platform", "zone": "a"}, "kube_pods_subnet": "10.128.0.0/14"}
    values, decisions, problems = imported(labels, workers=300)
    [line] = [line for line in decisions if "node_labels" in line]
    assert "nodes.*.labels.team" in line and line.endswith("(cp1, w1 to w300)")
    assert len(calls) == 2 and not problems
    assert parse(values).nodes["w300"].labels == {"zone": "a"}


def test_references_that_multiply_are_refused_at_a_limit():
    chain = {f"v{depth}": f"{{{{ v{depth + 1} }}}}" * 9 for depth in range(12)} | {"v12": "x"}
    _, decisions, _ = imported(chain | {"event_ttl_duration": "{{ v0 }}"})
    assert any("event_ttl_duration: has over 1,000 references" in line for line in decisions)


def test_groups_become_pools_that_change_no_node():
    runtime = {"name": "nvidia", "type": "io.containerd.runc.v2", "options": {"SystemdCgroup": "true"}}
    gpu = {"node_taints": ["gpu:NoSchedule"], "containerd_additional_runtimes": [runtime]}
    own = {f"w{number}": gpu | {"node_labels": {"gpu": "yes", "rack": f"r{number}"}} for number in (1, 2)}
    groups = {
        "GPU_nodes": ["w1", "w2"],
        "a_rack": ["w2", "w3"],
        "spare": ["w4"],
        "prod": ["cp1", "w1", "w2", "w3", "w4"],
    }
    values = clean({}, own, workers=4, groups=groups)
    assert values["nodePools"].keys() == {"gpu-nodes", "spare"}
    assert values["nodePools"]["gpu-nodes"]["labels"] == {"gpu": "yes"}
    assert values["nodes"]["w2"] == {
        "role": "worker",
        "address": "10.9.0.3",
        "labels": {"rack": "r2"},
        "pool": "gpu-nodes",
    }
    for node in parse(values).nodes["w1"], parse(values).nodes["w2"]:
        runtimes = node.containerd.config["plugins"]["io.containerd.cri.v1.runtime"]["containerd"]["runtimes"]
        assert runtimes["nvidia"] == {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
        assert node.labels.keys() == {"gpu", "rack"} and len(node.taints) == 1
    assert not parse(values).nodes["w3"].taints
