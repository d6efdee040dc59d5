"""Secrets in a report. When a command fails, the provider's error shows all that the command has printed.

So a step prints its secrets XORed with a pad, which it gets on its secret stdin. host/lib/sealing.sh does that.
"""

import hashlib
import re

_SEALED = re.compile(r"<sealed ([0-9a-f]*)>")


def pad_for(seal: str, size: int) -> bytes:
    """`seal` is a random text that serves only once."""
    return hashlib.shake_256(seal.encode()).digest(size)


def unseal(text: str, seal: str) -> str:
    def plain(found: re.Match[str]) -> str:
        sealed = bytes.fromhex(found[1])
        return bytes(a ^ b for a, b in zip(sealed, pad_for(seal, len(sealed)), strict=True)).decode()

    return _SEALED.sub(plain, text) if seal else text
