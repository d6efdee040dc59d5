"""Saves a download as HOST/PATH. A file gets its name only once it is whole and has the right checksum."""

import hashlib
import http.client
import shutil
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...objects.reading import ReadError, helm
from ...objects.reading.fetch import read_url
from ...objects.reading.logins import Login
from . import MirrorError, Need


def save(need: Need, directory: Path, login: Login | None = None) -> Path:
    parts = urlsplit(need.source)
    target = directory / parts.netloc / unquote(parts.path).lstrip("/")
    if ".." in target.relative_to(directory).parts:
        raise MirrorError(f"{need.source} has .. in its path. Write the URL without it.")
    draft = target.with_name(f".{target.name}.partial")
    try:
        published = _published(need)
        if target.is_file() and published and _checksums(target) & published:
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        _download(need, draft, login or Login())
        if published and not _checksums(draft) & published:
            raise MirrorError(f"wrong checksum: {need.source} is not the file that is expected. Nothing was saved.")
        return draft.replace(target)
    except ReadError as error:
        raise MirrorError(str(error)) from None
    finally:
        draft.unlink(missing_ok=True)


def _published(need: Need) -> set[str]:
    """Returns the checksums that the file may have. There are none only for a chart with no `sha256`."""
    if need.kind != "plugin":
        return {need.sha256} if need.sha256 else set()
    checksums_url = need.detail[0]
    content, _ = read_url(checksums_url, None)
    name = need.source.rpartition("/")[2]
    listed = {line.split()[0] for line in content.decode(errors="replace").splitlines() if line.endswith(name)}
    if not listed:
        raise MirrorError(f"{checksums_url} does not list {name}. Check --platform.")
    return listed


def _checksums(path: Path) -> set[str]:
    """Pulumi publishes SHA-1 for some of its plugins, and gVisor SHA-512."""
    found = set()
    for algorithm in ("sha1", "sha256", "sha512"):
        with path.open("rb") as file:
            found.add(hashlib.file_digest(file, algorithm).hexdigest())
    return found


def _download(need: Need, draft: Path, login: Login) -> None:
    if need.kind == "chart":
        name, version = need.detail
        shutil.copyfile(helm.pull(need.source.rpartition("/")[0], name, version, need.sha256, None, login), draft)
        return
    with draft.open("wb") as file:
        try:
            with urllib.request.urlopen(need.source, timeout=60) as response:
                shutil.copyfileobj(response, file)
        except (OSError, http.client.HTTPException) as error:
            raise MirrorError(f"{need.source} cannot be fetched ({getattr(error, 'reason', error)}).") from None
