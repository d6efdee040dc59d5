"""The built-in addons against a real API server. The tests run in order, and build on each other."""

import json
from pathlib import Path

import pytest

from tests.engine.test_addons import every_addon
from tests.files import as_yaml, thing
from tests.lab.process import wait_for
from tests.lab.tools import recipes

pytestmark = pytest.mark.slow
GROUP = "gateway.networking.k8s.io"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
LISTENER = {"name": "http", "port": 80, "protocol": "HTTP"}
# Retries are a field of the experimental channel alone.
RULE = {"backendRefs": [{"name": "web", "port": 80}], "retry": {"attempts": 3}}
STORED = as_yaml(
    thing(f"{GROUP}/v1", "Gateway", "door", spec={"gatewayClassName": "any", "listeners": [LISTENER]}),
    thing(f"{GROUP}/v1", "HTTPRoute", "path", spec={"parentRefs": [{"name": "door"}], "rules": [RULE]}),
    thing(f"{GROUP}/v1alpha2", "TCPRoute", "port", spec={"rules": [{"backendRefs": RULE["backendRefs"]}]}),
)


def gateway(version, channel="experimental", **more):
    return {"version": version, "channel": channel, **more}


@pytest.fixture(scope="module")
def cluster(new_cluster, official):
    cluster = new_cluster("w1", "cp1")
    cluster.save_state_only_at_the_end()
    cluster.edit(mirror=cluster.values["mirror"] | official)
    cluster.edit_addons(gatewayApi=gateway("1.2.1"), metricsServer={"version": recipes.metrics_server().version})
    cluster.up()
    return cluster


def gateway_crds(cluster):
    return {
        crd["metadata"]["name"]: crd["metadata"]
        for crd in cluster.get("crds")
        if ".gateway.networking." in crd["metadata"]["name"]
    }


def stored(cluster):
    return {each["metadata"]["uid"]: each["spec"] for each in cluster.get("gateways,httproutes,tcproutes")}


def assert_installed(cluster, version, with_objects):
    crds = gateway_crds(cluster)
    assert crds[f"httproutes.{GROUP}"]["annotations"][f"{GROUP}/bundle-version"] == f"v{version}"
    assert [name for name, metadata in crds.items() if LAST_APPLIED in metadata["annotations"]] == []
    assert len(with_objects) == 3
    assert stored(cluster) == with_objects


def remove_the_gateway_api(cluster):
    cluster.edit_addons(gatewayApi={"enabled": False})
    cluster.up()
    cluster.kubectl("delete", "crds", *gateway_crds(cluster))


def test_the_gateway_api_is_installed_with_the_worker_listed_first(cluster):
    assert list(cluster.values["nodes"]) == ["w1", "cp1"]
    assert f"httproutes.{GROUP}" in gateway_crds(cluster)
    cluster.edit(nodes=dict(reversed(cluster.values["nodes"].items())))
    cluster.up("--expect-no-changes")


def test_kubectl_top_works_and_stops_with_its_addon(cluster):
    assert cluster.kubectl("get", "--raw=/apis/metrics.k8s.io/v1beta1")
    wait_for(
        "metrics", lambda: len(cluster.kubectl("top", "nodes", "--no-headers", check=False).split("%")) == 5, 60, 2
    )
    assert "insecure" not in cluster.kubectl("get", "-n", "kube-system", "deployment/metrics-server", "-oyaml")
    cluster.edit_addons(metricsServer={"enabled": False})
    cluster.up()
    assert "metrics-server" not in cluster.kubectl("get", "deployments,pods,apiservices", "-A")


def test_upgrades_keep_every_object(cluster):
    cluster.kubectl("create", "-f-", stdin=STORED)
    before, crds = stored(cluster), gateway_crds(cluster)
    for version in ("1.3.0", "1.4.1", "1.5.1", "1.6.2"):
        cluster.edit_addons(gatewayApi=gateway(version))
        if version == "1.3.0":
            assert f'{GROUP}/bundle-version: "v1.2.1" => "v1.3.0"' in cluster.preview().output
        assert "replace" not in cluster.up().changes.values()
        assert_installed(cluster, version, before)
    assert {each["uid"] for each in crds.values()} <= {each["uid"] for each in gateway_crds(cluster).values()}
    cluster.preview("--expect-no-changes")


def test_changes_that_lose_fields_are_refused_whether_or_not_the_state_knows_the_crds(cluster):
    before = stored(cluster)
    lossy = ((gateway("1.4.1"), "back"), (gateway("1.6.2", "standard"), "experimental channel"))
    for settings, says in lossy:
        cluster.edit_addons(gatewayApi=settings)
        [line] = cluster.preview(ok=False).problems
        assert says in line

    cluster.edit_addons(gatewayApi=gateway("1.6.2", enabled=False))
    assert (
        f"kept in the cluster, with all that they hold: CustomResourceDefinition backendtlspolicies.{GROUP}"
        in cluster.up().output
    )
    assert_installed(cluster, "1.6.2", before)
    for settings, says in lossy:
        cluster.edit_addons(gatewayApi=settings)
        run = cluster.up(ok=False)
        assert "cp1: check-objects failed: the cluster has" in run.output and says in run.output
        assert list(run.changes) == ["check-objects"]

    cluster.edit_addons(gatewayApi=gateway("1.6.2"))
    cluster.up()
    assert_installed(cluster, "1.6.2", before)


def test_crds_that_were_applied_client_side_are_taken_over_in_place(cluster, official):
    def apply_client_side(version, check):
        folder = Path(official["manifests"], "github.com/kubernetes-sigs/gateway-api/releases/download")
        return cluster.kubectl("apply", "-f", folder / f"v{version}/experimental-install.yaml", check=check)

    remove_the_gateway_api(cluster)
    apply_client_side("1.2.1", check=True)
    cluster.kubectl("wait", "--for=condition=Established", "crds", "--all")
    cluster.kubectl("create", "-f-", stdin=STORED)
    before, route_crd = stored(cluster), gateway_crds(cluster)[f"httproutes.{GROUP}"]
    assert LAST_APPLIED in route_crd["annotations"]
    # What Kubespray met, and then forced: this CRD does not fit into the annotation.
    assert "httproutes" not in apply_client_side("1.4.1", check=False)

    cluster.edit_addons(gatewayApi=gateway("1.6.2"))
    cluster.preview()
    cluster.up()
    assert_installed(cluster, "1.6.2", before)
    assert gateway_crds(cluster)[f"httproutes.{GROUP}"]["uid"] == route_crd["uid"]


def test_standard_becomes_experimental_as_the_refusal_says(cluster):
    remove_the_gateway_api(cluster)
    cluster.edit_addons(gatewayApi=gateway("1.5.1", "standard"))
    cluster.up()
    cluster.edit_addons(gatewayApi=gateway("1.6.2"))
    assert "Set `safeUpgrades: false`" in cluster.preview(ok=False).problems[0]
    cluster.edit_addons(gatewayApi=gateway("1.5.1", "standard", safeUpgrades=False))
    cluster.up()
    cluster.edit_addons(gatewayApi=gateway("1.6.2"))
    cluster.preview()
    cluster.up()
    assert gateway_crds(cluster)[f"httproutes.{GROUP}"]["annotations"][f"{GROUP}/channel"] == "experimental"


def test_an_addon_that_does_not_become_ready_fails_the_run_and_says_why(cluster):
    cluster.edit_addons(localPath={"imageRegistry": "docker.io/absent"})
    # The pull itself takes 10 s to fail in the lab.
    cluster.edit(timeouts={"ready": 25})
    run = cluster.up(ok=False)
    cluster.edit(timeouts={})
    assert "local-path-provisioner" in run.output
    assert "ErrImagePull" in run.output or "ImagePullBackOff" in run.output


def test_the_server_accepts_every_addon_and_disabling_keeps_what_holds_data(cluster):
    # The lab has few of their images, so most pods never start.
    addons = {key: settings | {"wait": False} for key, settings in every_addon().items()}
    addons["metallb"] |= {
        "pools": {
            "near": {"addresses": ["10.213.0.240/29"]},
            "far": {"addresses": ["10.213.0.250-10.213.0.251"], "protocol": "bgp"},
        },
        "peers": {"hub": {"address": "10.213.0.1", "asn": 4200000000, "localAsn": 64512}},
    }
    addons["nodeLocalDns"] = {"wait": False}
    addons["metricsServer"] = {"version": recipes.metrics_server().version}
    cluster.edit_addons(**addons)
    assert set(cluster.up().changes.values()) == {"create", "update"}
    cluster.up("--expect-no-changes")
    assert cluster.get("bgppeers/hub", "-n", "metallb-system")["spec"]["peerASN"] == 4200000000

    def workloads():
        return {each["metadata"]["name"] for each in cluster.get("deployments,daemonsets,statefulsets,jobs", "-A")}

    def kept():
        return {
            each["metadata"]["uid"]
            for each in cluster.get("crds,namespaces")
            if "deletionTimestamp" not in each["metadata"]
        }

    assert workloads() > {"argocd-server", "cert-manager", "envoy-gateway", "speaker", "snapshot-controller"}
    before = kept()
    # MetalLB's own objects cannot be deleted while its webhook is down.
    handed_over = {"metallb": {"managed": False}}
    cluster.edit_addons(**{key: {"enabled": False} for key in addons} | handed_over)
    assert "Namespace cert-manager" in cluster.up().output
    # With `wait: false`, their deletion is not waited for either.
    left = {"coredns", "kube-proxy", "kube-router", "controller", "speaker"}
    wait_for("the workloads to go", lambda: workloads() == left, 120, 2)
    assert kept() == before
    assert "slipway" in json.dumps(cluster.get("ipaddresspools/near", "-n", "metallb-system"))
