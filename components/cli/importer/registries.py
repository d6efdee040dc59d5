"""The variables of image registries: their mirrors, and their logins."""

import shlex
from typing import Any
from urllib.parse import urlsplit

from .draft import Draft
from .forms import text

_REPOSITORIES = {
    "kube_image_repo": "registry.k8s.io",
    "docker_image_repo": "docker.io",
    "quay_image_repo": "quay.io",
    "github_image_repo": "ghcr.io",
    "gcr_image_repo": "gcr.io",
}
_MIRRORS, _LOGINS = "containerd_registries_mirrors", "containerd_registry_auth"


def map_registries(draft: Draft) -> None:
    mirrors = _map_mirrors(draft)
    logins = draft.get(_LOGINS, lambda given: {text(each["registry"]): text(each["username"]) for each in given})
    for given, username in (logins or {}).items():
        host = _registry_at(given)
        mirrored = [registry for registry, url in mirrors.items() if _registry_at(url) == host]
        for registry in mirrored:
            _put_login(draft, ("mirror", "registries", registry), username)
        if mirrored:
            remedy = "If it takes only tokens, name it in the images, and move its login to registries."
            draft.decide(f"{_LOGINS}: {host} is a mirror, and gets its login as HTTP Basic. {remedy}")
        if host not in mirrored:
            _put_login(draft, ("registries", host), username)


def _put_login(draft: Draft, key: tuple[str, ...], username: str) -> None:
    draft.put((*key, "username"), username, _LOGINS)
    draft.secrets.append("--path " + shlex.quote(f'registryPasswords["{key[-1]}"]'))


def _registry_at(url: str) -> str:
    """Returns the name that images have for the registry at a URL or a host."""
    host = urlsplit(url if "//" in url else f"//{url}").netloc
    return "docker.io" if host in ("registry-1.docker.io", "index.docker.io") else host


def _map_mirrors(draft: Draft) -> dict[str, str]:
    """Returns the URL of each registry's mirror."""

    def first_mirrors(given: list[dict[str, Any]]) -> dict[str, str]:
        if any(each["mirrors"][1:] or each["mirrors"][0].keys() & {"ca", "client", "header"} for each in given):
            draft.decide(f"{_MIRRORS}: only the first URL of each was taken. See mirror.ca too.")
        if any(each["mirrors"][0].get("skip_verify") for each in given):
            draft.decide(f"{_MIRRORS}: TLS is always verified. Put the mirror's CA in mirror.ca.")
        urls = {text(each["prefix"]): text(each["mirrors"][0]["host"]) for each in given}
        # Kubespray lists a registry as its own mirror. That says something only if it has no TLS.
        return {name: url for name, url in urls.items() if _registry_at(url) != name or url.startswith("http://")}

    urls: dict[str, str] = draft.get(_MIRRORS, first_mirrors) or {}
    for registry, url in urls.items():
        draft.put(("mirror", "registries", registry, "url"), url, _MIRRORS)
    for name, registry in _REPOSITORIES.items():
        repository = draft.get(name, text)
        if repository not in (None, registry):
            host, _, path = repository.partition("/")
            urls[registry] = f"https://{host}/v2/{path}" if path else f"https://{host}"
            draft.put(("mirror", "registries", registry, "url"), urls[registry], name)
    return urls
