"""Reads the checksums that the makers of each download publish beside it."""

import http.client
import re
import urllib.error
import urllib.request

from .. import catalog
from .stack import CommandError

#: Every other program has the download's URL with `.sha256` added.
_CHECKSUM_FILES = {"containerd": "{url}.sha256sum", "runc": "{directory}/runc.sha256sum"}
_MAX_BYTES = 1 << 16


def checksums(program: str, version: str) -> dict[str, str]:
    """Returns the checksums by architecture."""
    return {architecture: _checksum(program, version, architecture) for architecture in catalog.ARCHITECTURES}


def _checksum(program: str, version: str, architecture: str) -> str:
    url = catalog.url(program, version, architecture)
    directory, _, name = url.rpartition("/")
    source = _CHECKSUM_FILES.get(program, "{url}.sha256").format(url=url, directory=directory)
    # The file holds the checksum alone, or lines as sha256sum prints them.
    found = set(re.findall(rf"(?m)^([0-9a-f]{{64}})(?: +\*?(?:\S*/)?{re.escape(name)})?\s*$", read_text(source)))
    if len(found) != 1:
        raise CommandError(f"{source} does not hold the checksum of {name}. Check whether a proxy answers for it.")
    return str(found.pop())


def read_text(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=20) as response:
            content: bytes = response.read(_MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == http.HTTPStatus.NOT_FOUND:
            raise CommandError(f"{url} does not exist. Name a version that has been released.") from None
        cause = getattr(error, "reason", None) or error
        raise CommandError(f"{url} cannot be fetched ({cause}). Check this machine's network.") from None
    return content.decode(errors="replace")
