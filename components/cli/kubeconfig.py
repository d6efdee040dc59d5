"""slipway kubeconfig."""

import argparse
import base64
import json
import re
import sys

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ..config.problems import show
from ..state.status import SignedCertificate
from ..steps.base import Host
from ..steps.command_line import SignCertificate
from ..steps.files.kubeconfig import for_user
from .stack import CommandError, Stack, open_stack

_UNITS = {"m": 60, "h": 3600, "d": 86400}
#: Kubernetes signs for no less, and a certificate cannot be revoked.
_SHORTEST, _LONGEST = 600, 30 * 86400


def run(arguments: argparse.Namespace) -> int:
    seconds, groups = _seconds_in(arguments.ttl), arguments.group or []
    key = ec.generate_private_key(ec.SECP256R1())
    request = _signing_request(key, arguments.user, groups, seconds)
    stack = open_stack(arguments)
    signed = _sign(stack, request)
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    login = {"client-certificate-data": signed.certificate, "client-key-data": base64.b64encode(private).decode()}
    print(for_user(stack.plan, {"certificate-authority-data": signed.ca_certificate}, arguments.user, login), end="")
    expires = x509.load_pem_x509_certificate(base64.b64decode(signed.certificate)).not_valid_after_utc
    print(f"It works until {expires:%F %H:%M} UTC, with the rights that RBAC gives that user.", file=sys.stderr)
    return 0


def _seconds_in(ttl: str) -> int:
    parts = re.findall(r"([0-9]{1,6})([mhd])", ttl) if re.fullmatch(r"([0-9]{1,6}[mhd])+", ttl) else []
    seconds = sum(int(count) * _UNITS[unit] for count, unit in parts)
    if not _SHORTEST <= seconds <= _LONGEST:
        raise CommandError(f"--ttl: {show(ttl)} is not a time from 10m to 30d. Write it like 30m, 8h or 7d.")
    return seconds


def _signing_request(key: ec.EllipticCurvePrivateKey, user: str, groups: list[str], seconds: int) -> str:
    for flag, name in (("--user", user), *(("--group", group) for group in groups)):
        if not name.strip() or not name.isprintable() or len(name.encode()) > 64:
            raise CommandError(f"{flag}: {show(name)} is not a name. Give one line of at most 64 bytes.")
        if name.startswith("system:"):
            remedy = "Choose another; the group kubeadm:cluster-admins has every right."
            raise CommandError(f"{flag}: {show(name)} is reserved for Kubernetes itself. {remedy}")
    names = [x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, group) for group in groups]
    subject = x509.Name([*names, x509.NameAttribute(x509.NameOID.COMMON_NAME, user)])
    request = x509.CertificateSigningRequestBuilder(subject).sign(key, hashes.SHA256())
    spec = {
        "request": base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["digital signature", "client auth"],
        "expirationSeconds": seconds,
    }
    kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    return json.dumps(kind | {"metadata": {"generateName": "slipway-user-"}, "spec": spec})


def _sign(stack: Stack, request: str) -> SignedCertificate:
    membership = stack.plan.membership
    for name in membership.api_servers(membership.reachable):
        try:
            step = SignCertificate(host=Host.of(stack.plan, name), signing_request=request)
            return SignedCertificate.parse(stack.run_step(step, seconds=150))
        except CommandError as error:
            print(f"{name}: {error}", file=sys.stderr)
    raise CommandError("No control plane has signed a certificate.")
