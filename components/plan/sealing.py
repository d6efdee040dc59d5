"""Secrets in a step's report. When a command fails, the provider's error shows all that it has printed.

So the step prints them under a one-time pad, which it gets on its secret stdin. host/lib/sealing.sh is the other half.
"""

import re
import secrets

from .shell import assignments

#: Enough for a 4096-bit RSA key in a kubeconfig, or for a token and a dozen encryption keys.
PAD_BYTES = 5000


def with_a_new_pad(stdin: str, extra_bytes: int = 0) -> str:
    return assignments({"pad": secrets.token_hex(PAD_BYTES + extra_bytes)}) + stdin


def unsealed(stdin: str, stdout: str) -> str:
    """The report as plain text. `stdin` must be the one with which the step printed it."""
    sealed = re.search(r"<sealed ([0-9a-f]*)>", stdout)
    if not sealed:
        return stdout
    # The last one, since a sudo password comes first and may be any text.
    pad = bytes.fromhex(re.findall(r"(?m)^pad=([0-9a-f]+)$", stdin)[-1])
    text = bytes(byte ^ pad[index] for index, byte in enumerate(bytes.fromhex(sealed[1])))
    return stdout.replace(sealed[0], text.decode())
