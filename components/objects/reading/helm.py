"""Helm charts, fetched and rendered by `helm` with no cluster."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ReadError
from .documents import read_documents
from .fetch import Mirror, cache_directory, read_url, sha256_of, verify, write_cache
from .logins import Login
from .manifests import read_file, read_objects
from .redaction import without_values

#: Charts are kept in the project, so that a release has the same chart path on every operator's machine.
_CHARTS = Path(".slipway", "charts")


def _helm(*arguments: str | Path, values: str = "", timezone: str = "UTC") -> bytes:
    environment = os.environ | {"KUBECONFIG": os.devnull, "TZ": timezone}
    try:
        result = subprocess.run(
            ["helm", *arguments], input=values.encode(), env=environment, capture_output=True, timeout=120
        )
    except FileNotFoundError:
        raise ReadError("needs `helm` on the machine where Pulumi runs. Install Helm 3 or later.") from None
    except subprocess.TimeoutExpired:
        raise ReadError(f"`helm {arguments[0]}` did not end in two minutes. Check the chart and the network.") from None
    if result.returncode:
        # `helm repo update` gives the cause on stdout.
        cause = result.stdout if arguments[0] == "repo" else result.stderr
        message = _redacted(cause.decode(errors="replace"), values).rpartition("...Unable to get an update")[2]
        message = message.rpartition("Error: ")[2].partition("Use --debug")[0]
        raise ReadError(f"`helm {arguments[0]}` failed: {' '.join(message.split())[:500]}")
    return result.stdout


def _redacted(message: str, values: str) -> str:
    return without_values(message, [document.value for document in read_documents(values.encode(), "the values")])


def pull(repository: str, chart: str, version: str, sha256: str | None, mirror: Mirror | None, login: Login) -> Path:
    file, place = f"{chart}-{version}.tgz", mirror.manifests if mirror else None
    cached = cache_directory() / "charts" / sha256_of(f"{repository} {place}".encode())[:16] / file
    content = read_file(cached) if cached.exists() else b""
    if not content or sha256 not in (None, sha256_of(content)):
        content = read_url(f"{repository}/{file}", mirror)[0] if place else _pull(repository, chart, version, login)
        verify(content, sha256 or sha256_of(content), f"{file} of {place or repository}")
        write_cache(cached, content)
    return as_file(content, file)


def _pull(repository: str, chart: str, version: str, login: Login) -> bytes:
    hidden = json.dumps([login.password, login.encoded()]) if login.username else ""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryDirectory() as private:
        where: list[str | Path] = ["--repo", repository, chart]
        if repository.startswith("oci://"):
            where = [f"{repository}/{chart}", *login.for_a_registry(repository, Path(private))]
        elif login != Login():
            flags = login.for_a_repository("private", repository, Path(private))
            _helm("repo", "update", *flags, values=hidden)
            where = [f"private/{chart}", *flags]
        _helm("pull", *where, "--version", version, "--destination", directory, values=hidden)
        return read_file(next(Path(directory).iterdir()))


def as_file(content: bytes, name: str) -> Path:
    path = _CHARTS / sha256_of(content)[:16] / name
    write_cache(path, content)
    if not path.exists():
        raise ReadError(f"{path} cannot be written in the project. Make the project's directory writable.")
    return path


def name_of(chart: Path) -> str:
    return str(read_documents(_helm("show", "chart", chart.absolute()), "Chart.yaml")[0].value["name"])


@dataclass(frozen=True)
class Template:
    chart: Path
    release: str
    namespace: str
    #: The values, as YAML.
    values: str
    kubernetes_version: str
    #: What the chart may assume, as `group/version` and `group/version/Kind`.
    api_versions: Sequence[str]

    def render(self, *flags: str, timezone: str = "UTC") -> list[dict[str, Any]]:
        flags += ("--namespace", self.namespace, "--kube-version", self.kubernetes_version, "--values", "-")
        flags += tuple(f"--api-versions={each}" for each in self.api_versions)
        text = _helm("template", self.release, self.chart.absolute(), *flags, values=self.values, timezone=timezone)
        try:
            return read_objects(text, f"the output of {self.chart.name}", is_editable=False)
        except ReadError as error:
            # A value may have become a key, which the message names.
            raise ReadError(_redacted(str(error), self.values)) from None

    def render_again(self, *flags: str) -> list[dict[str, Any]]:
        """Renders in another second and time zone, so that output which depends on the clock differs too."""
        time.sleep(1 - time.time() % 1)
        return self.render(*flags, timezone="Pacific/Kiritimati")
