"""A new user's first week, in a project of their own. The tests run in order, and build on each other."""

import base64
import json
import re
import tarfile

import pytest
import yaml

from components.documents import for_people
from tests.files import write
from tests.lab.machines.host import address_of
from tests.lab.process import run
from tests.lab.scenarios.cluster import Cluster
from tests.lab.scenarios.installing import install
from tests.lab.tools.images import BUSYBOX
from tests.lab.tools.recipes import KUBERNETES_VERSIONS
from tests.lab.tools.wheels import wheelhouse

pytestmark = pytest.mark.slow
OLD, NEW = KUBERNETES_VERSIONS[:2]
PASSWORD = "correct-horse-battery"
NODES = ("cp1", "w1", "w2")
CHART = f"""
apiVersion: v1
kind: PersistentVolume
metadata: {{name: db}}
spec: {{capacity: {{storage: 1Mi}}, accessModes: [ReadWriteOnce], hostPath: {{path: /srv/db}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{name: db}}
spec:
  selector: {{matchLabels: {{app: db}}}}
  volumeClaimTemplates:
  - {{metadata: {{name: data}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Mi}}}}}}}}
  template:
    metadata:
      labels: {{app: db}}
      annotations: {{checksum: "{{{{ .Values.password | sha256sum }}}}"}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {{kubernetes.io/hostname: w1, tier: general}}
      containers:
      - name: db
        image: {BUSYBOX}
        command: [sleep, "86400"]
        volumeMounts: [{{name: data, mountPath: /data}}]
        env:
        - {{name: PASSWORD, value: "{{{{ .Values.password }}}}"}}
        - {{name: LOGIN, value: '{{{{ printf "u:%s" .Values.password | b64enc }}}}'}}
        - {{name: FROM_SECRET, valueFrom: {{secretKeyRef: {{name: db, key: password}}}}}}
"""
LOCAL_HOOK = """#!/bin/sh
cordoned=$(kubectl --cache-dir tmp get node "$SLIPWAY_NODE" -o 'jsonpath={.spec.unschedulable}') || exit
echo "$SLIPWAY_HOOK $SLIPWAY_NODE ${cordoned:-false}" >>calls
"""
NODE_HOOK = """#!/bin/sh
if [ -e /root/not-now ]; then echo "the storage is busy"; exit 3; fi
echo "$SLIPWAY_HOOK $SLIPWAY_NODE $(id -u)" >>/root/calls
"""


@pytest.fixture(scope="module")
def cluster(lab, tmp_path_factory):
    lab.remove()
    lab.start(*NODES)
    tools, folder = tmp_path_factory.mktemp("tools"), tmp_path_factory.mktemp("home") / "our fleet"
    install(tools / "venv", "wheel", tools)
    run(tools / "venv/bin/slipway", "init", folder)
    cluster = Cluster(lab, folder, NODES, {}, "staging", program=None)
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheelhouse()), "PIP_NO_COMPILE": "0"}
    run("pulumi", "install", "--no-plugins", cwd=folder, env=cluster.environment | offline)
    cluster.environment["PATH"] = f"{folder / '.venv/bin'}:{cluster.environment['PATH']}"
    cluster.environment.pop("PYTHONPATH", None)

    for name, text in (("local.sh", LOCAL_HOOK), ("node.sh", NODE_HOOK)):
        write(folder / "hooks" / name, text)
        (folder / "hooks" / name).chmod(0o755)
    write(folder / "charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n")
    write(folder / "charts/db/templates/all.yaml", CHART)
    local, on_node = {"command": "./hooks/local.sh"}, {"command": "./hooks/node.sh", "runOn": "node"}
    shared = {key: value for key, value in cluster.values.items() if key not in ("nodes", "kubernetesVersion")}
    shared["nodePools"] = {"workers": {"role": "worker", "labels": {"tier": "general"}}}
    shared["charts"] = {"db": {"path": "charts/db", "namespace": "shop"}}
    shared["hooks"] = dict.fromkeys(("beforeDrain", "beforeUncordon", "afterJoin"), local)
    shared["hooks"] |= dict.fromkeys(("afterDrain", "beforeRemove"), on_node)
    write(folder / "stacks/common.yaml", for_people(shared))
    nodes = {name: {"pool": "workers", "address": address_of(name)} for name in NODES[1:]}
    nodes["cp1"] = cluster.values["nodes"]["cp1"]
    own = {"include": ["stacks/common.yaml"], "kubernetesVersion": OLD, "nodes": nodes}
    cluster.write(own | {"secrets": {"db": {"namespace": "shop"}}})
    for path in ("charts.db.values.password", "secrets.db.data.password"):
        cluster.set_secret(path, PASSWORD)
    return cluster


def new_calls(cluster):
    """Returns the calls of the local hooks since the last time."""
    file = cluster.folder / "calls"
    calls = file.read_text().splitlines() if file.exists() else []
    file.unlink(missing_ok=True)
    return calls


def around_the_drains_of(*names):
    return [line for name in names for line in (f"beforeDrain {name} false", f"beforeUncordon {name} true")]


def kubelets(cluster):
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"][1:] for node in cluster.get("nodes")}


def in_the_database(cluster, command):
    return cluster.kubectl("-n", "shop", "exec", "db-0", "--", "sh", "-c", command)


def edit_worker(cluster, name, **keys):
    cluster.edit(nodes=cluster.values["nodes"] | {name: cluster.values["nodes"][name] | keys})


def test_staging_is_built_with_a_shared_file_a_pool_and_a_chart_with_a_password(cluster):
    assert "is valid" in cluster.slipway("validate", cluster.file).stdout
    cluster.preview()
    assert new_calls(cluster) == []
    cluster.up()
    assert sorted(new_calls(cluster)) == [f"afterJoin {name} false" for name in NODES]
    assert in_the_database(cluster, "echo order >/data/first; echo $PASSWORD $FROM_SECRET").split() == [PASSWORD] * 2
    cluster.assert_works()


def test_one_canary_is_upgraded_and_the_other_worker_is_left_alone(cluster):
    cluster.edit(kubernetesVersion=NEW, rollout={"only": ["w1"]})
    [line] = cluster.preview(ok=False).problems
    assert "would upgrade w1 before every control plane" in line and "(stacks/Pulumi.staging.yaml, line " in line
    cluster.edit(rollout={"only": ["cp1", "w1"]})
    planned, before = cluster.preview(), cluster.connections()
    assert "Held back by rollout.only on w2:" in planned.output and new_calls(cluster) == []
    assert not re.search(r"H4sI|\(\) \{|\$\{\w+:\?\}", planned.output)
    assert cluster.up().changes == planned.changes
    assert kubelets(cluster) == {"cp1": NEW, "w1": NEW, "w2": OLD} and "w2" not in cluster.connected_since(before)
    assert new_calls(cluster) == around_the_drains_of("cp1", "w1")
    assert cluster.outputs()["pendingNodes"] == {"w2": {"kubernetesVersion": OLD, "changes": ["kubernetesVersion"]}}
    found = json.loads(cluster.slipway("status", "--json", status=1).stdout)
    assert {name: node["heldBack"] for name, node in found["nodes"].items() if node["problems"]} == {
        "w2": ["kubernetesVersion"]
    }
    assert found["problems"] == []


def test_a_hook_that_fails_stops_the_rest_and_the_next_up_finishes_it(cluster):
    cluster.on("w2", "touch /root/not-now")
    cluster.unset("rollout")
    output = cluster.up(ok=False).output
    assert "w2: hooks.afterDrain ended with status 3" in output and "the storage is busy" in output
    assert kubelets(cluster)["w2"] == OLD and cluster.cordoned() == {"w2"}
    cluster.on("w2", "rm /root/not-now")
    cluster.up()
    assert kubelets(cluster) == dict.fromkeys(NODES, NEW) and "pendingNodes" not in cluster.outputs()
    assert new_calls(cluster) == around_the_drains_of("w2")
    assert [cluster.on(name, "cat /root/calls") for name in NODES] == [f"afterDrain {name} 0\n" for name in NODES]


def test_one_worker_is_rebooted(cluster):
    def boots():
        return {name: cluster.on(name, "cat /proc/sys/kernel/random/boot_id") for name in NODES}

    before = boots()
    edit_worker(cluster, "w1", reboot=1)
    cluster.up()
    assert [name for name, boot in boots().items() if boot != before[name]] == ["w1"]
    assert new_calls(cluster) == around_the_drains_of("w1")
    assert in_the_database(cluster, "cat /data/first") == "order\n"
    cluster.assert_works()


def test_a_person_gets_a_kubeconfig_and_etcd_is_defragmented(cluster, tmp_path):
    printed = cluster.slipway("kubeconfig", "--user", "ann", "--group", "dev", "--ttl", "1h").stdout
    flags = ("--kubeconfig", write(tmp_path / "ann", printed) and tmp_path / "ann", "--cache-dir", tmp_path)
    user = yaml.safe_load(run("kubectl", *flags, "auth", "whoami", "-oyaml", env=cluster.environment))["status"]
    assert (user["userInfo"]["username"], user["userInfo"]["groups"][0]) == ("ann", "dev")

    cluster.on("cp1", "for n in $(seq 50); do etcdctl put junk \"$(head -c 99999 /dev/zero | tr '\\0' a)\"; done")
    revision = json.loads(cluster.on("cp1", "etcdctl del junk -w json"))["header"]["revision"]
    cluster.on("cp1", f"etcdctl compaction --physical {revision}")

    def size():
        return json.loads(cluster.slipway("etcd", "status", "--json").stdout)["members"]["cp1"]["sizeBytes"]

    before = size()
    cluster.slipway("etcd", "defrag")
    assert size() < before - 2**21


def test_a_worker_leaves_after_its_hook(cluster):
    cluster.remove("w2")
    assert "To drain, remove and reset: w2." in cluster.up().output
    assert cluster.on("w2", "tail -n 1 /root/calls") == "beforeRemove w2 0\n"
    cluster.assert_works()


def test_the_password_is_in_no_output_no_log_and_not_in_the_state(cluster, tmp_path):
    cluster.set_secret("charts.db.values.password", f"{PASSWORD}-2")
    cluster.preview()
    cluster.up("--diff")
    with tarfile.open(cluster.slipway("support-bundle", "-o", tmp_path).stdout.strip()) as bundle:
        files = {each.name.partition("/")[2]: bundle.extractfile(each).read().decode() for each in bundle}
    assert f"Kubernetes v{NEW}" in files["w1/versions.txt"] and "db-0" in files["cp1/cluster/pods.txt"]
    assert json.loads(files["status.json"])["ok"] and "kubeadm" in files["cp1/steps/roll.log"]
    places = {
        "output": cluster.transcript,
        "export": cluster.command("stack", "export"),
        "backend": "".join(file.read_text() for file in (cluster.folder / "state").rglob("*.json*")),
        "stack file": cluster.file.read_text(),
        "bundle": "".join(files.values()),
        "logs": "".join(cluster.on(name, "cat /var/log/slipway/*") for name in ("cp1", "w1")),
    }
    spellings = [PASSWORD, *(base64.b64encode(f"{lead}{PASSWORD}".encode()).decode()[:24] for lead in ("", "u:"))]
    assert all(each in cluster.export() for each in spellings)
    assert [(each, place) for each in spellings for place, text in places.items() if each in text] == []
