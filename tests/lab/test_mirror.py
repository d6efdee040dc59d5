"""`slipway mirror`, against servers that play the internet."""

import hashlib
import importlib.metadata
import json
import shutil
import subprocess

import pytest

from components.cli.mirror.needs import OWN_PLATFORM
from tests import servers
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings, file_mirror
from tests.lab.tools.images import BUSYBOX, registry_storage
from tests.pulumi_stack import Stack
from tests.samples import control_plane, values

pytestmark = pytest.mark.slow
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "busybox:lab"}]}}
REGISTRIES = ("registry.k8s.io", "registry-1.docker.io")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    internet, folder = tmp_path_factory.mktemp("internet"), tmp_path_factory.mktemp("mirror")
    subprocess.run(["cp", "-rs", f"{file_mirror()}/.", internet], check=True)
    for name in ("command", "kubernetes"):
        version = importlib.metadata.version(f"pulumi-{name}")
        release = internet / f"github.com/pulumi/pulumi-{name}/releases/download/v{version}"
        file = f"pulumi-resource-{name}-v{version}-{OWN_PLATFORM}.tar.gz"
        put(release / f"pulumi-{name}_{version}_checksums.txt", f"{put(release / file, name)}  {file}\n")
    manifests = {
        "a": {"url": "https://example.org/a.json", "sha256": put(internet / "example.org/a.json", json.dumps(POD))}
    }
    lab = {key: lab_settings()[key] for key in ("kubernetesVersion", "addons")}
    stack = Stack(
        folder, values(**lab, artifacts=artifact_settings(), manifests=manifests, mirror={"manifests": "empty"})
    )
    sites = ("dl.k8s.io", "github.com", "example.org")
    certificate = servers.certificate_for(folder, *sites, *REGISTRIES)
    with (
        servers.web_server(internet, certificate, by_host=True) as web,
        servers.registry(registry_storage(), folder, certificate) as registry,
        servers.proxy(dict.fromkeys(sites, web) | dict.fromkeys(REGISTRIES, registry)) as proxy,
    ):
        stack.internet = internet
        stack.online = {"https_proxy": proxy.url, "HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": str(certificate[0])}
        yield stack


def mirror(stack, *arguments, status=0):
    environment = stack.environment | stack.online | {"no_proxy": "", "NO_PROXY": ""}
    result = subprocess.run(
        ["slipway", "mirror", *arguments], cwd=stack.folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result


def test_it_downloads_exactly_what_it_lists_in_the_layout_that_is_read(stack, tmp_path):
    listed = json.loads(mirror(stack, "--json").stdout)
    images = [each["source"] for each in listed if each["kind"] == "image"]
    assert {image.rpartition("/")[2].partition(":")[0] for image in images} == {
        *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "coredns", "pause", "etcd"),
        *("haproxy", "kube-router", "busybox"),
    }
    assert BUSYBOX in images and len(listed) == len(images) + 7 + 1 + 2

    mirror(stack, "-o", tmp_path)
    files = tmp_path / "files"
    saved = {f"https://{path.relative_to(files)}" for path in files.rglob("*") if path.is_file()}
    assert saved == {each["source"] for each in listed} - set(images)
    with servers.registry(tmp_path / "registry", tmp_path) as port:
        for image in images:
            source = f"docker://127.0.0.1:{port}/{image.partition('/')[2]}"
            subprocess.run(["skopeo", "copy", "-q", "--src-tls-verify=false", source, f"dir:{tmp_path}/x"], check=True)

    stack.edit(mirror={"manifests": str(files)})
    stack.environment["SLIPWAY_CACHE"] = str(tmp_path / "empty cache")
    assert stack.preview().changes["a"] == "create"
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("pattern", ["github.com/opencontainers/**/runc.*", "github.com/pulumi/*command/**/*.tar.gz"])
def test_a_file_with_another_checksum_is_not_saved(stack, tmp_path, pattern):
    [file] = stack.internet.glob(pattern)
    good = file.rename(tmp_path / "good")
    file.write_text("tampered with")
    said = mirror(stack, "--no-images", "-o", tmp_path / "out", status=2).stderr
    good.replace(file)
    assert "wrong checksum" in said and file.name in said.splitlines()[-1]
    assert not list(tmp_path.rglob(f"*{file.name}*"))
    shutil.rmtree(tmp_path)


def test_an_architecture_with_no_checksum_is_refused(stack):
    assert "artifacts.containerd.sha256: has none for arm64" in mirror(stack, "--arch", "arm64", status=2).stderr


def test_a_library_program_gets_its_list_before_its_first_up(stack, tmp_path):
    program = Stack(tmp_path)
    program.online = stack.online | {"no_grpc_proxy": "127.0.0.1"}
    version = stack.values["kubernetesVersion"]
    arguments = {
        "kubernetes_version": version,
        "artifacts": stack.values["artifacts"],
        "nodes": {"cp1": control_plane(11)},
        "network": {"cni": "none"},
        "manifests": stack.values["manifests"],
        "mirror": {"manifests": "empty"},
    }
    call = f'from pulumi_slipway import Cluster\nCluster("main", **{arguments})\n'
    (tmp_path / "__main__.py").write_text(call)
    listed = {each["source"] for each in json.loads(mirror(program, "--json").stdout)}
    assert {BUSYBOX, f"registry.k8s.io/kube-apiserver:v{version}", "https://example.org/a.json"} <= listed

    (tmp_path / "__main__.py").write_text(call.replace("control-plane", "boss"))
    assert "Run `pulumi preview` to see why" in mirror(program, "--json", status=2).stderr
