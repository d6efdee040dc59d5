"""Addons in the first preview of a new stack, with no cluster to ask."""

import json

from tests.files import as_yaml, thing, write
from tests.lab.tools.manifests import newest_mirrored
from tests.placing import Placed
from tests.samples import five_nodes, values


def every_addon():
    return {
        "gatewayApi": {"channel": "experimental"},
        "envoyGateway": newest_mirrored("envoy-gateway"),
        "argoCd": newest_mirrored("argo-cd"),
        **{key: {} for key in ("metricsServer", "metallb", "localPath", "certManager")},
        **{key: {} for key in ("prometheusCrds", "csiSnapshots")},
    }


def objects_in(run):
    return {step["urn"].split("$")[-1] for step in run.steps if step["type"].startswith("kubernetes:")}


def test_the_first_preview_lists_every_object_of_every_addon_with_workers_first(stack, official):
    changes = {
        "nodes": dict(reversed(five_nodes().items())),
        "network": None,
        "mirror": official,
        "addons": every_addon(),
    }
    stack.write(values(**changes))
    listed = objects_in(stack.finish(stack.start("preview"), ok=True))
    assert listed == {f"{each.type}::{each.name}" for each in Placed(**changes).all.values()}
    for name in ("httproutes.gateway.networking.k8s.io", "kube-system/calico-node", "argocd/argocd-server"):
        assert any(urn.endswith(f"::cluster/{name}") for urn in listed)


def test_a_secret_in_a_manifest_is_not_shown(stack):
    write(stack.folder / "s.yaml", as_yaml(thing("v1", "Secret", "login", stringData={"password": "hunter2"})))
    stack.write(values(manifests={"s": {"path": "s.yaml"}}))
    run = stack.preview()
    assert run.changes["login"] == "create"
    assert "hunter2" not in run.output + json.dumps(run.events)


def test_all_sources_that_cannot_be_read_are_refused_at_once(stack):
    write(stack.folder / "bad.yaml", "a:\n\t- b")
    manifests = {"bad": {"path": "bad.yaml"}, "missing": {"path": "missing.yaml"}}
    stack.write(
        values(addons={"certManager": {"sha256": "0" * 64}}, mirror={"manifests": "empty"}, manifests=manifests)
    )
    run = stack.preview(ok=False)
    assert [line.split(": ")[0] for line in run.problems] == [
        "slipway:addons.certManager",
        "slipway:manifests.bad",
        "slipway:manifests.missing",
    ]
    assert "bad.yaml, line 2" in run.problems[1]
    assert run.changes == {}
