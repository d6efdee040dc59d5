"""How `slipway status` finds problems in facts, and how it asks a real API server for them."""

import base64
import datetime
import json
import subprocess

import pytest

from components.cli.status import objects
from components.cli.status.clocks import Offset, clock_problems
from components.cli.status.health import Answer, status_of_nodes
from components.cli.status.pending import problems_in_preview
from components.state import Operation, SavedCommand, records
from components.state.report import as_lines
from components.state.status import NodeFacts, ObjectFacts
from components.steps.command_line import Status
from tests.bench.api_server import api_server
from tests.lab.tools import recipes
from tests.samples import control_plane, plan, worker
from tests.sandbox import Sandbox
from tests.states import after_a_run, record_of, with_steps

NOW, YEAR = 1_800_000_000, 366 * 86400
NODES = {"cp1": control_plane(11), "w1": worker(101)}
TAINT = '[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]'


def healthy(name):
    found = {f"member.{key}": value for key, value in record_of(name, nodes=NODES).items()}
    found |= dict.fromkeys(("clock_at_start", "clock_at_end", "backups_since"), str(NOW))
    found |= dict.fromkeys(("kubelet_expires", "expires", "ca_expires"), str(NOW + YEAR))
    nothing = "stopped kernel edited unhealthy etcd_alarms oidc_error stopped_timers last_backup last_scheduled_backup"
    found |= dict.fromkeys([*nothing.split(), "backup_result", "backup_failure", "missing_programs"], "")
    found |= {"kubelet": "1.36.4", "keys": "a", "etcd_cluster": "1", "etcd_space": "5e+06 2.147483648e+09"}
    return found | {"node.cp1": f"True||{{}}|{TAINT}", "node.w1": "True||{}|"}


def problems_of(facts, state=None, nodes=NODES):
    answers = {
        name: Answer(each, Offset.between(NOW, each.clock_at_start, each.clock_at_end, NOW))
        for name, each in facts.items()
    }
    made = plan(state or after_a_run(nodes=nodes), nodes=nodes)
    statuses = status_of_nodes(made, answers, {}, datetime.datetime.fromtimestamp(NOW, datetime.UTC))
    return [f"{name}: {text}" for name, node in statuses.items() for text in node.problems]


def problems(state=None, **changes):
    facts = {name: NodeFacts.parse(as_lines(healthy(name) | changes.get(name, {}))) for name in NODES}
    return problems_of(facts, state)


def test_a_healthy_cluster_has_no_problem():
    assert problems(cp1={"oidc_error": "oidc: verify token: failed to verify id token signature"}) == []


@pytest.mark.parametrize(
    ("name", "facts", "says"),
    [
        ("cp1", {"etcd_alarms": "NOSPACE"}, "etcd refuses writes, as it has reached its quota"),
        ("cp1", {"etcd_alarms": "CORRUPT"}, "etcd refuses writes, as a member's data is damaged"),
        ("cp1", {"etcd_space": "2e+09 2.147483648e+09"}, "etcd uses 93% of its quota of 2048 MiB"),
        ("cp1", {"oidc_error": "[invalid bearer token, oidc: authenticator not initialized]"}, "OIDC issuer"),
        ("cp1", {"missing_programs": "rclone"}, "lacks rclone, which backup.copyCommand runs"),
        ("cp1", {"backup_result": "exit-code", "backup_failure": "/b is full"}, "failed: /b is full"),
        ("cp1", {"backups_since": "1", "last_backup": str(NOW)}, "has missed its scheduled backups"),
        ("w1", {"kubelet_expires": str(NOW - 1)}, "its kubelet's certificate has expired"),
        ("w1", {"clock_at_start": str(NOW + 60), "clock_at_end": str(NOW + 60)}, "is 59 s ahead of that of cp1"),
    ],
)
def test_each_fault_is_one_problem_of_its_node(name, facts, says):
    [problem] = problems(**{name: facts})
    assert problem.startswith(f"{name}: ") and says in problem


@pytest.mark.parametrize("restricted", [False, True])
def test_the_issuer_is_checked_whether_flags_or_a_file_name_it(restricted):
    security = {"oidc": {"issuerUrl": "https://id.example.org", "clientId": "k8s"}, "restrictAnonymous": restricted}
    review = json.loads(Status.of_node(plan(security=security), "cp1").token_review)
    claims = json.loads(base64.urlsafe_b64decode(review["spec"]["token"].split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"]) == ("https://id.example.org", "k8s")


def test_a_rolling_update_that_failed_and_was_reverted_is_pending():
    state = after_a_run(nodes=NODES)
    update = Operation(id="n2", steps={"w1/roll": state.node("w1").generation}, reconcile=0)
    state = with_steps(state, {records.ROLLING_UPDATE: SavedCommand(update.text())})
    assert problems(state) == ["w1: has a rolling update pending. Run `pulumi up`."]


def test_only_an_etcd_that_answers_is_said_to_be_of_another_cluster():
    nodes = {f"cp{number}": control_plane(10 + number) for number in range(1, 5)}
    clusters = {"cp1": "1", "cp2": "1", "cp3": "2", "cp4": ""}
    facts = {name: NodeFacts.parse(as_lines(healthy("cp1") | {"etcd_cluster": clusters[name]})) for name in nodes}
    blamed = [line[:3] for line in problems_of(facts, nodes=nodes) if "of another cluster" in line]
    assert blamed == ["cp3"]


@pytest.mark.parametrize("name", NODES)
def test_the_script_reports_readable_facts_of_a_host_that_has_lost_everything(tmp_path, name):
    step = Status.of_node(plan(after_a_run(nodes=NODES), nodes=NODES), name)
    host = Sandbox(tmp_path)
    host.write("/var/lib/slipway/owner", step.host.owner + "\n")
    host.stub("systemctl", "exit 3")
    result = host.run(step.body())
    assert result.returncode == 0, result.stderr
    said = "\n".join(problems_of({name: NodeFacts.parse(result.stdout)}))
    assert f"{name}: differs from the stack file in" in said
    assert f"{name}: stopped: containerd, kubelet, slipway-balancer" in said
    assert (f"{name}: unhealthy: etcd, kube-apiserver" in said) == (name == "cp1")


@pytest.mark.parametrize(
    ("offsets", "blamed"),
    [
        ({"a": (-1, 1), "slow login": (-80, 80)}, []),
        ({"a": (-61, -60), "b": (-1, 1)}, ["a"]),
        ({"a": (-1, 1), "b": (100, 101), "c": (100, 101), "d": (99, 101)}, ["a"]),
        ({"a": (100, 101), "b": (100, 101)}, []),
        ({"a": (3600, 3601)}, ["a"]),
    ],
)
def test_the_clock_that_differs_from_most_is_blamed(offsets, blamed):
    assert list(clock_problems({name: Offset(*each) for name, each in offsets.items()})) == blamed


def test_a_preview_that_fails_or_gives_no_answer_is_a_problem():
    refusal = {"severity": "error", "message": "error: the stack file needs changes.\nslipway:nodes: is wrong.\n"}
    assert list(problems_in_preview({"diagnostics": [refusal]})) == [
        "`pulumi preview` fails: the stack file needs changes. slipway:nodes: is wrong."
    ]
    assert "were not checked" in next(problems_in_preview(None))
    assert (
        list(problems_in_preview({"steps": [{"op": "same", "urn": "urn:pulumi:a::b::pulumi:pulumi:Stack::b-a"}]})) == []
    )


def manifest(api, kind, name, namespace=None, **more):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **more}


def deployment(name, namespace):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"a": "b"}}, "template": template}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec)


def test_a_real_api_server_tells_what_is_missing_unready_or_refuses_writes(tmp_path):
    host = Sandbox(tmp_path / "host")
    program = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder() / "kubectl"
    host.write("/opt/slipway/bin/kubectl", program.read_bytes()).chmod(0o755)
    there = [
        deployment("coredns", "kube-system"),
        deployment("web", "default"),
        manifest("v1", "ConfigMap", "coredns", "kube-system"),
        manifest("v1", "Service", "kube-dns", "kube-system", spec={"ports": [{"port": 53}]}),
        manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "-a b=c"),
    ]
    gone = [manifest("v1", "ConfigMap", "gone", "kube-system"), manifest("example.org/v1", "Widget", "w", "default")]
    resources = [{"type": "kubernetes:any", "inputs": each} for each in (*there, *gone)]
    resources += [
        {"type": "kubernetes:any", "inputs": manifest("batch/v1", "Job", "ended")},
        {"type": "kubernetes:any", "inputs": manifest("v1", "Secret", "not-managed"), "ignoreChanges": ["*"]},
        {
            "type": "kubernetes:helm.sh/v3:Release",
            "outputs": {"namespace": "shop", "resourceNames": {"Secret/v1": ["db"], "Namespace/v1": ["default"]}},
        },
    ]
    on_node = SavedCommand(stdout=as_lines({"object:Service//on-node": "/a.yaml"}))
    made = plan(with_steps(after_a_run(), {"node-manifests": on_node}), kubeProxy={"mode": "iptables"})
    groups = objects.managed_objects(made, resources)

    def said():
        result = host.run_step("status", subject="objects", groups=objects.step_for(made, "cp1", groups).groups)
        assert result.returncode == 0, result.stderr
        facts = ObjectFacts.parse(result.stdout)
        return [*objects.missing_objects(groups, facts), *objects.unready_workloads(groups, facts)]

    def kubectl(*arguments, stdin=""):
        options = ("--kubeconfig", host.path("/etc/kubernetes/admin.conf"), "--cache-dir", tmp_path / "cache")
        subprocess.run([program, *options, *arguments], input=stdin, text=True, check=True, capture_output=True)

    subprocess.run(["ip", "address", "replace", "192.0.2.1/32", "dev", "lo"], check=True)
    with api_server(tmp_path, "192.0.2.1") as (admin_conf, _):
        host.write("/etc/kubernetes/admin.conf", admin_conf)
        kubectl("create", "--validate=false", "-f-", stdin="\n".join(map(json.dumps, there)))
        ready = json.dumps({"status": {"replicas": 2, "readyReplicas": 2}})
        kubectl("patch", "deployment/web", "--subresource=status", "-p", ready)
        missing, unready = said()
        assert missing.partition(". Increment")[0] == (
            "missing: ConfigMap kube-system/gone, DaemonSet kube-system/kube-proxy, Secret shop/db, Service on-node,"
            " Widget w"
        )
        assert unready.startswith("not ready: Deployment kube-system/coredns (0 of 2 pods). ")

        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        hook = {"name": "a.example.org", "clientConfig": {"url": "https://127.0.0.1:1"}, "rules": [rule]}
        hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        kind = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
        kubectl("create", "--validate=false", "-f-", stdin=json.dumps(manifest(*kind, "a", webhooks=[hook])))
        assert 'webhook does not answer: failed calling webhook "a.example.org"' in said()[1]
    assert said()[0].startswith("some objects could not be checked: ")
