"""A chart of the user's: as plain objects, or as a Helm release."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..config import ClusterConfig
from ..config.artifacts import Registry
from ..config.own_sources import Chart
from ..config.secrets import Secrets
from ..digest import digest
from ..documents import merged, to_yaml
from . import Manifest
from .identity import Identity, annotations_of
from .reading import ReadError, helm
from .reading.documents import read_documents
from .reading.fetch import cache_directory, sha256_of, write_cache
from .reading.logins import Login
from .reading.manifests import existing, read_file

_HOOK = "helm.sh/hook"
_NEEDED_HOOKS = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}


def login_for(repository: str, config: ClusterConfig, secrets: Secrets) -> Login:
    host = urlsplit(repository).netloc.lower().removeprefix("registry-1.")
    registry = config.registries.get(host) or Registry()
    password = secrets.registry_passwords.get(host, "") if registry.username else ""
    return Login(registry.username or "", password, (registry.ca or "") + (config.mirror.ca or ""))


def template_of(config: ClusterConfig, secrets: Secrets, entry: Chart, api_versions: Sequence[str]) -> helm.Template:
    if entry.repository and entry.chart and entry.version:
        login = login_for(entry.repository, config, secrets)
        chart = helm.pull(entry.repository, entry.chart, entry.version, entry.sha256, config.mirror, login)
    else:
        chart = existing(entry.path or "")
    name = entry.release_name or entry.chart or helm.name_of(chart)
    return helm.Template(
        chart, name, entry.namespace, to_yaml(values_of(entry)), config.kubernetes_version, api_versions
    )


def values_of(entry: Chart) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for file in entry.values_files:
        for document in read_documents(read_file(existing(file)), file):
            if not isinstance(document.value, dict):
                raise ReadError(f"{document.place}: is not a mapping of values. Write it as key: value.")
            values = merged(values, document.value)
    return merged(values, entry.values)


def checksum_of(chart: Path) -> str:
    """`chart` is a .tgz or a directory. Hidden files are left out, because they differ between operators."""
    if not chart.is_dir():
        return digest([sha256_of(read_file(chart))])
    names = (file.relative_to(chart) for file in chart.rglob("*") if file.is_file())
    visible = sorted(name.as_posix() for name in names if not any(part.startswith(".") for part in name.parts))
    return digest(f"{name} {sha256_of(read_file(chart / name))}" for name in visible)


def without_hooks(objects: list[Manifest]) -> list[Manifest]:
    return [each for each in objects if _HOOK not in annotations_of(each)]


def as_objects(template: helm.Template, remedy: str) -> list[Manifest]:
    """Renders the chart. A chart that works only as a Helm release is refused."""
    rendered = template.render("--include-crds")
    for each in rendered:
        hooks = _NEEDED_HOOKS.intersection(annotations_of(each).get(_HOOK, "").replace(" ", "").split(","))
        if hooks:
            raise ReadError(f"{Identity.of(each)} is a {min(hooks)} hook, which only Helm can run. {remedy}")
    objects = without_hooks(rendered)
    # Output that has been seen twice is stable, and need not be rendered a second time in each run.
    seen_twice = cache_directory() / "stable" / sha256_of(json.dumps(objects, sort_keys=True).encode())
    if not seen_twice.exists():
        again = without_hooks(template.render_again("--include-crds"))
        unstable = [str(Identity.of(each)) for each in objects if each not in again]
        if unstable:
            harm = "so each `up` would overwrite what is live, such as a generated password"
            raise ReadError(f"renders {', '.join(unstable[:5])} differently each time, {harm}. {remedy}")
        write_cache(seen_twice, b"")
    return objects
