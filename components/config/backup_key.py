"""`backup.encryptTo`: the public key for the backups that leave a host."""

import datetime

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from .problems import show
from .project_files import read_project_file

_MAKE_ONE = "Make one with: openssl genrsa -out backup.key 4096; openssl rsa -in backup.key -pubout -out backup.pub"


def recipient_in(file: str) -> str:
    """Returns the key inside a certificate, which is what `openssl cms` takes. Raises ValueError for the user."""
    data = read_project_file(file)
    if b"PRIVATE KEY" in data:
        raise ValueError(f"{show(file)} holds a private key. Give the public one, and keep this out of the project.")
    try:
        if b"BEGIN CERTIFICATE" in data:
            key: object = x509.load_pem_x509_certificate(data).public_key()
        else:
            key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPublicKey) or key.key_size < 2048:
        raise ValueError(f"{show(file)} is not a public RSA key in PEM format, of 2048 bits or more. {_MAKE_ONE}")
    # Nothing checks this signature. A fixed Ed25519 key gives the same certificate in every run.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "slipway-backup")])
    start = datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC)
    draft = x509.CertificateBuilder(name, name, key, 1, start, start.replace(year=2125))
    certificate = draft.sign(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)), None)
    return certificate.public_bytes(serialization.Encoding.PEM).decode()
