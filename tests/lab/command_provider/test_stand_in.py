"""The stand-in against what was recorded from the official provider. Never record from the stand-in."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from tests.lab.tools.toolchain import install_stand_in, toolchain

HERE = Path(__file__).parent


def test_the_stand_in_behaves_as_the_official_provider(tmp_path):
    install_stand_in(tmp_path)
    only_the_stand_in = {"PULUMI_HOME": str(tmp_path), "PULUMI_IGNORE_AMBIENT_PLUGINS": "true"}
    environment = os.environ | toolchain().environment(tmp_path / "state") | only_the_stand_in
    cases = list(yaml.safe_load((HERE / "cases.yaml").read_text()))

    def check(some):
        result = subprocess.run(
            [sys.executable, HERE / "check.py", *some], env=environment, capture_output=True, text=True
        )
        assert result.stdout == f"{len(some)} passed, 0 failed\n", result.stdout + result.stderr

    with ThreadPoolExecutor() as pool:
        list(pool.map(check, (cases[::2], cases[1::2])))
