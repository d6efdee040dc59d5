"""Objects and releases against a real API server: what may be deleted, what comes back, and what stays secret."""

import base64
import json

import pytest

from components.objects.served_kinds import served_by
from tests.engine.api_cluster import NODES, StepError, api_stacks
from tests.files import as_yaml, claim, config_map, crd, deployment, hook, sha256, thing, write, write_chart
from tests.lab.process import wait_for
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

PASSWORD = "hunter2-hunter2"
#: The API server refuses it, which fails a run.
INVALID = thing("v1", "Service", "invalid", spec={"ports": [{"port": 0}]})


@pytest.fixture(scope="module")
def new_stack(tmp_path_factory):
    with api_stacks(tmp_path_factory.mktemp("api")) as new_stack:
        yield new_stack


def with_objects(stack, namespace, *objects):
    write(stack.folder / "objects.yaml", as_yaml(*objects))
    stack.edit(manifests={"mine": {"path": "objects.yaml", "namespace": namespace, "wait": False}})


def with_chart(stack, namespace, *objects, **settings):
    write_chart(stack.folder / "db", *objects)
    stack.edit(charts={"db": {"path": "db", "namespace": namespace, "wait": False, "release": True} | settings})


def stateful_set(size="1Mi", when_deleted="Delete"):
    spec = deployment("db", "image")["spec"] | {
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
        "volumeClaimTemplates": [
            {"metadata": {"name": "data"}, "spec": claim("data", resources={"requests": {"storage": size}})["spec"]}
        ],
    }
    return thing("apps/v1", "StatefulSet", "db", spec=spec)


def budget(max_unavailable):
    spec = {"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": "app"}}}
    return thing("policy/v1", "PodDisruptionBudget", "budget", spec=spec)


def owned_by(owner, manifest):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return as_yaml(manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [reference]}})


def assert_hidden(stack, *passwords):
    shown = stack.transcript + stack.command("stack", "export")
    for password in passwords:
        assert password not in shown
        assert base64.b64encode(password.encode()).decode().rstrip("=") not in shown


def test_a_release_of_a_failed_run_keeps_its_volume_whatever_follows(new_stack):
    stack = new_stack()
    with_chart(stack, "failed", config_map("settings"), claim("data"), INVALID)
    stack.up(ok=False)
    uid, charts = stack.uid("pvc/data", "failed"), stack.values["charts"]

    stack.edit(charts={})
    assert "would have Helm delete PersistentVolumeClaim failed/data" in stack.up(ok=False).problems[0]
    stack.edit(charts=charts)
    stack.destroy("--target", stack.urn("failed/db"), "--target-dependents")
    assert stack.uid("pvc/data", "failed") == uid

    # The state has forgotten the release. The remedy of the refusal then lets it go, and keeps the volume.
    with_chart(stack, "failed", config_map("settings"), claim("data", annotations={"helm.sh/resource-policy": "keep"}))
    stack.edit(adopt=True)
    stack.up()
    stack.edit(charts={})
    stack.up()
    assert stack.get("configmap/settings", "failed") is None
    assert stack.uid("pvc/data", "failed") == uid


def test_a_stale_state_does_not_let_helm_delete_a_volume_and_a_replacement_deletes_nothing(new_stack):
    stack = new_stack()
    with_chart(stack, "stale", config_map("settings"))
    with_objects(stack, "stale", config_map("plain"), claim("plain"), crd("Stale", "v1"))
    stack.up()
    stale = stack.export()
    with_chart(stack, "stale", config_map("settings"), claim("data"))
    stack.up()
    kept = ("pvc/data", "pvc/plain", "namespace/stale", "crd/stales.example.org")
    uids = [stack.uid(name, "stale") for name in kept]

    # The ConfigMap and the claim share a name.
    stack.up("--replace", "**::cluster/stale/plain", "--replace", "**::cluster/stale", "--replace", "**example.org")
    assert stack.get("configmap/plain", "stale")
    stack.command("stack", "import", stdin=stale)
    stack.up("--replace", stack.urn("stale/db"), "--exclude", stack.urn("check-objects"), ok=False)
    stack.edit(charts={})
    assert "the Helm release db would delete PersistentVolumeClaim stale/data" in stack.up(ok=False).output
    assert [stack.uid(name, "stale") for name in kept] == uids


def test_a_stateful_set_is_neither_deleted_nor_replaced_with_its_claims(new_stack):
    stack = new_stack()
    with_chart(stack, "sets", stateful_set(), release=False)
    stack.up()
    wait_for("the claim", lambda: (stack.get("pvc/data-db-0", "sets") or {}).get("metadata", {}).get("ownerReferences"))
    uid = stack.uid("pvc/data-db-0", "sets")
    stack.up("--replace", stack.urn("sets/db"))

    with_chart(stack, "sets", stateful_set("2Mi"), release=False)
    [line] = stack.up(ok=False).problems
    assert "changes spec.volumeClaimTemplates of StatefulSet sets/db" in line
    stack.edit(charts={})
    assert "would delete StatefulSet sets/db, and its claims with it" in stack.up(ok=False).problems[0]

    # Both remedies, in turn.
    stack.kubectl("delete", "statefulset", "-n", "sets", "db", "--cascade=orphan")
    stack.command("refresh", "--yes", "--skip-preview")
    with_chart(stack, "sets", stateful_set("2Mi", when_deleted="Retain"), release=False)
    stack.up()
    stack.edit(charts={})
    stack.up()
    assert stack.get("statefulset/db", "sets") is None
    assert stack.uid("pvc/data-db-0", "sets") == uid


def test_a_custom_resource_is_not_deleted_with_a_volume_that_it_owns_through_another_object(new_stack):
    stack, definition = new_stack(), crd("Database", "v1")
    with_objects(stack, "owners", definition, thing("example.org/v1", "Database", "db"))
    stack.up()
    stack.kubectl("create", "-f-", stdin=owned_by(stack.get("database/db", "owners"), config_map("part", "owners")))
    stack.kubectl("create", "-f-", stdin=owned_by(stack.get("configmap/part", "owners"), claim("data", "owners")))

    with_objects(stack, "owners", definition)
    says = "would delete Database owners/db, and with it PersistentVolumeClaim owners/data"
    assert says in stack.up("--continue-on-error", ok=False).output
    assert says in stack.up("--exclude", stack.urn("check-objects"), ok=False).output
    assert stack.get("database/db", "owners")

    stack.kubectl("delete", "configmap", "-n", "owners", "part", "--cascade=orphan")
    stack.kubectl("delete", "database", "-n", "owners", "db", "--cascade=orphan", "--wait=false")
    stack.up()
    assert stack.get("database/db", "owners") is None
    assert stack.get("pvc/data", "owners")


def test_a_release_is_taken_back_after_a_lost_state_and_its_values_stay_secret(new_stack):
    login = thing("v1", "Secret", "login", stringData={"a": "{{ randAlphaNum 9 }}", "b": "{{ .Values.password }}"})
    objects = (login, deployment("app", "image"), claim("data"), hook("migrate", "pre-install,pre-upgrade"))
    old = new_stack()
    with_chart(old, "lost", *objects, values={"password": PASSWORD})
    old.up("--diff")
    old.kubectl("delete", "configmap", "-n", "lost", "migrate")
    before = [old.get(name, "lost")["metadata"] for name in ("secret/login", "deployment/app", "pvc/data")]

    new = new_stack()
    with_chart(new, "lost", *objects, values={"password": PASSWORD})
    assert "set adopt: true" in new.up(ok=False).output
    new.edit(adopt=True)
    new.up("--diff")
    after = [new.get(name, "lost")["metadata"] for name in ("secret/login", "deployment/app", "pvc/data")]
    assert [each["resourceVersion"] for each in after] == [each["resourceVersion"] for each in before]
    assert new.get("configmap/migrate", "lost") is None
    new.up("--expect-no-changes")

    with_chart(new, "lost", *objects, values={"password": "another-one"})
    new.up("--diff")
    assert base64.b64decode(new.get("secret/login", "lost")["data"]["b"]) == b"another-one"
    assert new.get("configmap/migrate", "lost")
    for stack in (old, new):
        assert_hidden(stack, PASSWORD, "another-one")


def test_secrets_and_the_values_of_a_rendered_chart_stay_secret(new_stack):
    stack, login = new_stack(), thing("v1", "Secret", "login", "hidden", stringData={"password": "in-a-secret"})
    url = config_map("settings", url="postgres://app:{{ .Values.password }}@db")
    with_objects(stack, "hidden", login)
    with_chart(stack, "hidden", url, release=False, values={"password": PASSWORD})
    stack.up("--diff")
    assert stack.get("configmap/settings", "hidden")["data"] == {"url": f"postgres://app:{PASSWORD}@db"}

    # This adds an annotation that holds the whole Secret.
    stack.kubectl("apply", "-f-", stdin=as_yaml(login))
    with_chart(stack, "hidden", url, release=False, values={"password": "another-one"})
    stack.up("--diff", "--refresh")
    assert_hidden(stack, PASSWORD, "another-one", "in-a-secret")


def test_reconcile_brings_back_what_was_deleted_and_undoes_edits(new_stack):
    stack, service = new_stack(), thing("v1", "Service", "app", spec={"ports": [{"port": 80}]})
    custom = (crd("Gadget", "v1"), thing("example.org/v1", "Gadget", "g"))
    with_objects(stack, "drift", service, config_map("edited", a="1"), deployment("app", "image"), *custom)
    random = thing("v1", "Secret", "random", stringData={"a": "{{ randAlphaNum 9 }}"})
    with_chart(stack, "drift", config_map("of-chart", a="1"), random, hook("migrate", "pre-upgrade"))
    stack.up()
    app, password = stack.get("deployment/app", "drift"), stack.get("secret/random", "drift")["data"]
    stack.kubectl("delete", "-n", "drift", "service/app", "configmap/of-chart", "crd/gadgets.example.org")
    stack.kubectl("patch", "-n", "drift", "configmap/edited", "-p", json.dumps({"data": {"a": "2"}}))

    stack.edit(reconcile=1)
    stack.preview()
    stack.up()
    assert stack.get("service/app", "drift") and stack.get("gadget/g", "drift")
    assert [stack.get(f"configmap/{name}", "drift")["data"] for name in ("edited", "of-chart")] == [{"a": "1"}] * 2
    assert stack.get("configmap/of-chart", "drift")["metadata"]["annotations"]["meta.helm.sh/release-name"] == "db"
    assert stack.get("deployment/app", "drift")["spec"] == app["spec"]
    assert stack.uid("deployment/app", "drift") == app["metadata"]["uid"]
    assert stack.get("secret/random", "drift")["data"] == password
    assert stack.get("configmap/migrate", "drift") is None
    stack.up("--expect-no-changes")


@pytest.mark.parametrize(
    ("step", "edit"),
    [("drain", {"kubernetesVersion": KUBERNETES_VERSIONS[1]}), ("evict", {"nodes": {"cp1": NODES["cp1"]}})],
)
def test_edits_reach_the_cluster_before_a_drain_is_tried_again_and_can_be_reverted(new_stack, step, edit):
    stack, seen = new_stack(), []

    def drain():
        spec, app = (stack.get(name, step)["spec"] for name in ("pdb/budget", "deployment/app"))
        seen.append((spec.get("selector") and spec["maxUnavailable"], app["replicas"]))
        raise StepError("loosen the budget")

    def app(replicas):
        manifest = deployment("app", "image")
        return manifest | {"spec": manifest["spec"] | {"replicas": replicas}}

    stack.edit(nodes={name: NODES[name] for name in ("cp1", "w1")})
    with_objects(stack, step, budget(0), app(1))
    stack.up()
    values, stack.before_step = stack.values, {step: drain}
    stack.edit(**edit)
    for objects in ([budget(1), app(1)], [app(2), config_map("new")]):
        write(stack.folder / "objects.yaml", as_yaml(*objects))
        assert "loosen the budget" in stack.up(ok=False).output
    assert seen == [(1, 1), (None, 2)]

    stack.write(values)
    stack.before_step = {}
    with_objects(stack, step, budget(0), app(1))
    stack.up()
    assert stack.get("pdb/budget", step)["spec"] == budget(0)["spec"]
    assert stack.get("deployment/app", step)["spec"]["replicas"] == 1
    assert stack.get("configmap/new", step) is None
    stack.up("--expect-no-changes")


def test_a_fixed_corefile_is_there_when_a_new_worker_is_waited_for(new_stack):
    stack, seen = new_stack(), []
    stack.kubectl("create", "-f-", stdin=as_yaml(config_map("coredns", "kube-system", Corefile="good")))
    stack.before_step = {"ready": lambda: seen.append(stack.get("configmap/coredns", "kube-system")["data"])}
    stack.edit(addons={})
    with_objects(stack, "kube-system", config_map("coredns", Corefile="bad"))
    stack.up()
    with_objects(stack, "kube-system", config_map("coredns", Corefile="fixed"))
    stack.edit(nodes={name: NODES[name] for name in ("cp1", "w1")})
    stack.up()
    assert seen == [{"Corefile": "good"}, {"Corefile": "fixed"}]


def test_a_file_on_the_node_shows_no_secret_and_prunes_no_owner_of_a_volume(new_stack):
    stack = new_stack()

    def on_node(*objects):
        text = write(stack.folder / "on-node.yaml", as_yaml(*objects))
        stack.edit(manifests={"node": {"nodePath": str(stack.folder / "on-node.yaml"), "sha256": sha256(text)}})

    on_node(config_map("owner"))
    stack.up()
    stack.kubectl("create", "-f-", stdin=owned_by(stack.get("configmap/owner"), claim("on-node")))
    on_node(config_map("other"))
    assert "and with it PersistentVolumeClaim default/on-node" in stack.up(ok=False).output
    on_node(config_map("owner"), thing("v1", "Secret", "pin", stringData={"pin": 73914682}))
    assert "the API server refused an object" in stack.up(ok=False).output
    assert_hidden(stack, "73914682")


def test_a_state_of_the_last_release_changes_no_object_and_hides_its_values(new_stack):
    stack = new_stack()
    stack.edit(reconcile=3)
    with_chart(stack, "old", config_map("settings", a="{{ .Values.a }}"), claim("data"), values={"a": PASSWORD})
    rendered = stack.values["charts"]["db"] | {"namespace": "rendered", "release": False}
    stack.edit(charts=stack.values["charts"] | {"rendered": rendered})
    with stack.running_the_release():
        stack.up()
    assert PASSWORD in stack.command("stack", "export")
    stack.transcript = ""
    steps = stack.up("--diff").steps
    assert {step["op"] for step in steps if step["type"].startswith("kubernetes:")} == {"same"}
    assert_hidden(stack, PASSWORD)
    stack.up("--expect-no-changes")


def test_charts_are_told_the_kinds_that_the_api_server_has(new_stack):
    stack, served = new_stack(), set()
    groups = json.loads(stack.kubectl("get", "--raw=/apis"))["groups"]
    own = [
        version["groupVersion"] for group in groups for version in group["versions"] if "example" not in group["name"]
    ]
    for group_version in ("v1", *own):
        listed = json.loads(
            stack.kubectl("get", f"--raw=/{'api' if group_version == 'v1' else 'apis'}/{group_version}")
        )
        kinds = [each["kind"] for each in listed["resources"] if "/" not in each["name"]]
        served |= {group_version, *(f"{group_version}/{kind}" for kind in kinds)}
    assert served_by(json.loads(stack.kubectl("get", "--raw=/version"))["gitVersion"].removeprefix("v")) == served
