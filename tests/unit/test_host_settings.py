"""hosts.files, hosts.packages, hooks and kubelet flags, with their real scripts on a host that has no cluster."""

import base64
import subprocess
import time
from pathlib import Path

import pytest

from components.steps.files import hosts, kubelet_flags
from components.steps.hooks import HookCall, LocalHook
from components.transport.scripts import script
from tests.samples import plan
from tests.sandbox import Sandbox

FILE = "/etc/my dir/a 'b' $(id) ]@.conf"
TAKE_BACK = 'source "$scripts/lib/step.sh"; source "$scripts/lib/host-files.sh"; take_back_all_host_files'


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.write("/var/lib/slipway/found", "")
    return host


def configure(host, files=None, before="", ok=True, **more):
    encoded = {path: f"{mode} {base64.b64encode(data).decode()}" for path, (mode, data) in (files or {}).items()}
    usual = {"found_owner": "", "protection": "", "package_seconds": 3, "modules": [], "proxy": [], "files": encoded}
    usual |= {"flag_files": {}, "packages": {}, "data_directories": {}}
    result = host.run(f'{before}\nsource "$scripts/prepare/host-settings.sh"', step="host-settings", **usual | more)
    assert (result.returncode == 0) == ok, result.stderr
    return result


def test_a_file_is_written_as_it_is_and_goes_with_its_key_and_its_directory(host):
    configure(host, {FILE: ("0640", b"\0\xff\r\n"), "/etc/empty": ("0644", b"")})
    assert host.path(FILE).read_bytes() == b"\0\xff\r\n" and host.path(FILE).stat().st_mode & 0o777 == 0o640
    configure(host, {"/etc/empty": ("0600", b"")})
    assert not host.path(FILE).parent.exists() and host.path("/etc/empty").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("is_reset", [False, True])
def test_what_the_host_had_comes_back_and_an_edit_is_kept(host, is_reset):
    host.write("/etc/own", "theirs").chmod(0o604)
    host.path("/etc/link").symlink_to("own")
    for content in (b"first", b"second"):
        configure(host, dict.fromkeys(("/etc/own", "/etc/link"), ("0644", content)))
    host.write("/etc/own", "by hand")
    if is_reset:
        assert host.run(TAKE_BACK).returncode == 0
    else:
        assert "keptEdits=/var/backups/slipway/edited/etc/own." in configure(host).stdout
    assert host.path("/etc/own").read_text() == "theirs" and host.path("/etc/own").stat().st_mode & 0o777 == 0o604
    assert host.path("/etc/link").readlink() == Path("own")
    assert [file.read_text() for file in host.path("/var/backups/slipway/edited/etc").iterdir()] == ["by hand"]


def test_a_directory_is_never_replaced_by_a_file(host):
    host.write("/etc/own/file", "theirs")
    assert "is a directory here" in configure(host, {"/etc/own": ("0644", b"")}, ok=False).stderr


def test_a_flags_old_file_stays_only_while_a_manifest_names_it(host):
    first, second, third = (f"/etc/kubernetes/slipway-files/apiServer/a-{number}" for number in "123")
    configure(host, flag_files={first: "YQ=="})
    host.write("/etc/kubernetes/manifests/kube-apiserver.yaml", f"- --a={first}")
    configure(host, flag_files={second: "Yg=="})
    configure(host, flag_files={third: "Yw=="})
    assert sorted(file.name for file in host.path(first).parent.iterdir()) == ["a-1", "a-3"]


@pytest.mark.parametrize(
    ("used", "says"), [("/var/lib/etcd/member/a", "would hide what it holds"), ("/opt/etcd/a", "is not empty")]
)
def test_a_data_directory_hides_nothing_and_takes_over_nothing(host, used, says):
    host.write(used, "data")
    assert says in configure(host, data_directories={"etcd": "/opt/etcd"}, ok=False).stderr
    assert not host.path("/etc/systemd/system/var-lib-etcd.mount").exists()


@pytest.fixture
def apt(host):
    host.stub("dpkg-query", "if [[ ${@: -1} == there ]]; then echo installed; else echo not-installed; fi")
    host.stub("dpkg", "")
    host.stub("apt-get", 'echo "$*" >>/var/apt')
    host.write("/var/lib/dpkg/lock-frontend", "")
    return host


def holding_the_lock(seconds):
    return f"flock -F /var/lib/dpkg/lock-frontend sleep {seconds} &>/dev/null & sleep 0.3"


def test_only_missing_packages_are_installed_once_the_package_manager_is_free(apt):
    configure(apt, packages={"apt": "there"})
    assert not apt.path("/var/apt").exists()
    said = configure(apt, packages={"apt": "there new"}, package_seconds=60, before=holding_the_lock(5)).stderr
    assert "waiting for sleep (process " in said
    assert apt.path("/var/apt").read_text().splitlines()[-1].endswith(" install new")


def test_a_package_manager_that_stays_busy_or_has_no_list_stops_the_step(apt):
    said = configure(apt, packages={"apt": "new"}, package_seconds=1, before=holding_the_lock(30), ok=False).stderr
    assert "failed: sleep (process " in said and not apt.path("/var/apt").exists()
    assert "it uses apt, for which hosts.packages has no list" in configure(apt, packages={"dnf": "a"}, ok=False).stderr


def run_hook(folder, command, seconds=60):
    call = HookCall("beforeDrain", command, seconds, ["SLIPWAY_NODE=w1"])
    stdin = LocalHook(call=call, node="w1", kubeconfig="the key").body()
    return subprocess.run(["bash", "-c", 'eval "$(cat)"'], input=stdin, cwd=folder, capture_output=True, text=True)


def test_a_local_hook_gets_its_node_and_a_kubeconfig_that_does_not_outlast_it(tmp_path):
    result = run_hook(tmp_path, 'cat "$KUBECONFIG"; echo "$SLIPWAY_NODE $(cat "$KUBECONFIG") $KUBECONFIG" >seen')
    node, *content, file = (tmp_path / "seen").read_text().split()
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert (node, content) == ("w1", ["the", "key"]) and not Path(file).exists()


def test_a_hook_that_fails_or_hangs_says_so_and_leaves_no_process(tmp_path):
    failed = run_hook(tmp_path, "echo the cause; false | cat; echo not reached")
    assert failed.returncode and "w1: hooks.beforeDrain ended with status 1" in failed.stderr
    assert failed.stderr.endswith("    the cause\n")
    late = run_hook(tmp_path, "(trap '' TERM; sleep 3; touch survived) & sleep 600", seconds=1)
    assert late.returncode and "did not end within its timeout of 1 s" in late.stderr
    time.sleep(3)
    assert not (tmp_path / "survived").exists()


def test_a_kubelet_flag_stays_one_word_for_systemd():
    assert f"\n{kubelet_flags.USUAL_START}\n" in script("units/kubelet.service")
    config = plan(kubelet={"extraArgs": {"node-labels": 'a b"\\$HOME%h', "v": []}}).config
    assert kubelet_flags.drop_in(config, "w1").endswith(' \\\n    "--node-labels=a b\\"\\\\$$HOME%%h"')


def test_the_firewall_follows_the_node_port_range_and_the_open_ports():
    config = plan(
        apiServer={"extraArgs": {"service-node-port-range": "20000+99"}}, hosts={"openPorts": ["9100/tcp"]}
    ).config
    policy = hosts.firewalld_files(config, "w1")["policies/slipway-host.xml"]
    assert '"20000-20099" protocol="udp"' in policy and '"9100" protocol="tcp"' in policy and "30000" not in policy
