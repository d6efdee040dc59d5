"""The user's manifests and charts, planned against what an earlier run left."""

import socket
import subprocess

import pytest

from components.state import ClusterState
from tests.files import as_yaml, claim, config_map, crd, deployment, hook, serving, thing, write, write_chart
from tests.placing import Placed, refusal

pytestmark = pytest.mark.usefixtures("project")
WEBHOOK = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "judge")
DELETE = {"whenDeleted": "Delete", "whenScaled": "Delete"}
DATABASE = thing("apps/v1", "StatefulSet", "db", spec={"persistentVolumeClaimRetentionPolicy": DELETE})
WIDGET = thing("example.org/v1", "Widget", "w")


@pytest.fixture
def files(project):
    def make(options=None, **sources):
        for name, objects in sources.items():
            write(project / f"{name}.yaml", as_yaml(*objects))
        return {"manifests": {name: {"path": f"{name}.yaml", **(options or {})} for name in sources}}

    return make


def test_a_missing_file_says_on_which_machine_it_was_looked_for():
    line = refusal(manifests={"calico": {"path": "/etc/kubernetes/calico.yaml"}})
    assert f"does not exist on this machine ({socket.gethostname()}), where Pulumi runs" in line
    assert "For a file on cp1, use nodePath" in line


def test_one_object_has_one_source(files):
    two = files(a=[config_map("x")], b=[config_map("x", "default")])
    assert refusal(**two) == "slipway:manifests.b: defines ConfigMap x as manifests.a does. Keep one."
    assert "twice" in refusal(**files(a=[config_map("x"), config_map("x")]))
    assert "as addons.kubeRouter does" in refusal(
        **files(a=[deployment("x", "i"), thing("v1", "ServiceAccount", "kube-router", "kube-system")])
    )


def test_an_object_keeps_its_place_across_sources_and_api_versions(files):
    old = Placed(**files(a=[crd("Widget", "v1"), WIDGET, config_map("x")]))
    new = Placed(
        old,
        **files(
            b=[crd("Widget", "v1", "v2"), WIDGET | {"apiVersion": "example.org/v2"}], c=[config_map("x", "default")]
        ),
    )
    assert new.ownership.leaving == []
    assert new.all["Widget w"].saved.type == "kubernetes:example.org/v1:Widget"
    assert new.all["ConfigMap x"].name == old.all["ConfigMap x"].name


def test_a_cluster_scoped_object_keeps_its_place_when_its_crd_leaves(files):
    old = Placed(**files({"namespace": "n"}, a=[crd("Widget", "v1", scope="Cluster"), WIDGET]))
    assert Placed(old, **files({"namespace": "n"}, a=[WIDGET])).deleted() == set()


def test_removing_a_source_keeps_what_holds_data_and_what_kubeadm_made(files):
    coredns = config_map("coredns", "kube-system", Corefile="")
    old = Placed(**files({"namespace": "n"}, a=[crd("Widget", "v1"), claim("data"), config_map("x"), coredns]))
    assert old.all["ConfigMap kube-system/coredns"].type == "kubernetes:core/v1:ConfigMapPatch"
    assert Placed(old).deleted() == {"ConfigMap n/x"}
    assert [name for name in old.all if not old.all[name].retain and "n/" in name] == ["ConfigMap n/x"]


def test_a_volume_is_never_replaced_and_a_stored_version_never_dropped(files):
    old = Placed(**files(a=[claim("data"), crd("Widget", "v1")]))
    bigger = claim("data", resources={"requests": {"storage": "2Mi"}})
    assert Placed(old, **files(a=[bigger, crd("Widget", "v1", "v2")])).deleted() == set()
    assert "spec.storageClassName of PersistentVolumeClaim data" in refusal(
        old, **files(a=[claim("data", storageClassName="x")])
    )
    assert "drops v1 of widgets.example.org" in refusal(old, **files(a=[crd("Widget", "v2")]))


@pytest.mark.parametrize("key", ["a", "renamed"])
def test_handing_over_needs_no_file_and_deletes_nothing_then_or_later(files, key):
    old = Placed(**files(a=[config_map("x")]))
    handed_over = Placed(old, manifests={key: {"path": "gone.yaml", "managed": False, "enabled": False}})
    assert handed_over.ownership.leaving == []
    assert handed_over.all["ConfigMap x"].retain
    assert Placed(handed_over).deleted() == set()
    assert Placed(handed_over, **files(a=[config_map("x")])).all["ConfigMap x"].source


def test_objects_wait_for_what_they_need_in_any_source(files):
    operator = [crd("Widget", "v1"), WEBHOOK, deployment("operator", "i", "n"), thing("v1", "Namespace", "n")]
    for first, second in (("a", "b"), ("b", "a")):
        made = Placed(**files(**{first: operator, second: [WIDGET, config_map("x", "n"), deployment("app", "i")]}))
        assert {"CustomResourceDefinition widgets.example.org", "Deployment n/operator"} <= made.before("Widget w")
        assert {"Namespace n", "ConfigMap n/x"} <= made.before("Deployment app")


@pytest.mark.parametrize("release", [True, False])
def test_a_custom_resource_does_not_wait_for_a_workload_that_may_need_it(project, files, release):
    write_chart(project / "operator", crd("Widget", "v1"), WEBHOOK, deployment("operator", "i"))
    chart = {"path": "operator", "release": release}
    made = Placed(**files(a=[WIDGET, deployment("app", "i")]), charts={"operator": chart})
    assert ("Release operator" if release else "Deployment operator") in made.before("Widget w")
    assert "Deployment app" not in made.before("Widget w")


def operator_of(group):
    rules = [
        {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["create"]},
        {"apiGroups": [group], "resources": ["*"], "verbs": ["watch"]},
    ]
    return [thing("rbac.authorization.k8s.io/v1", "ClusterRole", "operator", rules=rules), deployment("operator", "i")]


@pytest.mark.parametrize("has_a_release", [True, False])
def test_a_custom_resource_waits_for_an_operator_that_may_make_its_crd(project, files, has_a_release):
    write_chart(project / "other", config_map("x"))
    charts = {"a": {"path": "other", "release": True}} if has_a_release else {}
    for group in ("example.org", "*"):
        operator = operator_of(group)
        for sources in ({"a": [WIDGET, *operator]}, {"a": [WIDGET], "b": operator}, {"a": operator, "b": [WIDGET]}):
            assert "Deployment operator" in Placed(**files(**sources), charts=charts).before("Widget w")
    # This operator may need the Widget, as it would a Certificate.
    unrelated = Placed(**files(a=[WIDGET, *operator_of("other.example.org")]), charts=charts)
    assert "Deployment operator" not in unrelated.before("Widget w")


def test_a_token_waits_for_its_account_in_any_source(files):
    token = thing("v1", "Secret", "token", "n", {"kubernetes.io/service-account.name": "robot"})
    account = thing("v1", "ServiceAccount", "robot", "n")
    for sources in ({"a": [token, account]}, {"a": [token], "b": [account]}):
        assert "ServiceAccount n/robot" in Placed(**files(**sources)).before("Secret n/token")


def test_descriptions_can_be_dropped_without_a_field_of_that_name(files):
    def schema(**text):
        field = {"type": "object", "default": {"description": "data"}, **text}
        return {"type": "array", "items": {"properties": {"description": field}, **text}, **text}

    widget = crd("Widget", "v1")
    widget["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema(description="text")}
    for wanted, expected in ((True, schema(description="text")), (False, schema())):
        made = Placed(**files(a=[widget]), crdDescriptions=wanted)["CustomResourceDefinition widgets.example.org"]
        assert made["spec"]["versions"][0]["schema"]["openAPIV3Schema"] == expected


def test_patches(files):
    def patched(*patches):
        return files({"patches": list(patches)}, a=[deployment("app", "i"), config_map("x", keep="1", drop="2")])

    containers = {"spec": {"template": {"spec": {"containers": [{"name": "main", "args": ["a"]}]}}}}
    made = Placed(
        **patched(
            {"kind": "Deployment", "merge": containers},
            {
                "kind": "Deployment",
                "jsonPatch": [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "b"}],
            },
            {"kind": "ConfigMap", "name": "x", "merge": {"data": {"drop": None}}},
        )
    )
    [container] = made["Deployment app"]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["args"]) == ("i", ["a", "b"])
    assert made["ConfigMap x"]["data"] == {"keep": "1"}
    assert "patches[0]: matches no object. Use one of x." in refusal(
        **patched({"kind": "ConfigMap", "name": "z", "merge": {}})
    )
    for operation in ({"op": "remove", "path": "/spec/a/b"}, {"op": "wrong", "path": "/a"}, {"path": 1}):
        assert "does not apply to ConfigMap x" in refusal(**patched({"kind": "ConfigMap", "jsonPatch": [operation]}))


@pytest.mark.parametrize(
    ("image", "moved"),
    [("nginx:1", "r.org/library/nginx:1"), ("a/b", "r.org/a/b"), ("quay.io/a/b@sha256:1", "r.org/a/b@sha256:1")],
)
def test_the_registry_changes_images_and_not_the_users_text(files, image, moved):
    made = Placed(
        **files({"imageRegistry": "r.org"}, a=[deployment("app", image), config_map("x", image="image: a/b")])
    )
    assert made["Deployment app"]["spec"]["template"]["spec"]["containers"][0]["image"] == moved
    assert made["ConfigMap x"]["data"] == {"image": "image: a/b"}


def test_a_chart_takes_values_and_never_applies_test_or_delete_hooks(project):
    settings = config_map("{{ .Release.Name }}", a="{{ .Values.a }}", b="{{ .Values.b }}")
    write_chart(project / "app", settings, hook("t", "test"), hook("d", "pre-delete, post-delete"))
    write(project / "values.yaml", "a: file\nb: file\n")
    made = Placed(
        charts={"label": {"path": "app", "namespace": "n", "valuesFiles": ["values.yaml"], "values": {"b": "y"}}}
    )
    assert [name for name in made.of_kind("ConfigMap") if " n/" in name] == ["ConfigMap n/app"]
    assert made["ConfigMap n/app"]["data"] == {"a": "file", "b": "y"}


@pytest.mark.parametrize(
    ("unfit", "says"),
    [
        (thing("v1", "Secret", "login", stringData={"a": "{{ randAlphaNum 20 }}"}), "renders Secret login differently"),
        (config_map("when", a="{{ now | unixEpoch }}"), "renders ConfigMap when differently"),
        (hook("migrate", "pre-delete,pre-upgrade"), "ConfigMap migrate is a pre-upgrade hook"),
    ],
)
def test_a_chart_that_needs_helm_is_refused_unless_it_is_a_release(project, unfit, says):
    write_chart(project / "app", config_map("x"), unfit)
    line = refusal(charts={"a": {"path": "app"}})
    assert says in line and "release: true" in line
    assert Placed(charts={"a": {"path": "app", "release": True}})["Release app"]["chart"] == "./app"


def test_a_chart_sees_the_apis_of_other_sources_even_once_they_are_handed_over(project, files):
    write_chart(project / "app", config_map("x", has="{{ .Capabilities.APIVersions.Has `example.org/v1` }}"))
    chart = {"charts": {"app": {"path": "app"}}}
    assert Placed(**chart)["ConfigMap x"]["data"] == {"has": "false"}
    managed = Placed(**chart, **files(a=[crd("Widget", "v1")]))
    handed_over = Placed(managed, **chart, **files({"managed": False}, a=[]))
    told = Placed(charts={"app": {"path": "app", "apiVersions": ["example.org/v1"]}})
    for made in (managed, handed_over, told):
        assert made["ConfigMap x"]["data"] == {"has": "true"}


@pytest.mark.parametrize(
    ("kind", "version", "has"),
    [
        ("policy/v1/PodDisruptionBudget", "1.33.4", "true"),
        ("policy/v1beta1/PodDisruptionBudget", "1.33.4", "false"),
        ("resource.k8s.io/v1/DeviceClass", "1.33.4", "false"),
        ("resource.k8s.io/v1/DeviceClass", "1.36.4", "true"),
    ],
)
def test_a_chart_sees_the_kinds_of_its_kubernetes_version(project, kind, version, has):
    write_chart(project / "app", config_map("x", has=f"{{{{ .Capabilities.APIVersions.Has `{kind}` }}}}"))
    assert Placed(charts={"app": {"path": "app"}}, kubernetesVersion=version)["ConfigMap x"]["data"] == {"has": has}


def test_helm_is_not_let_delete_a_volume_or_another_sources_object(project):
    release, plain = {"charts": {"a": {"path": "app", "release": True}}}, {"charts": {"a": {"path": "app"}}}
    write_chart(project / "app", config_map("x"), claim("data"))
    as_release, as_objects = Placed(**release), Placed(**plain)
    assert "would have Helm delete PersistentVolumeClaim data" in refusal(as_release)
    assert "which another source now has" in refusal(as_release, **plain)
    assert "would give ConfigMap x to Helm" in refusal(as_objects, **release)
    assert Placed(as_release, charts={"renamed": release["charts"]["a"]}).deleted() == set()
    assert Placed(Placed(as_release, charts={"a": {"path": "app", "managed": False}})).deleted() == set()
    write_chart(project / "app", config_map("x"))
    assert "would have Helm delete PersistentVolumeClaim data" in refusal(as_release, **release)
    write_chart(project / "app", config_map("x"), claim("data", annotations={"helm.sh/resource-policy": "keep"}))
    assert Placed(Placed(as_release, **release)).deleted() == {"Release app"}


def test_what_a_failed_run_has_applied_is_guarded(project):
    release = {"charts": {"a": {"path": "app", "release": True}}}
    kept = claim("data", annotations={"helm.sh/resource-policy": "keep"})
    for held, says in ((claim("data"), "PersistentVolumeClaim data"), (DATABASE, "StatefulSet db with its claims")):
        write_chart(project / "app", held)
        failed = Placed(Placed(), **release).state(finished=False)
        assert refusal(failed).startswith(f"slipway:charts.a: would have Helm delete {says}")
    write_chart(project / "app", claim("data"))
    unsafe = Placed(**release)
    assert unsafe.all["Release app"].retain
    assert "would have Helm delete" in refusal(ClusterState({}, unsafe.state().objects))

    # The run that adds or removes the annotation may have failed before Helm did it.
    write_chart(project / "app", kept)
    safe = Placed(unsafe, **release)
    assert not safe.all["Release app"].retain
    assert "would have Helm delete" in refusal(safe.state(finished=False))
    write_chart(project / "app", claim("data"))
    assert "would have Helm delete" in refusal(Placed(safe, **release).state(finished=False))


def test_what_a_failed_run_has_handed_over_is_not_deleted(files):
    old = Placed(**files(a=[WIDGET]))
    assert Placed(old).deleted() == {"Widget w"}
    handed_over = Placed(old, manifests={"a": {"path": "a.yaml", "managed": False}})
    assert Placed(handed_over.state(finished=False)).deleted() == set()


def test_scaling_down_says_when_claims_go_and_writing_out_a_default_is_no_change(files):
    def database(**spec):
        return files(a=[DATABASE | {"spec": DATABASE["spec"] | spec}])

    old = Placed(**database(replicas=3))
    assert Placed(old, **database(replicas=4, podManagementPolicy="OrderedReady")).warnings == []
    assert "the claims of the pods that it loses are deleted" in Placed(old, **database(replicas=2)).warnings[0]
    assert "changes spec.serviceName of StatefulSet db" in refusal(old, **database(serviceName="other"))


def test_errors_quote_no_value_of_a_chart_or_a_secret(project, files):
    write_chart(project / "app", config_map("{{ fail (cat `bad password` .Values.password) }}"))
    for release in (True, False):
        line = refusal(charts={"a": {"path": "app", "release": release, "values": {"password": "hunter2"}}})
        assert "bad password [value]" in line and "hunter2" not in line
    patch = {"kind": "Secret", "jsonPatch": [{"op": "test", "path": "/stringData/a", "value": "other"}]}
    line = refusal(**files({"patches": [patch]}, a=[thing("v1", "Secret", "s", stringData={"a": "hunter2"})]))
    assert "does not apply to Secret s" in line and "hunter2" not in line


def test_a_chart_from_a_repository_is_fetched_once_or_read_from_the_mirror(project):
    write_chart(project / "app", config_map("x"))
    subprocess.run(
        "helm package app -d mirror/example.org && helm repo index mirror/example.org", shell=True, check=True
    )
    with serving(project / "mirror/example.org") as site:
        chart = {"repository": site, "chart": "app", "version": "1.0.0"}
        assert "wrong checksum" in refusal(charts={"a": chart | {"sha256": "0" * 64}})
        assert "2.0.0" in refusal(charts={"a": chart | {"version": "2.0.0"}})
        assert "ConfigMap x" in Placed(charts={"a": chart}).all
    assert "ConfigMap x" in Placed(charts={"a": chart}).all
    mirrored = {"a": chart | {"repository": "oci://example.org"}}
    assert "ConfigMap x" in Placed(charts=mirrored, mirror={"manifests": "mirror"}).all


def test_a_broken_chart_and_a_missing_helm_get_one_line(project, monkeypatch):
    write_chart(project / "app", config_map("{{ required `give a name` .Values.name }}"))
    assert "give a name" in refusal(charts={"a": {"path": "app"}})
    monkeypatch.setenv("PATH", "")
    assert "needs `helm`" in refusal(charts={"a": {"path": "app"}})


def test_a_null_is_sent_only_where_it_can_mean_something(project, files):
    fields = {
        "size": {"type": "integer"},
        "limit": {"type": "integer", "nullable": True},
        "values": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "parts": {"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}}}},
        "byName": {"type": "object", "additionalProperties": {"type": "string"}},
    }
    definition = crd("Widget", "v1")
    spec_schema = {"type": "object", "properties": fields, "required": None}
    definition["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": {"properties": {"spec": spec_schema}}}
    spec = {"size": None, "limit": None, "values": {"a": {"b": None}}, "parts": [{"name": None}], "byName": {"a": None}}
    widget = thing("example.org/v1", "Widget", "w", spec=spec)
    widget["metadata"]["labels"] = {"empty": None}
    secret = thing("v1", "Secret", "login", type=None, stringData={"password": None})
    scaled = thing("apps/v1", "Deployment", "app", spec={"replicas": None})

    made = Placed(**files(a=[definition], b=[widget, secret, scaled]))
    assert made["Widget w"]["spec"] == {"limit": None, "values": {"a": {"b": None}}, "parts": [{}], "byName": {}}
    assert made["Widget w"]["metadata"]["labels"] == {"empty": ""}
    assert "'required'" not in str(made["CustomResourceDefinition widgets.example.org"])
    assert made["Secret login"]["stringData"] == {"password": ""} and "type" not in made["Secret login"]
    assert made["Deployment app"]["spec"] == {"replicas": None}

    # With no CRD to ask, a null in the user's own file is taken to be meant, and one from a template is not.
    assert Placed(**files(b=[widget]))["Widget w"]["spec"] == spec
    write_chart(project / "app", widget)
    rendered = Placed(charts={"app": {"path": "app"}})
    assert rendered["Widget w"]["spec"] == {"values": {"a": {}}, "parts": [{}], "byName": {}}


def test_a_release_gets_its_nulls_and_no_input_that_the_provider_warns_of(project):
    write_chart(project / "app", config_map("x"))
    release = Placed(charts={"app": {"path": "app", "release": True, "values": {"default": None}}})["Release app"]
    assert release["values"] == {"default": None}
    assert "allowNullValues" not in release
