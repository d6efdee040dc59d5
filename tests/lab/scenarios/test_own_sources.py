"""The user's manifests and charts against a real API server. The tests run in order, and build on each other."""

import shlex

import pytest

from tests.files import as_yaml, claim, config_map, crd, deployment, hook, serving, sha256, thing, write, write_chart
from tests.lab.process import wait_for
from tests.lab.tools.images import BUSYBOX

SOURCES = ("path", "url", "node", "chart")
RECORDS = {"inventory", "inventory-attempt"}
ON_NODE = "/root/my manifests,1.yaml"


@pytest.fixture(scope="module")
def cluster(new_cluster):
    cluster = new_cluster("cp1")
    with serving(cluster.folder) as cluster.site:
        yield cluster


def objects_of(source, edition):
    """The second edition changes one object, drops one, and moves one to a new API version."""
    kind = f"{source.title()}Widget"
    return [
        thing(f"example.org/v{edition}", kind, "widget", source),
        crd(kind, *("v1", "v2")[:edition]),
        thing("v1", "Namespace", source),
        config_map("settings", source, edition=str(edition), text="é $(id) 'a' \"b\"\n"),
        claim("data", source),
        deployment("app", BUSYBOX, source),
        *([config_map("dropped", source)] if edition == 1 else []),
    ]


def publish(cluster, edition, rename="", **options):
    texts = {source: as_yaml(*objects_of(source, edition)) for source in SOURCES}
    write(cluster.folder / "manifests/deep/all.yaml", texts["path"].replace("\n", "\r\n"))
    write(cluster.folder / "served.yaml", texts["url"])
    cluster.on("cp1", f"printf %s {shlex.quote(texts['node'])} >{shlex.quote(ON_NODE)}")
    write_chart(
        cluster.folder / "app", *objects_of("chart", edition), hook("on-test", "test"), hook("on-delete", "pre-delete")
    )
    manifests = {
        "path": {"path": "manifests"},
        "url": {"url": f"{cluster.site}/served.yaml", "sha256": sha256(texts["url"])},
        "node": {"nodePath": ON_NODE, "sha256": sha256(texts["node"])},
    }
    cluster.edit(
        manifests={key + rename: entry | options for key, entry in manifests.items()},
        charts={f"chart{rename}": {"path": "app", **options}},
    )


def live(cluster):
    """The UID of each object that the sources have made, by source, kind and name."""
    kinds = ",".join(["configmaps", "pvc", "deployments", *(f"{source}widgets" for source in SOURCES)])
    found = {
        (each["metadata"]["namespace"], each["metadata"]["name"]): each["metadata"] for each in cluster.get(kinds, "-A")
    }
    wanted = (key for key, metadata in found.items() if key[0] in SOURCES and "deletionTimestamp" not in metadata)
    return {key: found[key]["uid"] for key in wanted if key[1] != "kube-root-ca.crt"}


def each_source(*names):
    return {(source, name) for source in SOURCES for name in names}


def test_every_kind_of_source_installs_and_is_ready(cluster):
    publish(cluster, 1)
    cluster.up()
    assert live(cluster).keys() == each_source("widget", "settings", "data", "app", "dropped")
    assert all(each["status"].get("readyReplicas") for each in cluster.get("deployments", "-A"))
    assert "on-" not in cluster.kubectl("get", "configmaps")
    before = cluster.connections()
    cluster.up("--expect-no-changes")
    assert cluster.connections() == before


def test_every_kind_of_source_updates_in_place(cluster):
    before = live(cluster)
    publish(cluster, 2)
    cluster.up()
    assert live(cluster) == {key: uid for key, uid in before.items() if key[1] != "dropped"}
    for source in SOURCES:
        assert cluster.get("configmap/settings", "-n", source)["data"] == {
            "edition": "2",
            "text": "é $(id) 'a' \"b\"\n",
        }
    cluster.up("--expect-no-changes")


def test_renaming_and_ceasing_to_manage_delete_nothing(cluster):
    before = live(cluster)
    publish(cluster, 2, rename="-renamed")
    assert cluster.up().changes.keys() == RECORDS
    # Another edition, which must not be applied.
    publish(cluster, 1, rename="-again", managed=False)
    assert cluster.up().changes.keys() == {*RECORDS, "node-manifests", "node-manifests-attempt"}
    cluster.edit(manifests={}, charts={})
    cluster.up()
    assert live(cluster) == before
    publish(cluster, 2)
    cluster.up()
    assert live(cluster) == before


def test_a_file_on_the_node_is_checked_there(cluster):
    values, node = cluster.values, cluster.values["manifests"]["node"]
    taken = as_yaml(config_map("settings", "path"))
    cluster.on("cp1", f"printf %s {shlex.quote(taken)} >/root/taken.yaml")
    second = {"nodePath": "/root/taken.yaml", "sha256": sha256(taken)}
    without_path = {key: entry for key, entry in values["manifests"].items() if key != "path"}
    # It is there on the machine where Pulumi runs.
    here = str(cluster.folder / "served.yaml")
    before = live(cluster)
    for manifests, says in (
        (values["manifests"] | {"node": node | {"nodePath": here}}, f"{here} does not exist on cp1"),
        (values["manifests"] | {"node": node | {"sha256": "0" * 64}}, f"wrong checksum: {ON_NODE} on cp1"),
        (values["manifests"] | {"second": second}, "defines ConfigMap/path/settings, as another source does"),
        (without_path | {"second": second}, "which this run would then delete"),
    ):
        cluster.edit(manifests=manifests)
        assert says in cluster.up(ok=False).output
    # Put back, the files are applied again: a failure may have left the cluster partly changed.
    cluster.write(values)
    assert "node-manifests" in cluster.up().changes
    assert live(cluster) == before


def test_a_volume_is_not_replaced_and_a_stored_version_not_dropped(cluster):
    write(
        cluster.folder / "manifests/deep/all.yaml",
        as_yaml(claim("data", "path", storageClassName="x"), crd("PathWidget", "v2")),
    )
    volume, version = cluster.preview(ok=False).problems
    assert "spec.storageClassName of PersistentVolumeClaim path/data" in volume
    assert "drops v1 of pathwidgets.example.org" in version


def test_removing_every_kind_of_source_keeps_its_crds_namespaces_and_volumes(cluster):
    cluster.edit(manifests={}, charts={})
    output = cluster.up().output
    assert live(cluster).keys() == each_source("data")
    assert "PersistentVolumeClaim url/data" in output and "keeping PersistentVolumeClaim/node/data" in output
    cluster.up("--expect-no-changes")

    # The state has forgotten this CRD, so only the cluster can say what is stored.
    write(cluster.folder / "crd.yaml", as_yaml(crd("PathWidget", "v2")))
    cluster.edit(manifests={"crd": {"path": "crd.yaml"}})
    assert "the new pathwidgets.example.org drops v1" in cluster.up(ok=False).output


def test_objects_applied_client_side_are_taken_over_and_kubeadms_only_patched(cluster):
    old = deployment("app", BUSYBOX)
    old["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "STALE", "value": "1"}]
    cluster.kubectl(
        "apply", "-f-", stdin=as_yaml(old, thing("v1", "Secret", "login", stringData={"password": "hunter2"}))
    )
    uid = cluster.get("deployment/app")["metadata"]["uid"]
    new = (deployment("app", BUSYBOX), thing("v1", "Secret", "login"), config_map("coredns", "kube-system", extra="1"))
    write(cluster.folder / "mine.yaml", as_yaml(*new))
    cluster.edit(manifests={"mine": {"path": "mine.yaml"}})
    cluster.up()
    taken = cluster.get("deployment/app")
    assert taken["metadata"]["uid"] == uid
    assert "STALE" not in str(taken)
    assert cluster.get("secret/login")["data"] == {"password": "aHVudGVyMg=="}
    assert not [text for text in ("hunter2", "aHVudGVyMg") if text in cluster.command("stack", "export")]
    cluster.edit(manifests={})
    cluster.up()
    assert cluster.get("configmap/coredns", "-n", "kube-system")["data"].keys() == {"Corefile", "extra"}


@pytest.mark.slow
def test_tokens_follow_their_accounts_and_a_job_that_has_deleted_itself_can_be_edited(cluster):
    names = [f"robot-{number}" for number in range(10)]
    kind = {"type": "kubernetes.io/service-account-token"}
    objects = [
        thing("v1", "Secret", each, None, {"kubernetes.io/service-account.name": each}, **kind) for each in names
    ]
    objects += [thing("v1", "ServiceAccount", each) for each in names]
    pod = {"restartPolicy": "Never", "containers": [{"name": "work", "image": BUSYBOX, "command": ["true"]}]}
    spec = {"ttlSecondsAfterFinished": 0, "template": {"spec": pod}}
    cluster.edit(manifests={"mine": {"path": "mine.yaml"}})
    for edition in ("first", "second"):
        job = thing("batch/v1", "Job", "once", None, {"edition": edition}, spec=spec)
        write(cluster.folder / "mine.yaml", as_yaml(*objects, job))
        assert "once" in cluster.up().changes
        wait_for("the Job to go", lambda: cluster.get("jobs") == [], 60, 1)
    assert all(each["data"]["token"] for each in cluster.get("secrets", *names))
    cluster.edit(manifests={})


def test_a_chart_that_generates_a_password_keeps_it_as_a_release(cluster):
    password = (
        "{{ (lookup `v1` `Secret` .Release.Namespace `db`).data | default dict | dig `a` (randAlphaNum 9 | b64enc) }}"
    )
    objects = (thing("v1", "Secret", "db", data={"a": password}), config_map("db", size="{{ .Values.size }}"))
    write_chart(cluster.folder / "db", *objects, hook("migrate", "pre-install"))

    def chart(key="db", **settings):
        cluster.edit(charts={key: {"path": "db", "namespace": "db", "release": True, "values": {"size": 1}} | settings})

    chart()
    cluster.up()
    first = cluster.get("secret/db", "-n", "db")["data"]["a"]
    assert cluster.get("configmap/migrate", "-n", "db")
    cluster.up("--expect-no-changes")
    chart("renamed", values={"size": 2})
    cluster.up()
    assert cluster.get("configmap/db", "-n", "db")["data"] == {"size": "2"}
    assert cluster.get("secret/db", "-n", "db")["data"]["a"] == first
    assert first not in cluster.transcript + cluster.command("stack", "export")
    chart("renamed", managed=False)
    assert cluster.up().changes.keys() == RECORDS
    chart("renamed", values={"size": 2})
    cluster.up()
    cluster.edit(charts={})
    cluster.up()
    assert cluster.get("secrets", "-n", "db") == []
