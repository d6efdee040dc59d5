"""A short hash. Hosts and states hold its values, so it never changes."""

import hashlib
from collections.abc import Iterable


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
