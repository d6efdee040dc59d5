"""What drains and waits ask the cluster. The real scripts talk to a real API server with no node or controller."""

import itertools
import json
import subprocess

import pytest

from components.state.report import text_of
from tests.bench.api_server import api_server
from tests.lab.process import run
from tests.lab.tools import recipes
from tests.sandbox import Sandbox

#: On loopback, in the network namespace of the tests.
ADDRESS = "198.51.100.1"
#: Time passes at once.
FAST = "sleep() { command sleep 0.1; SECONDS=$((SECONDS + 4)); }\n"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
NUMBERS = itertools.count()


class Api:
    def __init__(self, kubeconfig):
        self.kubeconfig = kubeconfig
        self.program = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder() / "kubectl"

    def kubectl(self, *arguments, stdin=None):
        command = [self.program, "--kubeconfig", self.kubeconfig, "--cache-dir", self.kubeconfig.parent, *arguments]
        return subprocess.check_output(command, input=json.dumps(stdin), text=True)

    def create(self, api_version, kind, metadata, **fields):
        thing = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        return json.loads(self.kubectl("create", "--validate=false", "-ojson", "-f-", stdin=thing))

    def node(self):
        name, status = f"w{next(NUMBERS)}", READY | {"nodeInfo": {"kubeletVersion": "v1.33.4"}}
        self.create("v1", "Node", {"name": name}, status=status)
        return name

    def namespace(self):
        name = f"shop{next(NUMBERS)}"
        self.create("v1", "Namespace", {"name": name})
        self.create("v1", "ServiceAccount", {"name": "default", "namespace": name})
        return name

    def workload(self, namespace, name, kind="ReplicaSet", labels=None):
        labels = labels or {"app": name}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "x"}]}}
        spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
        return self.create("apps/v1", kind, {"name": name, "namespace": namespace}, spec=spec)

    def pod(self, owner, node, ready=True):
        of, template = owner["metadata"], owner["spec"]["template"]
        reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "name": of["name"], "uid": of["uid"]}
        name = f"{of['name']}-{next(NUMBERS)}"
        metadata = {"name": name, "namespace": of["namespace"], "ownerReferences": [reference | {"controller": True}]}
        metadata |= {"labels": template["metadata"]["labels"], "annotations": {"note": 'a "b" \\ }\n$(c)'}}
        self.create(
            "v1", "Pod", metadata, spec=template["spec"] | {"nodeName": node, "terminationGracePeriodSeconds": 0}
        )
        if ready:
            status = json.dumps({"status": READY})
            self.kubectl("-n", of["namespace"], "patch", "pod", name, "--subresource=status", "-p", status)
        return name

    def pods(self, namespace):
        return self.kubectl("-n", namespace, "get", "pods", "-o", "jsonpath={.items[*].metadata.name}").split()


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder, route = tmp_path_factory.mktemp("api"), ("local", ADDRESS, "dev", "lo")
    run("ip", "route", "replace", *route)
    with api_server(folder, ADDRESS):
        api = Api(folder / "super-admin.conf")
        api.node()
        yield api
    run("ip", "route", "delete", *route)


@pytest.fixture
def host(api, tmp_path):
    host = Sandbox(tmp_path)
    host.write("/etc/kubernetes/admin.conf", api.kubeconfig.read_text())
    host.path("/opt/slipway/bin").mkdir(parents=True)
    host.path("/opt/slipway/bin/kubectl").symlink_to(api.program)
    return host


def step(host, name, target, **changes):
    usual = {"target": target, "mark": "m", "record": "r=1", "kubernetes_version": "1.33.4", "awaits_network": True}
    usual |= {"force": False, "drain_seconds": 8, "kubeadm_seconds": 8, "ready_seconds": 8}
    usual |= {"old_boot": "", "api_ip": "", "forced": "", "batch": ""}
    result = host.run(f'{FAST}source "$scripts/update/{name}.sh"', step=name, **usual | changes)
    return result.returncode, result.stderr


@pytest.mark.parametrize("updates", [6, 3])
def test_a_rollout_of_the_pod_network_is_waited_for_as_long_as_it_moves(api, host, updates):
    """Each pause takes 40 s and updates one of six pods, until the updates run out. The limit is 100 s."""
    node, namespace = api.node(), api.namespace()
    # While a node is down, the script asks for the rollout's status without watching it.
    api.create("v1", "Node", {"name": f"down-{node}"})
    api.workload(namespace, "network", "DaemonSet")
    api.workload("kube-system", "coredns", "Deployment")
    for number in range(1, 7):
        status = {"observedGeneration": 1, "desiredNumberScheduled": 6, "numberAvailable": 6}
        host.write(f"/run/status-{number}", json.dumps({"status": status | {"updatedNumberScheduled": number}}))
    pause = f"""
        updated=0
        sleep() {{
          if [[ $1 != 0.5 ]]; then return; fi
          SECONDS=$((SECONDS + 40)) updated=$((updated < {updates} ? updated + 1 : updated))
          admin -n {namespace} patch daemonset network --subresource status --patch-file "/run/status-$updated"
        }}
        source "$scripts/cluster/ready.sh"
    """
    given = {"nodes": node, "required": "", "workloads": [f"{namespace}/DaemonSet/network"], "ready_seconds": 100}
    given |= {"dns_ip": "-", "dns_domain": "-", "dns_nodes": "", "upstream_dns": "", "awaits_dns": False}
    result = host.run(pause, step="ready", **given)
    api.kubectl("-n", "kube-system", "delete", "deployment/coredns", f"node/down-{node}")
    assert (result.returncode == 0) == (updates == 6), result.stderr
    assert ("gave up after 100 s of waiting for all pods of network" in result.stderr) == (updates == 3)


def test_a_pod_that_would_not_be_admitted_again_is_not_evicted(api, host):
    node, namespace = api.node(), api.namespace()
    pod = api.pod(api.workload(namespace, "web"), node)
    api.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    status, said = step(host, "drain", node)
    assert api.pods(namespace) == [pod]
    assert status == 1 and f"pod {namespace}/{pod} on {node} would not be admitted" in said and "PodSecurity" in said

    api.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce-")
    # The eviction frees the quota that the pod uses.
    hard = {"hard": {"pods": "1"}}
    api.create("v1", "ResourceQuota", {"name": "full", "namespace": namespace}, spec=hard)
    used = json.dumps({"status": hard | {"used": {"pods": "1"}}})
    api.kubectl("-n", namespace, "patch", "quota/full", "--subresource=status", "-p", used)
    status, said = step(host, "drain", node)
    assert (status, api.pods(namespace)) == (0, []), said


def test_the_last_node_of_a_batch_waits_for_the_pods_of_all(api, host):
    first, second, namespace = api.node(), api.node(), api.namespace()
    web = api.workload(namespace, "web")
    api.pod(web, first), api.pod(web, "elsewhere")
    for node in (first, second):
        assert step(host, "drain", node)[0] == 0
    assert step(host, "uncordon", first, batch=second)[0] == 0
    api.pod(web, first, ready=False)
    status, said = step(host, "uncordon", second, batch=first)
    assert status == 1 and f"ReplicaSet {namespace}/web has 1 Ready pods, and had 2 before the drain of {first}" in said
    api.kubectl("-n", namespace, "scale", "replicaset/web", "--replicas=1")
    assert step(host, "uncordon", second, batch=first)[0] == 0
    assert "slipway/workloads" not in api.kubectl("get", "nodes", first, second, "-oyaml")


def test_a_daemons_pod_is_waited_for_unless_its_node_is_forced(api, host):
    node, namespace = api.node(), api.namespace()
    pod = api.pod(api.workload(namespace, "agent", "DaemonSet"), node)
    assert step(host, "drain", node)[0] == 0
    down = json.dumps({"status": {"conditions": [{"type": "Ready", "status": "False"}]}})
    api.kubectl("-n", namespace, "patch", "pod", pod, "--subresource=status", "-p", down)
    status, said = step(host, "uncordon", node)
    assert status == 1 and f"pod {namespace}/{pod} is not Ready again" in said
    assert step(host, "uncordon", node, forced=node)[0] == 0


def test_a_drain_names_the_pod_that_it_waits_for(api, host):
    node, namespace = api.node(), api.namespace()
    pod = api.pod(api.workload(namespace, "slow"), node)
    api.kubectl("-n", namespace, "patch", "pod", pod, "-p", json.dumps({"metadata": {"finalizers": ["a.b/c"]}}))
    status, said = step(host, "drain", node, drain_seconds=2)
    assert status == 1 and f"waiting for these pods to leave {node}: {namespace}/{pod}" in said


def test_no_worker_is_upgraded_before_the_control_planes(api, host):
    control_plane, worker = api.node(), api.node()
    status, said = step(host, "drain", worker, kubernetes_version="1.34.3", updated_first=[control_plane])
    assert status == 1 and f"{control_plane} runs v1.33.4, and must be upgraded before {worker}" in said


def test_a_batch_never_takes_every_ready_coredns_pod(api, host):
    first, second = api.node(), api.node()
    api.create("v1", "ServiceAccount", {"name": "default", "namespace": "kube-system"})
    api.workload("kube-system", "coredns", "Deployment")
    dns = api.workload("kube-system", "coredns", labels={"k8s-app": "kube-dns"})
    _, last = api.pod(dns, first), api.pod(dns, second)
    assert text_of(host.run_step("dns-check", batch=f"{first} {second}").stdout) == f"first={second}\n"
    assert text_of(host.run_step("dns-check", batch=f"{second} other").stdout) == "first=\n"

    assert step(host, "drain", first)[0] == 0
    status, said = step(host, "drain", second)
    assert api.pods("kube-system") == [last]
    assert status == 1 and f"{last} is the only Ready pod of CoreDNS" in said
    replacement = api.pod(dns, "elsewhere")
    assert step(host, "drain", second)[0] == 0
    assert api.pods("kube-system") == [replacement]
