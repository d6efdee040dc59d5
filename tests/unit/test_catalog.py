import re
import subprocess
import sys

import pytest

from components import catalog
from components.config import parse
from components.config.downloads import downloads
from tests.lab.folders import CHECKOUT
from tests.samples import values


def test_the_minors_on_offer():
    assert catalog.minors() == ["1.33", "1.34", "1.35", "1.36", "1.37"]
    assert {catalog.minor_of(version) for version in catalog.kubernetes_versions()} == set(catalog.minors())


def test_each_offered_version_resolves_every_artifact_on_every_architecture():
    for version in catalog.kubernetes_versions():
        resolved = downloads(parse(values(kubernetesVersion=version)))
        assert [each.program for each in resolved] == [*catalog.KUBERNETES_PROGRAMS, *catalog.RUNTIME_PROGRAMS]
        for each in resolved:
            assert sorted(each.sha256) == ["amd64", "arm64"], (version, each)
            for architecture, sha256 in each.sha256.items():
                assert re.fullmatch("[0-9a-f]{64}", sha256)
                assert re.fullmatch(
                    rf"https://[^{{}}]+v{each.version}/[^{{}}]*{architecture}[^{{}}]*", each.url(architecture, None)
                )


def test_no_checksum_stands_twice():
    programs = (*catalog.KUBERNETES_PROGRAMS, *catalog.RUNTIME_PROGRAMS)
    sums = [sha for name in programs for v in catalog.versions(name) for sha in catalog.checksums(name, v).values()]
    assert len(sums) == len(set(sums))


@pytest.mark.parametrize("minor", catalog.minors())
def test_the_range_shown_for_a_minor_has_no_gap(minor):
    first, last = (catalog.numbers(end)[2] for end in catalog.patch_range(minor).split("-"))
    assert {f"{minor}.{patch}" for patch in range(first, last + 1)} <= set(catalog.kubernetes_versions())


def test_a_mirror_is_laid_out_by_host_and_path():
    kubeadm = downloads(parse(values()))[0]
    assert kubeadm.url("arm64", "http://m/x") == "http://m/x/dl.k8s.io/release/v1.36.4/bin/linux/arm64/kubeadm"


def test_the_command_lists_the_versions():
    listed = subprocess.check_output(
        [sys.executable, "-c", "from components.cli import main; main()", "versions"], cwd=CHECKOUT, text=True
    ).splitlines()
    names = {line.split()[0] for line in listed if line}
    assert names >= {*map(catalog.patch_range, catalog.minors()), *catalog.addons()}
