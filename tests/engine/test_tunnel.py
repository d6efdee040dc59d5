"""A refresh through the tunnel, which only the program or `slipway tunnel` opens."""

import shutil

from tests.engine.api_cluster import api_stacks
from tests.files import as_yaml, config_map, write

#: The answering hosts run no command, so the relay runs here, where the API server is.
SSH = f"""#!/bin/bash
if [[ ${{!#}} == */dev/tcp/* ]]; then exec setsid -w bash -c "echo Welcome; ${{!#}}"; fi
exec {shutil.which("ssh")} "$@"
"""


def test_a_refresh_reaches_the_api_if_it_runs_the_program(tmp_path):
    with api_stacks(tmp_path) as new_stack:
        stack = new_stack()
        write(tmp_path / "bin/ssh", SSH)
        (tmp_path / "bin/ssh").chmod(0o755)
        stack.environment["PATH"] = f"{tmp_path / 'bin'}:{stack.environment['PATH']}"
        write(stack.folder / "objects.yaml", as_yaml(config_map("note", text="wanted")))
        stack.edit(apiEndpoint={"tunnel": True}, manifests={"mine": {"path": "objects.yaml", "namespace": "default"}})
        stack.up()
        stack.kubectl("delete", "configmap", "note")

        assert "cluster is unreachable" in stack.up("--refresh", ok=False).output
        assert "delete" not in stack.preview("--refresh", "--run-program").changes.values()
        stack.up("--refresh", "--run-program")
        assert stack.get("configmap/note")["data"] == {"text": "wanted"}
        assert stack.preview().changes == {}
