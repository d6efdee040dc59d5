"""An addon with no `version`, under a later Slipway whose catalog has another default."""

import json

import pytest

from components import catalog
from components.config import parse
from components.objects import versions
from components.state import ClusterState, SavedCommand
from components.state.objects import SourceRecord, inventory_text
from tests.placing import Placed
from tests.samples import values


@pytest.fixture
def later_slipway(monkeypatch):
    usual = catalog.default_addon_version

    def update():
        monkeypatch.setattr(
            catalog, "default_addon_version", lambda name: {"kube-router": "9.0.0"}.get(name, usual(name))
        )

    return update


def version_in(placed):
    [container] = placed["DaemonSet kube-system/kube-router"]["spec"]["template"]["spec"]["containers"]
    return container["image"].rpartition(":v")[2]


def at(version):
    return {"addons": {"kubeRouter": {"version": version}}}


@pytest.mark.parametrize("finished", [True, False])
def test_it_stays_until_it_is_asked_to_move_and_the_run_says_so(later_slipway, finished):
    first = Placed()
    state = first.state(finished)
    assert list(versions.newer_versions(parse(values()), state)) == []
    later_slipway()
    assert version_in(Placed()) == "9.0.0"
    assert version_in(Placed(Placed(state))) == version_in(first)
    [line] = versions.newer_versions(parse(values()), state)
    assert f"stays at {version_in(first)}" in line and "set addons.kubeRouter.version to 9.0.0" in line
    assert version_in(Placed(Placed(state, **at("9.0.0")))) == "9.0.0"


def test_removing_the_version_keeps_it_unless_its_update_failed():
    installed = Placed(**at("2.1.0"))
    assert version_in(Placed(installed)) == "2.1.0"
    assert version_in(Placed(Placed(installed, **at("2.2.0")).state(finished=False))) == "2.1.0"


def test_a_state_of_the_release_that_saved_no_versions_has_its_defaults(later_slipway):
    later_slipway()
    inventory = {"addons.kubeRouter": {"objects": ["DaemonSet.apps/kube-system/kube-router"]}}
    assert version_in(Placed(ClusterState({"inventory": SavedCommand(json.dumps(inventory))}))) == "2.11.1"


def test_a_version_that_the_catalog_lacks_keeps_its_checksum():
    addon = parse(values(addons={"metallb": {"version": "0.1.0", "sha256": "a" * 64}})).addons.metallb
    record = SourceRecord(version="0.1.0", checksums=versions.checksums_of(addon))
    state = ClusterState({"inventory": SavedCommand(inventory_text({"addons.metallb": record}))})
    assert versions.as_installed(parse(values(addons={"metallb": {}})), state).addons.metallb.files() == addon.files()


def test_a_version_that_its_makers_do_not_test_with_this_kubernetes_gets_a_warning():
    def warnings(minor, state=None, cni="calico", **addons):
        config = parse(values(kubernetesVersion=catalog.newest_patch(minor), network={"cni": cni}, addons=addons))
        return list(versions.untested_pairs(config, state or ClusterState()))

    assert warnings("1.36", metricsServer={}, metallb={}) == []
    [line] = warnings("1.33")
    assert line.startswith("addons.calico 3.32.1 is tested from Kubernetes 1.34, not with 1.33.")
    assert warnings("1.33", calico={"version": "3.31.7"}) == warnings("1.33", calico={"managed": False}) == []
    assert warnings("1.37", cni="flannel", metricsServer={}, argoCd={"enabled": False}) == []

    # An upgrade of Kubernetes can leave the installed version behind.
    installed = inventory_text({"addons.calico": SourceRecord(version="3.31.7")})
    [line] = warnings("1.36", ClusterState({"inventory": SavedCommand(installed)}))
    assert line.startswith("addons.calico 3.31.7 is tested up to Kubernetes 1.35, not with 1.36.")


def test_the_dns_cache_of_the_release_that_saved_no_versions_keeps_its_image():
    cache = "DaemonSet kube-system/node-local-dns"
    inventory = {"addons.nodeLocalDns": {"objects": ["DaemonSet.apps/kube-system/node-local-dns"]}}
    state = ClusterState({"inventory": SavedCommand(json.dumps(inventory))})
    for before, version in ((state, "1.25.0"), (None, catalog.default_addon_version("node-local-dns"))):
        [container] = Placed(before, addons={"nodeLocalDns": {}})[cache]["spec"]["template"]["spec"]["containers"]
        assert container["image"].endswith(f":{version}")
