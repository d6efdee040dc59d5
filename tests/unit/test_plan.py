import base64
import gzip
import io
import re
import subprocess
import tarfile
import tomllib

import pytest
from components.plan.history import History, SavedStep
from components.plan.shell import RUN_STDIN, assignments, compressed
from hypothesis import given
from hypothesis import strategies as st

from components.steps.files import containerd, joining, kubeadm, members, reset, ssh
from components.transport.scripts import bundle
from tests.lab.tools import recipes
from tests.samples import FACTS, control_plane, five_nodes, plan, worker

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
    assert tomllib.loads(containerd.config_toml(config))["debug"] == {text: text}


def test_raw_containerd_settings_are_merged_with_ours():
    raw = {"plugins": {"io.containerd.cri.v1.runtime": {"containerd": {"default_runtime_name": "kata"}}}}
    runtime = tomllib.loads(containerd.config_toml(plan(containerd={"config": raw}).config))["plugins"]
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
    def sent(order):
        nodes = five_nodes(w1=worker(101, labels=dict(order([("a", "1"), ("b", "2")]))))
        nodes["w1"]["taints"] = order(["a:NoSchedule", "b:NoSchedule"])
        raw = {"config": dict(order([("maxPods", 1), ("tracing", {"endpoint": "c"})]))}
        made = plan(nodes=dict(order(list(nodes.items()))), kubelet=raw, containerd=raw)
        return (
            joining.init(made, "t"),
            made.prepare("w1", "t", FACTS),
            members.stdin(made, "ca"),
            made.ready(["a/b/c"], []),
            # Its first line is a random pad.
            joining.credentials(made, "ca", {}).partition("\n")[2],
        )

    assert sent(list) == sent(lambda items: items[::-1])


def test_no_step_of_a_worker_but_its_preflight_and_join_knows_of_other_nodes():
    def sent(made):
        delivery = ssh.deliver_scripts(made, "w1", {"w1": "k"}, "t", "")
        return ssh.first_contact(made, "w1", {}), reset.teardown(made, "w1"), made.prepare("w1", "t", FACTS), delivery

    proxy = {"proxy": {"http": "http://proxy.example.org"}}
    assert sent(plan(**proxy)) == sent(plan(**proxy, nodes=five_nodes(cp4=control_plane(14), w3=worker(103))))


def files_of(packed):
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as tar:
        return {member.name: tar.extractfile(member).read().decode() for member in tar}


@pytest.mark.parametrize("kind", ["preflight", "teardown", "secrets", "worker", "control-plane", "command-line"])
def test_a_bundle_holds_what_its_scripts_use_and_they_still_parse(kind):
    files = files_of(bundle(kind).packed)
    used = {name for text in files.values() for name in re.findall(r'"\$scripts/([\w/.-]+\.\w+)"', text)}
    libraries = ("control-plane", "etcd", "etcd-image", "kube-vip", "reset-backup")
    of_control_planes = {f"lib/{name}.sh" for name in libraries}
    assert used and used - (of_control_planes if kind == "worker" else set()) <= set(files)
    assert ("lib/control-plane.sh" in files) == (kind == "control-plane")
    for name in (name for name in files if name.endswith(".sh")):
        subprocess.run(["bash", "-n"], input=files[name], text=True, check=True)


def test_another_build_of_zlib_shows_no_change():
    ours = bundle("worker").packed
    theirs = base64.b64encode(gzip.compress(gzip.decompress(base64.b64decode(ours)), 1, mtime=0)).decode()
    saved = plan().prepare("w1", "t", FACTS).replace(ours, theirs)
    assert saved != plan().prepare("w1", "t", FACTS)
    assert plan(History({"w1/prepare": SavedStep(saved)})).prepare("w1", "t", FACTS) == saved
    older = saved.replace(bundle("worker").id, "0" * 16)
    assert plan(History({"w1/prepare": SavedStep(older)})).prepare("w1", "t", FACTS) == plan().prepare("w1", "t", FACTS)


def test_a_worker_gets_its_scripts_with_a_step_only_if_they_were_not_delivered():
    for step in (plan().prepare, plan().store_secrets):
        assert bundle("worker").packed in step("w1", "t", FACTS, "")
        assert "\nbundle=" not in step("w1", "t", FACTS, f"installed={bundle('worker').id}\n")


def test_preflight_brings_its_script_unless_this_runs_first_login_has_left_it_on_a_new_worker():
    made, packed = plan(), bundle("preflight").packed
    assert packed not in made.preflight("w1", {"logged_in": made.nonce})
    for name, contact in (("w1", {}), ("w1", {"logged_in": "earlier"}), ("cp1", {"logged_in": made.nonce})):
        assert packed in made.preflight(name, contact)


def test_a_host_is_sent_only_the_downloads_and_firewall_files_that_it_can_use():
    plain = plan().prepare("w1", "t", FACTS | {"architecture": "arm64", "services": ""})
    assert plain.count("arm64") == 7 and "linux/amd64" not in plain and "slipway.xml" not in plain
    guarded = plan().prepare("w1", "t", FACTS)
    assert "slipway.xml" in guarded
    assert plan(History({"w1/prepare": SavedStep(guarded)})).prepare("w1", "t", FACTS | {"services": ""}) == guarded
