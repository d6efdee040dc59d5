"""What the steps around a restore, and `members`, do to a real API server. It has no controller and no kubelet."""

import hashlib
import json
import subprocess

import pytest

from components.plan import restore
from components.state import SavedCommand
from components.state.reports import RestoredWorkloadsReport
from tests.bench.api_server import api_server
from tests.files import deployment, thing
from tests.lab.process import run
from tests.lab.tools import recipes
from tests.samples import plan
from tests.sandbox import Sandbox
from tests.states import after_a_run, record_of, saved, with_steps

ADDRESS = "10.216.0.1"
BEFORE, TAKEN, AFTER = (f"2026-06-0{day}T00:00:00Z" for day in (1, 2, 3))


class Host(Sandbox):
    def kubectl(self, *arguments, stdin=""):
        command = [self.path("/opt/slipway/bin/kubectl"), "--kubeconfig", self.path("/etc/kubernetes/admin.conf")]
        return subprocess.run([*command, *arguments], input=stdin, check=True, text=True, capture_output=True).stdout

    def create(self, made, status=None):
        self.kubectl("create", "-f", "-", stdin=json.dumps(made))
        if status:
            self.set_status(f"{made['kind']}/{made['metadata']['name']}", status)

    def set_status(self, name, status):
        self.kubectl("patch", name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder() / "kubectl"
    # In the tests' own network namespace.
    run("ip", "address", "replace", ADDRESS, "dev", "lo")
    with api_server(tmp_path_factory.mktemp("api"), ADDRESS) as (kubeconfig, _):
        host = Host(tmp_path_factory.mktemp("host"))
        host.write("/etc/kubernetes/admin.conf", kubeconfig)
        host.write("/etc/kubernetes/pki/ca.crt", "")
        host.write("/etc/kubernetes/manifests/etcd.yaml", "")
        host.write("/etc/slipway/restored", f"taken={TAKEN}\n")
        host.stub("crictl", "echo id")
        host.stub("kubectl", f'exec {program} "$@"')
        host.create(thing("v1", "ServiceAccount", "default"))
        yield host


def pod(name, node, owner="ReplicaSet"):
    made = thing("v1", "Pod", name, spec={"nodeName": node, "containers": [{"name": "main", "image": "a"}]})
    if owner:
        made["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": owner, "name": "a", "uid": "a"}]
    return made


def running_since(time):
    container = {"name": "main", "image": "a", "imageID": "a", "ready": True, "restartCount": 0}
    return {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [container | {"state": {"running": {"startedAt": time}}}],
    }


def warnings(host):
    result = host.run_step("restored-workloads", ready_seconds=0)
    assert result.returncode == 0, result.stderr
    return " ".join(restore.warnings(RestoredWorkloadsReport.parse(result.stdout)))


def test_a_restore_removes_the_pods_of_nodes_that_are_gone_and_trusts_no_status_of_the_snapshot(host):
    for name in ("cp1", "gone"):
        host.create(thing("v1", "Node", name))
    for made in (pod("stays", "cp1"), pod("job", "cp1", "Job"), pod("moves", "gone"), pod("lone", "gone", None)):
        host.create(made, running_since(BEFORE))
    host.create(deployment("web", "a"))

    code = 'source "$scripts/lib/step.sh"; source "$scripts/lib/restore.sh"; remove_old_nodes'
    assert host.run(code, nodes=["cp1"]).returncode == 0
    assert host.kubectl("get", "nodes,pods", "-oname").split() == ["node/cp1", "pod/job", "pod/stays"]
    said = warnings(host)
    assert "timeouts.ready: Deployment default/web (0 of 1 ready), Pod default/stays (not started again)." in said
    assert said.endswith("no controller to start them again: default/lone.")

    host.set_status("pod/stays", running_since(AFTER))
    host.set_status("deployment/web", {"replicas": 1, "readyReplicas": 1})
    assert "did not run" not in warnings(host)


def test_the_workloads_are_awaited_until_one_run_has_got_that_far():
    restored = with_steps(after_a_run(), {"cp1/kubeadm": saved(record_of("cp1") | {"restored": "true"})})
    assert restore.awaits_workloads(plan(restored))
    assert not restore.awaits_workloads(plan(with_steps(restored, {RestoredWorkloadsReport.key(): SavedCommand()})))
    assert not restore.awaits_workloads(plan(after_a_run()))


def set_taints(host, name, taints, joined_with="", *, is_killed=False):
    """Returns the keys of the Node's taints. A killed step dies just before it applies the labels."""
    node = thing("v1", "Node", name, annotations={"slipway/taints": taints})
    trap = """trap '[[ $BASH_COMMAND != "eventually 60 apply_own"* ]] || exit 9' DEBUG; set -T""" if is_killed else ""
    result = host.run(
        f'{trap}\nsource "$scripts/cluster/members.sh"',
        ca=hashlib.sha256(b"").hexdigest(),
        node_objects=json.dumps(node),
        kubeadm_seconds=5,
        taints={name: taints},
        joined_with={name: joined_with},
        control_planes=[],
    )
    assert result.returncode == (9 if is_killed else 0), result.stderr
    keys = host.kubectl("get", "node", name, "-ojsonpath={.spec.taints[*].key}").split()
    return {key for key in keys if "/" not in key}


def test_a_taint_that_a_killed_step_added_goes_when_the_edit_is_reverted(host):
    host.create(thing("v1", "Node", "w1", spec={"taints": [{"key": "theirs", "effect": "NoSchedule"}]}))
    assert set_taints(host, "w1", "old:NoSchedule") == {"theirs", "old"}
    assert set_taints(host, "w1", "new=a:NoSchedule", is_killed=True) == {"theirs", "new"}
    assert set_taints(host, "w1", "old:NoSchedule") == {"theirs", "old"}


def test_a_taint_that_a_node_joined_with_goes_if_it_was_edited_away_before_this_step_first_ran(host):
    host.create(thing("v1", "Node", "w2", spec={"taints": [{"key": "joined", "effect": "NoSchedule"}]}))
    assert set_taints(host, "w2", "", joined_with="joined:NoSchedule") == set()
    # From then on, one of that name is somebody else's.
    host.kubectl("taint", "node", "w2", "joined:NoSchedule")
    assert set_taints(host, "w2", "", joined_with="joined:NoSchedule") == {"joined"}
