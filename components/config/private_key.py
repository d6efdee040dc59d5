"""SSH private keys, checked before the command provider meets them. No message shows any of their text."""

import functools
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

from .problems import ConfigError, KeyPath, Problem, dotted, show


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
    """`also_given` is another key of the stack file that holds a private key for the same login."""
    if also_given:
        raise _refusal(path, f"is set as well as {dotted(also_given)}. Keep one of them.")
    if "BEGIN ENCRYPTED PRIVATE KEY" in text:
        remedy = "Convert it with: ssh-keygen -p -f"
        raise _refusal(path, f"is encrypted as PKCS #8, which the command provider cannot read. {remedy}")
    try:
        is_encrypted(text)
    except UnsupportedAlgorithm:
        remedy = "Use an Ed25519, ECDSA or RSA key with ssh-keygen's default cipher, or use the SSH agent."
        raise _refusal(path, f"has a key type or a cipher that the command provider cannot read. {remedy}") from None
    except ValueError:
        remedy = "Give the private half, in OpenSSH or PEM format, with its line breaks."
        raise _refusal(path, f"is not a private key. {remedy}") from None


@functools.cache
def is_encrypted(text: str) -> bool:
    """Raises ValueError if the text is not a private key."""
    load = load_ssh_private_key if "BEGIN OPENSSH PRIVATE KEY" in text else load_pem_private_key
    try:
        # The key is never used here, and validating an RSA key takes up to a second.
        load(text.encode(), password=None, unsafe_skip_rsa_key_validation=True)
    except TypeError:
        # cryptography raises this for a key that needs a password.
        return True
    return False


def _refusal(path: KeyPath, text: str) -> ConfigError:
    return ConfigError([Problem(path, text)])
