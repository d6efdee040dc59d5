import base64
import gzip
import io
import re
import subprocess
import tarfile
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.state import ClusterState, SavedCommand
from components.state.reports import HostKeyReport, NodeRecord
from components.steps.base import InstalledOn, host_steps, installed_bundle
from components.steps.cluster import ApplyNodeObjects, AwaitReady
from components.steps.files import containerd, kubeadm
from components.steps.join import CreateCredentials, Init
from components.steps.preflight import Preflight, ScanHostKey
from components.steps.prepare import DeliverScripts, Prepare, StoreSecrets
from components.steps.reset import Teardown
from components.transport.scripts import pack
from components.transport.shell import assignments, compressed
from components.transport.sudo import RUN_STDIN, with_password
from tests.lab.tools import recipes
from tests.samples import control_plane, five_nodes, found, plan, worker
from tests.states import prepared, record_of, sent

TRICKY = st.sampled_from(["$(id)", "`id`", "a'b\"c", "a\nb\n", "\\", "]=x", "@", "*", "y", "1e3", "é☃𝄞", "---", ""])
TEXT = TRICKY | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)
TOKEN, KEY = "abcdef.0123456789abcdef", "0" * 64


@given(TEXT, TEXT.filter(bool), st.sampled_from([str, compressed]))
def test_text_reaches_bash_as_text(text, key, packed):
    script = assignments({"one": text, "list": [text, key], "map": {key: text}})
    script += """printf '%s\\0' "$one" "${list[@]}" "${!map[@]}" "${map[@]}" """
    printed = subprocess.check_output(["bash", "-c", RUN_STDIN], input=packed(script).encode())
    assert printed.decode().split("\0") == [text, text, key, key, text, ""]


@given(TEXT)
def test_text_stays_text_in_toml(text):
    config = plan(containerd={"config": {"debug": {text: text}}}).config
    assert tomllib.loads(containerd.config_toml(config, "w1"))["debug"] == {text: text}


def test_raw_containerd_settings_are_merged_with_ours():
    raw = {"plugins": {"io.containerd.cri.v1.runtime": {"containerd": {"default_runtime_name": "kata"}}}}
    runtime = tomllib.loads(containerd.config_toml(plan(containerd={"config": raw}).config, "w1"))["plugins"]
    assert runtime["io.containerd.cri.v1.runtime"]["containerd"] == {
        "default_runtime_name": "kata",
        "runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}},
    }


BUILT_FROM_SOURCE = [
    pytest.param(version, marks=pytest.mark.slow)
    for version in (recipes.VALIDATED_VERSION, *recipes.SUPPORTED_VERSIONS)
]
NETWORKS = {
    "plain": {},
    "ipvs and kube-vip": {"kubeProxy": {"mode": "ipvs"}, "addons": {"nodeLocalDns": {}}, "cloudProvider": "external"},
    "no kube-proxy": {"kubeProxy": {"mode": "none"}, "network": {"cni": "none"}},
}


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("version", [*recipes.KUBERNETES_VERSIONS, *BUILT_FROM_SOURCE])
def test_kubeadm_accepts_every_configuration(version, network, tmp_path):
    # Go's YAML parser would read the unquoted names as true and as a number.
    nodes = five_nodes(y=worker(103, taints=["n=1e3:NoExecute"]), **{"1e3": control_plane(14)})
    sans = {"extraSans": ["*.example.org", "2001:db8::1"]}
    sans |= {"mode": "kube-vip", "address": "203.0.113.250"} if "kube-vip" in network else {}
    flags = {"extraArgs": {"a": ["y", 1, True]}, "extraEnv": {"A": "n"}}
    components = {"apiServer": flags | {"extraVolumes": {"y": {"hostPath": "/a"}}}, "etcd": flags}
    kubelet = {"kubelet": {"config": {"maxPods": 50}}, "featureGates": {"InPlacePodVerticalScaling": False}}
    config = plan(
        kubernetesVersion=version, nodes=nodes, apiEndpoint=sans, **kubelet, **components, **NETWORKS[network]
    ).config
    (tmp_path / "discovery.conf").write_text(kubeadm.discovery_kubeconfig(config))

    def validate(text):
        (tmp_path / "config.yaml").write_text(text)
        command = [recipes.kubernetes(version).folder() / "kubeadm", "config", "validate", "--config", "config.yaml"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    init = kubeadm.init_configuration(config, "cp1")
    of_members = (kubeadm.init_configuration(config, name) for name in ("y", "1e3"))
    for text in (init, *of_members, *(kubeadm.join_configuration(config, name, TOKEN, KEY) for name in ("y", "1e3"))):
        result = validate(text)
        assert result.returncode == 0, result.stderr
    assert validate(init.replace("certSANs", "certSans_")).returncode != 0


def test_the_order_of_keys_and_nodes_means_nothing():
    def inputs(order):
        nodes = five_nodes(w1=worker(101, labels=dict(order([("a", "1"), ("b", "2")]))))
        nodes["w1"]["taints"] = order(["a:NoSchedule", "b:NoSchedule"])
        raw = {"config": dict(order([("maxPods", 1), ("tracing", {"endpoint": "c"})]))}
        made = plan(nodes=dict(order(list(nodes.items()))), kubelet=raw, containerd=raw)
        credentials = CreateCredentials.planned(made, NodeRecord.model_validate(record_of("cp1")))
        steps = (Init.planned(made, "t"), prepare(made), ApplyNodeObjects.planned(made, "ca"))
        return [
            *map(stdin, steps),
            stdin(AwaitReady.planned(made, ["a/b/c"], [])),
            credentials.variables() | {"pad": ""},
        ]

    assert inputs(list) == inputs(lambda items: items[::-1])


def prepare(made, **changes):
    return Prepare.planned(made, "w1", found(**changes), None)


def stdin(step, state=None):
    return step.stdin(state or ClusterState())


def test_no_step_of_a_worker_but_its_preflight_and_join_knows_of_other_nodes(tmp_path, monkeypatch):
    def stdins(made):
        delivery = DeliverScripts.planned(made, "w1", {"w1": "k"}, found())
        return [
            *map(stdin, (ScanHostKey.planned(made, "w1", ""), Teardown.planned(made, "w1"), prepare(made), delivery))
        ]

    monkeypatch.setenv("PULUMI_HOME", str(tmp_path))
    proxy = {"proxy": {"http": "http://proxy.example.org"}}
    assert stdins(plan(**proxy)) == stdins(plan(**proxy, nodes=five_nodes(cp4=control_plane(14), w3=worker(103))))


def files_of(packed):
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as tar:
        return {member.name: tar.extractfile(member).read().decode() for member in tar}


WORKER = installed_bundle(InstalledOn.WORKERS)
BUNDLES = {
    "worker": WORKER,
    "control plane": installed_bundle(InstalledOn.CONTROL_PLANES),
    "teardown": pack(Teardown.script, "lib/reset-backup.sh"),
    "secrets": StoreSecrets.own_bundle(),
    **{
        kind.__name__: kind.own_bundle()
        for kind in host_steps()
        if kind.installed_on is InstalledOn.NONE and kind.name not in ("removal-check", "hook")
    },
}


@pytest.mark.parametrize("kind", BUNDLES)
def test_a_bundle_holds_what_its_scripts_use_and_they_still_parse(kind):
    files = files_of(BUNDLES[kind].packed)
    used = {name for text in files.values() for name in re.findall(r'"\$scripts/([\w/.-]+\.\w+)"', text)}
    libraries = ("control-plane", "etcd", "etcd-image", "kube-vip", "reset-backup")
    of_control_planes = {f"lib/{name}.sh" for name in libraries}
    assert used and used - (of_control_planes if kind == "worker" else set()) <= set(files)
    assert ("lib/control-plane.sh" in files) == (kind == "control plane")
    for name in (name for name in files if name.endswith(".sh")):
        subprocess.run(["bash", "-n"], input=files[name], text=True, check=True)


@pytest.mark.parametrize("sudo_password", ["", "hunter2"])
def test_another_build_of_zlib_shows_no_change(sudo_password):
    repacked = base64.b64encode(gzip.compress(gzip.decompress(base64.b64decode(WORKER.packed)), 1, mtime=0)).decode()
    ours = stdin(prepare(plan()))
    length = SavedCommand(ours).notes().length
    theirs = ours.replace(WORKER.packed, repacked)
    theirs = theirs.replace(f'"length":{length}', f'"length":{length + len(theirs) - len(ours)}')
    state = ClusterState({"w1/prepare": SavedCommand(with_password(sudo_password, theirs))})
    assert theirs != ours and stdin(prepare(plan()), state) == theirs
    assert stdin(prepare(plan(reconcile=1)), state) == stdin(prepare(plan(reconcile=1)))


def test_a_worker_gets_its_scripts_with_a_step_only_if_they_were_not_delivered():
    for has_scripts in (False, True):
        for step in (prepare(plan(), has_scripts=has_scripts), StoreSecrets.planned(plan(), "w1", found(has_scripts))):
            assert (WORKER.packed in stdin(step)) != has_scripts


def test_preflight_brings_its_script_unless_this_runs_first_login_has_left_it_on_a_new_worker():
    def brings_it(name, logged_in):
        scan = HostKeyReport(target="", public_key="", logged_in=logged_in)
        return Preflight.own_bundle().packed in stdin(Preflight.planned(plan(), name, scan))

    assert not brings_it("w1", plan().run_id)
    assert brings_it("w1", "") and brings_it("w1", "earlier") and brings_it("cp1", plan().run_id)


def test_a_host_is_sent_only_the_downloads_and_firewall_files_that_it_can_use():
    plain = assignments(prepare(plan(), architecture="arm64").variables())
    assert plain.count("arm64") == 7 and "linux/amd64" not in plain and "slipway.xml" not in plain
    guarded = prepare(plan(), services="firewalld")
    assert "slipway.xml" in stdin(guarded)
    assert prepare(plan(ClusterState({"w1/prepare": sent(guarded, prepared("w1"))}))) == guarded
