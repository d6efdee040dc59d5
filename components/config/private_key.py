"""The SSH private key, checked before the command provider meets it. No message shows any of its text."""

import base64
import binascii
import re
from pathlib import Path

from .problems import ConfigError, KeyPath, Problem, show

_UNENCRYPTED_OPENSSH = b"openssh-key-v1\0\0\0\0\4none"


def read_private_key(file: str) -> str:
    path = ("ssh", "privateKeyFile")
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


def check_private_key(text: str, path: KeyPath, also_given: bool = False) -> None:
    pem = re.search(r"-----BEGIN ([A-Z ]*)PRIVATE KEY-----\r?\n(.*?)\n-----END", text, re.DOTALL)
    if also_given:
        problem = "is set as well as ssh.privateKeyFile. Keep one of them."
    elif not pem:
        problem = "is not a private key. Give the private half, in OpenSSH or PEM format, with its line breaks."
    elif "ENCRYPTED" in pem[0] or (pem[1] == "OPENSSH " and not _decoded(pem[2]).startswith(_UNENCRYPTED_OPENSSH)):
        problem = "is encrypted or damaged. Load the key into the SSH agent, and remove this setting."
    else:
        return
    raise ConfigError([Problem(path, problem)])


def _decoded(body: str) -> bytes:
    try:
        return base64.b64decode(body)
    except (binascii.Error, ValueError):
        return b""
