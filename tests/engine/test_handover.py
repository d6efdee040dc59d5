"""Addons that another tool has applied client-side, handed over to Slipway. The API server is real, and no pod runs."""

import json

import pytest

from components.config import parse
from components.objects import built_in
from components.objects.edits import find, pod_of
from components.plan.takeover.found import describe
from tests.engine.api_cluster import api_stacks
from tests.surveys import items_of, surveys

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(tmp_path_factory, official):
    with api_stacks(tmp_path_factory.mktemp("api")) as new_stack:
        stack = new_stack()
        addons = {key: {"managed": False, "wait": False} for key in ("calico", "metricsServer", "gatewayApi")}
        addons["calico"] |= describe(surveys(items_of()), "cp1").values()["addons"]["calico"]
        network = stack.values["network"] | {"cni": "calico"}
        stack.edit(addons=addons, network=network, mirror=stack.values["mirror"] | official)
        stack.up()
        yield stack


def objects_of(stack, key):
    config = parse(stack.values)
    return built_in.objects_of(key, config, config.addons.by_key()[key])


def apply(stack, objects):
    stack.kubectl(
        "create",
        "--save-config",
        "--field-manager=kubectl-client-side-apply",
        "-f-",
        stdin="".join(map(json.dumps, objects)),
    )


def hand_over(stack, key):
    del stack.values["addons"][key]["managed"]
    stack.edit()
    planned = stack.preview().output
    stack.up()
    stack.up("--expect-no-changes")
    return planned


def test_calico_is_updated_in_place_and_keeps_felixs_settings(stack):
    objects = objects_of(stack, "calico")
    agent = pod_of(find(objects, "DaemonSet", "calico-node"))["containers"][0]
    agent["image"] = "quay.io/calico/node:v3.31.5"
    agent["env"].append({"name": "OF_THE_OLD_TOOL", "value": "true"})
    apply(stack, objects)
    before = stack.uid("daemonset/calico-node", "kube-system")
    assert "To manage addons.calico from now on. Restarts DaemonSet" in hand_over(stack, "calico")
    live = stack.get("daemonset/calico-node", "kube-system")
    agent = pod_of(live)["containers"][0]
    variables = {each["name"]: each.get("value") for each in agent["env"]}
    assert live["metadata"]["uid"] == before and agent["image"].endswith(":v3.31.7")
    assert variables["FELIX_DEFAULTENDPOINTTOHOSTACTION"] == "RETURN" and "OF_THE_OLD_TOOL" not in variables


def test_the_gateway_api_keeps_its_objects(stack):
    apply(stack, [each for each in objects_of(stack, "gatewayApi") if each["kind"] == "CustomResourceDefinition"])
    stack.kubectl("wait", "--for=condition=Established", "crd/gatewayclasses.gateway.networking.k8s.io")
    kind = {"apiVersion": "gateway.networking.k8s.io/v1", "kind": "GatewayClass", "metadata": {"name": "old"}}
    apply(stack, [kind | {"spec": {"controllerName": "example.org/old"}}])
    before = stack.uid("gatewayclass/old")
    assert "To manage addons.gatewayApi from now on. Restarts no pod." in hand_over(stack, "gatewayApi")
    assert stack.uid("gatewayclass/old") == before


def test_metrics_server_with_another_selector_is_replaced(stack):
    objects, labels = objects_of(stack, "metricsServer"), {"app.kubernetes.io/name": "metrics-server"}
    spec = find(objects, "Deployment", "metrics-server")["spec"]
    spec["selector"]["matchLabels"] = spec["template"]["metadata"]["labels"] = labels
    find(objects, "Service", "metrics-server")["spec"]["selector"] = labels
    apply(stack, [each for each in objects if each["kind"] != "APIService"])
    hand_over(stack, "metricsServer")
    wanted = {"k8s-app": "metrics-server"}
    assert stack.get("deployment/metrics-server", "kube-system")["spec"]["selector"] == {"matchLabels": wanted}
    assert stack.get("service/metrics-server", "kube-system")["spec"]["selector"] == wanted
