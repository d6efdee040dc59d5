"""Adopts a Helm release without changing its objects.

The provider upgrades a release that it has imported. That would run the chart's hooks and render its generated
passwords again. So if the cluster has the wanted chart and values already, a post-renderer gives Helm the installed
objects in place of the rendered ones.
"""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from . import Manifest
from .reading.documents import read_documents
from .releases import comparable

#: The scripts are in the project, so that the state has the same path for every operator.
_SCRIPTS = Path(".slipway", "releases")
#: The script prints the file once and deletes it. After that, it passes Helm's output through.
_SCRIPT = """#!/bin/sh
file={file}
if [ -e "$file" ]; then cat >/dev/null && cat "$file" && rm "$file"; else cat; fi
"""


class AdoptionError(Exception):
    """Pulumi shows this error's message, with no traceback."""


def installed_manifest(release: Manifest, kubeconfig: str) -> bytes | None:
    """Returns the last deployed revision's manifest, or None unless that has the wanted chart and values."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(kubeconfig)
        file.flush()
        of_release = (release["name"], "--namespace", release["namespace"], "--kubeconfig", file.name)
        history = json.loads(_helm("history", *of_release, "--output", "json"))
        deployed = [each for each in history if each["status"] == "deployed"]
        if not deployed or not _has_the_chart(deployed[-1], release):
            return None
        of_revision = (*of_release, "--revision", str(deployed[-1]["revision"]))
        values = json.loads(_helm("get", "values", *of_revision, "--output", "json"))
        if comparable(values) != comparable(release["values"]):
            return None
        return _helm("get", "manifest", *of_revision)


def post_renderer(release: Manifest, manifest: bytes | None = None) -> dict[str, Any]:
    """Writes the script, and returns the inputs that use it. With no manifest, the script changes nothing."""
    name = ""
    if manifest is not None:
        descriptor, name = tempfile.mkstemp(prefix="slipway-manifest-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(manifest)
    script = _SCRIPTS / release["namespace"] / release["name"]
    try:
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(_SCRIPT.format(file=shlex.quote(name)))
        script.chmod(0o755)
    except OSError as error:
        raise AdoptionError(f"{script} cannot be written ({error.strerror}). Make the project writable.") from None
    # Despite its name, disableCRDHooks turns off all hooks of an upgrade.
    return {"postrender": f"./{script.as_posix()}", "disableCRDHooks": True}


def _has_the_chart(revision: dict[str, Any], release: Manifest) -> bool:
    chart = read_documents(_helm("show", "chart", release["chart"]), "Chart.yaml")[0].value
    # Only Slipway's own descriptions have the checksum of a chart's files. Any mark follows it.
    installed = revision.get("description", "").split()[:2]
    wanted = release.get("description", "").split()[:2]
    is_edited = installed[:1] == wanted[:1] == ["Chart"] and installed != wanted
    return revision["chart"] == f"{chart['name']}-{chart['version']}" and not is_edited


def _helm(*arguments: str) -> bytes:
    try:
        result = subprocess.run(["helm", *arguments], capture_output=True, timeout=120)
    except subprocess.TimeoutExpired:
        raise AdoptionError(f"`helm {arguments[0]}` did not end in two minutes. Can the API be reached?") from None
    if result.returncode:
        raise AdoptionError(f"`helm {arguments[0]}` failed: {result.stderr.decode(errors='replace').strip()[-300:]}")
    return result.stdout
