"""Which objects wait until a source's webhooks answer."""

import pytest

from components.objects.gates import gates_of
from tests.files import as_yaml, config_map, crd, deployment, thing, write, write_chart
from tests.placing import Placed

pytestmark = pytest.mark.usefixtures("project")
WIDGET = thing("example.org/v1", "Widget", "w", "shop")


def operator(group="example.org", resource="widgets", **settings):
    webhooks = [{"name": "a.example.org", "rules": [{"apiGroups": [group], "resources": [resource]}], **settings}]
    judge = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "judge", webhooks=webhooks)
    return [crd("Widget", "v1"), judge, deployment("operator", "i")]


def manifests(project, **sources):
    for name, objects in sources.items():
        write(project / f"{name}.yaml", as_yaml(*objects))
    return {name: {"path": f"{name}.yaml", "namespace": "shop"} for name in sources}


def gates(**changes):
    made = Placed(**changes)
    return gates_of(made.ownership, list(made.all.values()))


def names(identities):
    return {str(each) for each in identities}


def test_metallbs_pools_wait_for_its_webhook_to_answer(official):
    pools = {"a": {"addresses": ["203.0.113.240/29"]}, "b": {"addresses": ["203.0.113.248/29"]}}
    [gate] = gates(mirror=official, addons={"metallb": {"pools": pools}})
    kinds = ("IPAddressPool", "L2Advertisement")
    assert names(gate.before) == {f"{kind} metallb-system/{pool}" for kind in kinds for pool in pools}
    assert names(gate.samples) == {f"{kind} metallb-system/a" for kind in kinds}
    assert "Deployment metallb-system/controller" in names(gate.after)


@pytest.mark.parametrize(("first", "second"), [("a", "b"), ("b", "a")])
def test_a_custom_resource_waits_in_any_source(project, first, second):
    [gate] = gates(manifests=manifests(project, **{first: operator(), second: [WIDGET, config_map("x")]}))
    assert (gate.source.key, names(gate.before)) == (("manifests", first), {"Widget shop/w"})
    assert {"Deployment shop/operator", "Namespace shop"} <= names(gate.after)


def test_either_side_may_be_a_release(project):
    write_chart(project / "operator", *operator())
    release = {"operator": {"path": "operator", "release": True}}
    [gate] = gates(manifests=manifests(project, a=[WIDGET]), charts=release)
    assert "Release operator" in names(gate.after)

    write_chart(project / "app", WIDGET, thing("v1", "Secret", "login"))
    [gate] = gates(manifests=manifests(project, a=operator("*")), charts={"app": {"path": "app", "release": True}})
    assert (names(gate.before), names(gate.samples)) == ({"Release app"}, {"Widget shop/w"})


def test_an_ingress_waits_for_its_controllers_webhook(project):
    ingress = thing("networking.k8s.io/v1", "Ingress", "web")
    [gate] = gates(manifests=manifests(project, a=[ingress], b=operator("networking.k8s.io", "ingresses")))
    assert names(gate.before) == {"Ingress shop/web"}


def test_nothing_waits_for_a_webhook_that_cannot_refuse_it_or_may_never_run(project):
    for objects in (operator(failurePolicy="Ignore"), operator("other.example.org")):
        assert gates(manifests=manifests(project, a=objects, b=[WIDGET])) == []
    unawaited = manifests(project, a=operator(), b=[WIDGET])
    unawaited["a"]["wait"] = False
    assert gates(manifests=unawaited) == []


@pytest.mark.parametrize("junk", ["text", 7, [None], [{"rules": [7], "apiGroups": 7}], {"name": "a"}])
def test_malformed_webhooks_and_roles_are_left_for_the_api_server_to_refuse(project, junk):
    judge = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "judge", webhooks=junk)
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", "operator", rules=junk)
    widgets = [crd("Widget", "v1"), WIDGET, thing("example.org/v1", "Gadget", "g")]
    assert gates(manifests=manifests(project, a=[judge, role, *widgets])) == []
