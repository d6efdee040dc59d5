"""Downloads, verified and kept in a cache that is named by checksum."""

import contextlib
import hashlib
import http.client
import json
import os
import ssl
import tempfile
import urllib.request
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from . import ReadError
from .documents import MAX_BYTES
from .manifests import existing, read_file, read_objects, within_limit


class Mirror(Protocol):
    @property
    def manifests(self) -> str | None: ...
    @property
    def ca(self) -> str | None: ...


def cache_directory() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slipway")
    return Path(os.environ.get("SLIPWAY_CACHE") or usual)


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fetch(url: str, sha256: str, mirror: Mirror | None) -> bytes:
    cached = cache_directory() / "sha256" / sha256
    with contextlib.suppress(OSError):
        content = cached.read_bytes()
        if sha256_of(content) == sha256:
            return content
    content, place = read_url(url, mirror)
    verify(content, sha256, place)
    write_cache(cached, content)
    return content


def fetched_objects(content: bytes, url: str) -> list[dict[str, Any]]:
    """Returns the objects in a download. They are cached as JSON, which reads much faster than YAML."""
    # The reader's own source is in the cache key, so a new Slipway does not use what an older one has read.
    reader = b"".join(module.read_bytes() for module in sorted(Path(__file__).parent.glob("*.py")))
    cached = cache_directory() / "objects" / sha256_of(reader + content)
    with contextlib.suppress(OSError):
        checksum, _, text = cached.read_bytes().partition(b"\n")
        if checksum == sha256_of(text).encode():
            return list(json.loads(text))
    objects = read_objects(content, url, is_editable=False)
    text = json.dumps(objects).encode()
    write_cache(cached, sha256_of(text).encode() + b"\n" + text)
    return objects


def read_url(url: str, mirror: Mirror | None) -> tuple[bytes, str]:
    """Returns the content, and where it came from. With a mirror, the URL's own host is never asked."""
    if mirror and mirror.manifests:
        parts = urlsplit(url)
        url = f"{mirror.manifests}/{parts.netloc}{parts.path}"
        if "://" not in mirror.manifests:
            # `slipway mirror` decodes %2B in a name, as a web server does. A mirror that was made by hand may not.
            if not Path(url).exists():
                url = f"{mirror.manifests}/{parts.netloc}{unquote(parts.path)}"
            return read_file(existing(url, "Add it to mirror.manifests.")), url
    trust = ssl.create_default_context()
    if mirror and mirror.ca:
        trust.load_verify_locations(cadata=mirror.ca)
    try:
        with urllib.request.urlopen(url, timeout=20, context=trust) as response:
            return within_limit(response.read(MAX_BYTES + 1), url), url
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None) or error
        raise ReadError(
            f"{url} cannot be fetched where Pulumi runs ({cause}). Check it, or set mirror.manifests."
        ) from None


def verify(content: bytes, sha256: str, place: str) -> None:
    actual = sha256_of(content)
    if actual != sha256:
        raise ReadError(f"wrong checksum: {place} has sha256 {actual}, not {sha256}. Fix the file or the checksum.")


def write_cache(path: Path, content: bytes) -> None:
    """Errors are ignored, because a cache that cannot be written only costs time."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
