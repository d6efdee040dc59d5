"""`slipway versions --pin` and the catalog's refresh, against a server that has the publishers' layout."""

import hashlib
import json
import shutil
import sys
import urllib.request

import pytest
import yaml

from components import catalog, cli
from components.cli import refresh_catalog
from components.config import parse
from components.config.downloads import downloads
from tests.files import write
from tests.samples import values
from tests.servers import certificate_for, proxy, web_server

HOSTS = ("dl.k8s.io", "github.com")
NEWEST = catalog.numbers(catalog.newest_patch("1.36"))[2]
NEXT, AFTER_NEXT = f"1.36.{NEWEST + 1}", f"1.36.{NEWEST + 2}"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The directory that has https://HOST/PATH as HOST/PATH."""
    root, certificate = tmp_path / "site", certificate_for(tmp_path, *HOSTS)
    for minor in catalog.minors():
        write(root / f"dl.k8s.io/release/stable-{minor}.txt", f"v{catalog.newest_patch(minor)}")
    with web_server(root, certificate, by_host=True) as port, proxy(dict.fromkeys(HOSTS, port)) as server:
        for name, value in {"https_proxy": server.url, "no_proxy": "", "SSL_CERT_FILE": certificate[0]}.items():
            monkeypatch.setenv(name, str(value))
        # urllib keeps the proxy and the CAs of its first request.
        monkeypatch.setattr(urllib.request, "_opener", None)
        yield root


def sums(program, version):
    return {arch: hashlib.sha256(f"{program}{version}{arch}".encode()).hexdigest() for arch in catalog.ARCHITECTURES}


def file_of(site, program, version, architecture, suffix=".sha256"):
    return site / (catalog.url(program, version, architecture).removeprefix("https://") + suffix)


def release_kubernetes(site, version):
    for program in catalog.KUBERNETES_PROGRAMS:
        for architecture, sha256 in sums(program, version).items():
            write(file_of(site, program, version, architecture), sha256)
    write(site / "dl.k8s.io/release/stable-1.36.txt", f"v{version}\n")


def pin(monkeypatch, version):
    monkeypatch.setattr(sys, "argv", ["slipway", "versions", "--pin", version])
    return cli.main()


def test_the_printed_key_makes_a_new_patch_release_usable(site, monkeypatch, capsys):
    release_kubernetes(site, NEXT)
    write(file_of(site, "kubectl", NEXT, "arm64"), "1" * 64 + "\n")
    assert pin(monkeypatch, f"v{NEXT}") == 0
    artifacts = yaml.safe_load("config:\n" + capsys.readouterr().out)["config"]["slipway:artifacts"]
    kubeadm, kubelet, kubectl, *_ = downloads(parse(values(kubernetesVersion=NEXT, artifacts=artifacts)))
    assert (kubeadm.sha256, kubelet.sha256) == (sums("kubeadm", NEXT), sums("kubelet", NEXT))
    assert kubectl.sha256 == sums("kubectl", NEXT) | {"arm64": "1" * 64}


@pytest.mark.parametrize(
    ("version", "says"),
    [
        ("1.36", "is not a supported version"),
        ("", "is not a supported version"),
        ("1.20.1", "is not a supported version"),
        ("1.36.1/../x", "is not a supported version"),
        (AFTER_NEXT, "does not exist. Name a version that has been released"),
        (NEXT, "does not hold the checksum of kubectl"),
    ],
)
def test_nothing_is_printed_unless_every_checksum_is_found(site, monkeypatch, capsys, version, says):
    release_kubernetes(site, NEXT)
    write(file_of(site, "kubectl", NEXT, "arm64"), "<html>Log in first</html>")
    assert pin(monkeypatch, version) == 2
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert says in line and printed.out == ""


def test_a_server_that_is_not_trusted_gives_no_checksum(site, monkeypatch, capsys):
    release_kubernetes(site, NEXT)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert pin(monkeypatch, NEXT) == 2
    assert "CERTIFICATE_VERIFY_FAILED" in capsys.readouterr().err


@pytest.fixture
def copy(tmp_path):
    return shutil.copyfile(refresh_catalog.CATALOG, tmp_path / "catalog.json")


def test_a_refresh_adds_one_line_for_each_new_release_and_changes_no_other(site, copy):
    before = copy.read_text()
    assert refresh_catalog.main([], copy) == 0 and copy.read_text() == before

    new = [(program, version) for program in catalog.KUBERNETES_PROGRAMS for version in (NEXT, AFTER_NEXT)]
    release_kubernetes(site, NEXT)
    release_kubernetes(site, AFTER_NEXT)
    for program, suffix in (("containerd", ".sha256sum"), ("cni-plugins", ".sha256"), ("crictl", ".sha256")):
        for architecture, sha256 in sums(program, "9.0.0").items():
            file = file_of(site, program, "9.0.0", architecture, suffix)
            write(file, f"{sha256}  {file.stem}\n")
    lines = "".join(f"{sha256}  runc.{architecture}\n" for architecture, sha256 in sums("runc", "9.0.0").items())
    signed = f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n{'a' * 64}  runc.armhf\n{lines}"
    write(file_of(site, "runc", "9.0.0", "amd64").with_name("runc.sha256sum"), signed)
    new += [(program, "9.0.0") for program in catalog.RUNTIME_PROGRAMS]

    assert refresh_catalog.main([f"{program}=9.0.0" for program in catalog.RUNTIME_PROGRAMS], copy) == 0
    expected = json.loads(before)
    for program, version in new:
        expected["downloads"][program]["sha256"][version] = sums(program, version)
    assert json.loads(copy.read_text()) == expected
    assert len(set(copy.read_text().splitlines()) ^ set(before.splitlines())) == len(new)


def test_a_refresh_that_would_leave_a_gap_changes_nothing(site, copy, capsys):
    release_kubernetes(site, AFTER_NEXT)
    assert refresh_catalog.main([], copy) == 2
    assert f"v{NEXT}/bin/linux/amd64/kubeadm.sha256 does not exist" in capsys.readouterr().err
    assert copy.read_text() == refresh_catalog.CATALOG.read_text()
