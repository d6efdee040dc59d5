"""SSH private keys, checked before the command provider meets them. No message shows any of their text."""

import base64
import binascii
import re
from pathlib import Path

from .problems import ConfigError, KeyPath, Problem, dotted, show

_PEM = re.compile(r"-----BEGIN ([A-Z ]*)PRIVATE KEY-----\r?\n(.*?)\n-----END", re.DOTALL)
_OPENSSH = b"openssh-key-v1\0"


def read_private_key(file: str, path: KeyPath = ("ssh", "privateKeyFile")) -> str:
    if "PRIVATE KEY" in file:
        raise ConfigError([Problem(path, "holds a key, not a path. Use: pulumi config set --secret sshPrivateKey")])
    try:
        text = Path(file).expanduser().read_text(errors="replace")
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "not a usable path"
        remedy = "Give the path of a private key on the machine where Pulumi runs."
        raise ConfigError([Problem(path, f"{show(file)} cannot be read ({cause}). {remedy}")]) from None
    check_private_key(text, path)
    return text


def check_private_key(text: str, path: KeyPath, also_given: KeyPath | None = None) -> None:
    pem = _PEM.search(text)
    if also_given:
        problem = f"is set as well as {dotted(also_given)}. Keep one of them."
    elif not pem or (pem[1] == "OPENSSH " and not _decoded(pem[2]).startswith(_OPENSSH)):
        problem = "is not a private key. Give the private half, in OpenSSH or PEM format, with its line breaks."
    elif pem[1] == "ENCRYPTED ":
        problem = "is encrypted as PKCS #8, which the command provider cannot read. Convert it with: ssh-keygen -p -f"
    else:
        return
    raise ConfigError([Problem(path, problem)])


def is_encrypted(text: str) -> bool:
    if not (pem := _PEM.search(text)):
        return False
    if pem[1] == "OPENSSH ":
        return not _decoded(pem[2]).startswith(_OPENSSH + b"\0\0\0\4none")
    return "ENCRYPTED" in pem[0]


def _decoded(body: str) -> bytes:
    try:
        return base64.b64decode(body)
    except (binascii.Error, ValueError):
        return b""
