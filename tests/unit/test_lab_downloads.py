"""How ./dev gets its tools where official downloads can be had, against a server that plays the maker."""

import hashlib
import tarfile

import pytest

from tests.files import serving
from tests.lab.process import LabError
from tests.lab.tools import cache
from tests.lab.tools.sources import Release, Tool, UnavailableError


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    program = tmp_path / "tool"
    program.write_text("program")
    program.chmod(0o755)
    with tarfile.open(tmp_path / "tool.tgz", "w:gz") as tar:
        tar.add(program, "deep/bin/tool")
    (tmp_path / "sums").write_text(f"{hashlib.sha256((tmp_path / 'tool.tgz').read_bytes()).hexdigest()}  tool.tgz\n")
    with serving(tmp_path) as url:
        yield url


def test_the_first_source_that_answers_is_used(site):
    missing, present = Release({f"{site}/none.tgz": f"{site}/sums"}), Release({f"{site}/tool.tgz": f"{site}/sums"})
    assert (Tool("tool", "1", (missing, present)).folder() / "tool").read_text() == "program"
    with pytest.raises(UnavailableError, match="tool 1 cannot be had"):
        Tool("tool", "1", (missing,)).folder()


def test_a_wrong_checksum_stops_everything(site):
    wrong, right = Release({f"{site}/tool": f"{site}/sums"}), Release({f"{site}/tool.tgz": f"{site}/sums"})
    with pytest.raises(LabError, match="does not have a checksum"):
        Tool("tool", "1", (wrong, right)).folder()
