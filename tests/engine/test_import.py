"""`slipway import`, with the real Ansible."""

import json
import os
import subprocess

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from components.config import parse
from components.steps.files.kubeadm import init_configuration
from tests.lab.folders import VIRTUALENV

HOSTS = """
[all]
m[1:3] ansible_user=ops
Big_One ansible_host=203.0.113.9 ansible_port=2222 ansible_user=admin ip=198.51.100.9 access_ip=198.51.100.99
store ansible_host=203.0.113.50 ansible_user=ops
bastion ansible_host=jump.example.org ansible_user=jump
[kube-master]
m2
m[1:3]
[kube-node]
m3
Big_One
[etcd]
store
[all:vars]
ansible_become=yes
ansible_become_password=hunter2
"""
CLUSTER = """
kube_version: v1.35.4
cluster_name: k8s.example.org
dns_domain: "{{ cluster_name }}"
event_ttl_duration: "{{ lookup('pipe', 'touch evaluated') }}"
my_token: hunter2
ingress_nginx_enabled: true
helm_enabled: true
kube_apiserver_enable_admission_plugins: [AlwaysPullImages]
kube_api_anonymous_auth: false
kube_kubeadm_apiserver_extra_args: {anonymous-auth: "false", allow-privileged: false, max-requests-inflight: 800}
kubelet_config_extra_args: {maxpods: 200, podPidsLimit: 4096}
kube_feature_gates: [InPlacePodVerticalScaling=False]
https_proxy: http://web:hunter2@proxy.example.org:3128
containerd_registries_mirrors: [{prefix: docker.io, mirrors: [{host: "https://mirror.example.org"}]}]
containerd_registry_auth: [{registry: mirror.example.org, username: puller, password: "{{ vault_password }}"}]
metallb_enabled: "yes"
metallb_config:
  address_pools: {good: {ip_range: [203.0.113.240 - 203.0.113.250]}, bad: {ip_range: [203.0.113.0/28]}}
"""
SMALL = "[kube_control_plane]\na ansible_host=203.0.113.1\n[etcd]\na\n"
VERSION = ("--kubernetes-version", "1.34.3")
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 9))


def slipway_import(folder, files, *arguments, status=0, paths=("inventory",), env=None):
    for name, text in files.items():
        (folder / "inventory" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "inventory" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    command = [VIRTUALENV / "bin/slipway", "import", *paths, *arguments]
    result = subprocess.run(command, cwd=folder, env=os.environ | (env or {}), capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    assert "hunter2" not in result.stdout + result.stderr
    return result


def values_in(text):
    return {key.removeprefix("slipway:"): value for key, value in yaml.safe_load(text)["config"].items()}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    files = {"hosts.ini": HOSTS, "group_vars/k8s_cluster/main.yml": CLUSTER, "group_vars/typo.yml": "a: 1"}
    files |= {f"host_vars/m{number}.yml": f"ip: 203.0.113.{number}" for number in (1, 2, 3)}
    files["host_vars/Big_One.yml"] = "kubelet_max_pods: 200\nnode_labels: {ssd: true}\nnode_taints: ['gpu=:NoSchedule']"
    folder = tmp_path_factory.mktemp("import")
    result = slipway_import(folder, files)
    assert not list(folder.rglob("evaluated"))
    return values_in(result.stdout), result.stderr


def test_nodes_and_logins(imported):
    values, _ = imported
    assert values["firstControlPlane"] == "m2"
    assert values["ssh"] == {"user": "ops", "bastion": {"address": "jump.example.org", "user": "jump"}}
    control_plane = {"role": "control-plane", "etcd": False}
    assert values["nodes"] == {
        **{f"m{n}": control_plane | {"address": f"m{n}", "ip": f"203.0.113.{n}"} for n in (1, 2)},
        "m3": control_plane | {"address": "m3", "ip": "203.0.113.3", "schedulable": True},
        "store": {"role": "etcd", "address": "203.0.113.50"},
        "big-one": {"role": "worker", "address": "203.0.113.9", "port": 2222, "ip": "198.51.100.9"}
        | {"ssh": {"user": "admin"}, "labels": {"ssd": "true"}, "taints": ["gpu:NoSchedule"]}
        | {"kubelet": {"config": {"maxPods": 200}}},
    }


def test_the_variables_of_the_group_that_kubespray_makes_and_its_defaults(imported):
    config = parse(imported[0])
    assert (config.kubernetes_version, config.network.dns_domain) == ("1.35.4", "k8s.example.org")
    assert (config.network.pod_subnet, config.network.service_subnet) == ("10.233.64.0/18", "10.233.0.0/18")
    assert (config.kube_proxy.mode, config.feature_gates) == ("ipvs", {"InPlacePodVerticalScaling": False})
    assert (config.proxy.https, config.proxy.username) == ("http://proxy.example.org:3128", "web")
    assert config.mirror.registries["docker.io"].username == "puller"
    assert list(config.addons.metallb.pools) == ["good"]


def test_flags_and_fields_are_judged_one_by_one_and_keep_the_defaults(imported):
    config = parse(imported[0])
    assert "AlwaysPullImages,NodeRestriction" in init_configuration(config, "m2")
    assert config.security.restrict_anonymous
    assert set(config.api_server.extra_args) == {"enable-admission-plugins", "max-requests-inflight"}
    assert config.kubelet.config == {"podPidsLimit": 4096}
    assert "allow-privileged: is false" in imported[1] and "The nearest is maxPods" in imported[1]


def test_nothing_is_dropped_silently(imported):
    report = imported[1]
    assert [name for name in yaml.safe_load(CLUSTER) if name not in report] == []
    assert report.startswith("This describes a NEW cluster")
    decisions = report.partition("Needs a decision:")[2]
    for text in (
        *("event_ttl_duration: has a template", "my_token: unknown", "ingress-nginx is retired"),
        *("access_ip of Big_One", "group_vars/typo.yml", "203.0.113.0/28 overlaps", "has become big-one"),
        *(
            "--secret sudoPassword",
            "--secret proxyPassword",
            """--path 'registryPasswords["docker.io"]'""",
        ),
    ):
        assert text in decisions


@pytest.mark.parametrize(
    ("files", "says"),
    [
        (
            {"hosts.ini": SMALL + "[k8s_cluster:children]\nnowhere\n"},
            "includes undefined group",
        ),
        ({"hosts.ini": SMALL + "b ansible_password=hunter2 oops\n"}, "Ansible cannot read"),
        ({"hosts.yml": "all:\n  vars: {ansible_password: hunter2\n"}, "hosts.yml, line 3: is not valid YAML"),
        ({"hosts.ini": SMALL, "group_vars/all.yml": "a: hunter2\n b: ["}, "all.yml"),
        ({"hosts.ini": SMALL + "kube_control_plane\n"}, "[NAME:children]"),
        ({"hosts.ini": SMALL.replace("203.0.113.1", "")}, "ansible_host is empty for a"),
        ({"hosts.ini": "[kube_node]\na\n"}, "no host in kube_control_plane"),
        (
            {"hosts.ini": SMALL, "sample/hosts.ini": SMALL},
            "more than one inventory: inventory/hosts.ini, inventory/sam",
        ),
        ({"hosts.ini": SMALL.encode("utf-16")}, "hosts.ini is saved as UTF-16"),
        ({"hosts.ini": SMALL, "group_vars/all.yml": ALIASES}, "all.yml, line 7: has more than 1,000,000 values"),
        ({"hosts.ini": SMALL + "w[1:200]-[1:200]\n"}, "more than 10,000 hosts"),
        ({"hosts.ini": SMALL, "aws_ec2.yml": "plugin: amazon.aws.aws_ec2\n"}, "Save its hosts with `ansible-inventory"),
    ],
)
def test_a_broken_inventory_is_refused_with_its_cause(tmp_path, files, says):
    result = slipway_import(tmp_path, files, status=2)
    assert says in result.stderr and len(result.stderr.splitlines()) == 1 and not result.stdout


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ({"hosts.ini": "\ufeff" + SMALL, "Makefile": "up:\n\tmake\n", "files/app.yaml": "kind: Pod\n"}, ["inventory"]),
        ({"hosts.ini": SMALL + "[bastion]\nbastion ansible_host=203.0.113.7\n"}, ["inventory/hosts.ini"]),
        ({"machines": "a ansible_host=203.0.113.1\n", "more/roles.ini": "[kube-master]\na\n"}, ["inventory"]),
        (
            {"machines.ini": "a ansible_host=203.0.113.1\n", "roles.ini": "[kube-master]\na\n", "old.ini": SMALL},
            ["inventory/machines.ini", "inventory/roles.ini"],
        ),
    ],
)
def test_a_layout_that_ansible_takes_is_read(tmp_path, files, paths):
    files = files | {"group_vars/all.yml": "\ufeffansible_user: ops\n"}
    values = values_in(slipway_import(tmp_path, files, *VERSION, paths=paths).stdout)
    assert values["nodes"] == {"a": {"role": "control-plane", "address": "203.0.113.1"}}
    assert values["ssh"]["user"] == "ops"
    assert ("bastion" in values["ssh"]) == ("bastion" in files.get("hosts.ini", ""))


def test_a_vault_is_needed_only_for_the_nodes_and_its_message_says_how_to_open_it(tmp_path):
    vault = VaultLib([("default", VaultSecret(b"hunter2"))]).encrypt("ansible_user: ops\n")
    files = {"hosts.ini": SMALL + "[mail]\nmx\n", "group_vars/mail.yml": vault, "password": "hunter2"}
    assert "group_vars/mail.yml: is for no node" in slipway_import(tmp_path, files, *VERSION).stderr
    refused = slipway_import(tmp_path, {"group_vars/all/vault.yml": vault}, *VERSION, status=2).stderr
    assert "decrypt inventory/group_vars/all/vault.yml. Set ANSIBLE_VAULT_PASSWORD_FILE" in refused
    opened = slipway_import(tmp_path, {}, *VERSION, env={"ANSIBLE_VAULT_PASSWORD_FILE": "inventory/password"})
    assert values_in(opened.stdout)["ssh"] == {"user": "ops"}


def test_what_only_the_operator_knows_is_asked_for(tmp_path):
    result = slipway_import(tmp_path, {"hosts.ini": "[kube_control_plane]\na.example.org\n"}, status=1)
    assert "nodes.a.example.org.ip: is required" in result.stderr and "kube_version is not set" in result.stderr
    assert "is not supported" in slipway_import(tmp_path, {}, "--kubernetes-version", "1.20.0", status=2).stderr


def test_a_stack_is_written_once_and_previews(stack, official):
    arguments = ("--stack", "new", "--kubernetes-version", "v1.36.4")
    assert slipway_import(stack.folder, {"hosts.ini": SMALL}, *arguments).stdout == ""
    text = (stack.folder / "stacks/Pulumi.new.yaml").read_text()
    assert "never overwritten" in slipway_import(stack.folder, {}, *arguments, status=2).stderr
    stack.write_text(f"{text}  slipway:mirror: {json.dumps(official)}\n")
    assert {"a/kubeadm", "kube-system/calico-node", "kube-system/node-local-dns"} < stack.preview().changes.keys()
