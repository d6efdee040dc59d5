"""The pad under which a step prints its secrets. state/sealing.py says why, and reads them."""

import secrets

from ..state.sealing import pad_for

#: This is enough for a 4096-bit RSA key in a kubeconfig, or for a token and a dozen encryption keys.
_PAD_BYTES = 5000


def new_seal() -> str:
    return secrets.token_hex(32)


def pad(seal: str, extra_bytes: int = 0) -> str:
    return pad_for(seal, _PAD_BYTES + extra_bytes).hex()
