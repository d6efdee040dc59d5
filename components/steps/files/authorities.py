"""The files of a rotation of the CAs. They are made here, since a host need not have openssl.

A bundle holds the CA that signs, then the cross-certificates, then the older CAs; each kind newest first. A
cross-certificate is a CA as the one before it has signed it. API servers present those, so that a client which knows
only an older CA goes on working.
"""

import base64
import datetime
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ...config.roles import Capabilities
from ...state.reports import AuthoritiesReport

CLUSTER, FRONT_PROXY, ETCD = "ca", "front-proxy-ca", "etcd/ca"
_COMMON_NAMES = {CLUSTER: "kubernetes", FRONT_PROXY: "front-proxy-ca", ETCD: "etcd-ca"}
_BUNDLES = (*(f"{name}.crt" for name in _COMMON_NAMES), "sa.pub")
_CROSS = "cross.crt"
# These are kubeadm's own lifetimes.
_CA_DAYS, _LEAF_DAYS = 3650, 365
_Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
#: PEM, by path in /etc/kubernetes/pki.
Files = dict[str, str]


@dataclass(frozen=True, repr=False)
class Authorities:
    #: What a control plane has once it signs with the wanted authority.
    files: Files
    #: The new authority alone. It is empty if the first control plane signs with it already.
    new: Files
    now: datetime.datetime

    @classmethod
    def of(cls, report: AuthoritiesReport, number: int | None, now: datetime.datetime) -> Self:
        """`number` is that of the new authority, if there is to be one. An earlier run may have made it."""
        live = {path: base64.b64decode(text).decode() for path, text in report.files.items()}
        if number is None:
            return cls(live, {}, now)
        staged = json.loads(base64.b64decode(report.staged) or "{}")
        if staged and _number_of(staged[f"{CLUSTER}.crt"]) == number:
            return cls(_signing_with(staged, live, number), staged, now)
        if _number_of(live[f"{CLUSTER}.crt"]) == number:
            return cls(live, {}, now)
        new = _generate(number, live, now)
        return cls(_signing_with(new, live, number), new, now)

    def staged(self) -> str:
        """A control plane keeps this until it signs with it, so that a run that resumes makes no second one."""
        return json.dumps(self.new) if self.new else ""

    def to_trust(self, node: Capabilities) -> Files:
        """Returns what to add to the node's bundles."""
        return {path: _blocks(text)[0] for path, text in _for(node, self.files).items() if path in _BUNDLES}

    def to_sign(self, node: Capabilities) -> Files:
        return _for(node, self.files)

    def after_dropping(self, node: Capabilities, trusted_count: int) -> Files:
        bundles = {path: text for path, text in _for(node, self.files).items() if path in _BUNDLES}
        return {path: newest_authorities(text, trusted_count) for path, text in bundles.items()}

    def kubelet_client(self, name: str) -> str:
        return self._issue(CLUSTER, _node_subject(name), ExtendedKeyUsageOID.CLIENT_AUTH, _LEAF_DAYS)

    def kubelet_server(self, name: str, ips: Sequence[str]) -> str:
        names = [x509.DNSName(name), *(x509.IPAddress(ip_address(ip)) for ip in ips)]
        return self._issue(CLUSTER, _node_subject(name), ExtendedKeyUsageOID.SERVER_AUTH, _LEAF_DAYS, names)

    def probe(self, ca: str) -> str:
        """Returns a client certificate with which a host finds out whether another trusts the authority."""
        return self._issue(ca, _named("slipway-probe"), ExtendedKeyUsageOID.CLIENT_AUTH, days=2)

    def _issue(
        self, ca: str, subject: x509.Name, use: x509.ObjectIdentifier, days: int, names: Sequence[x509.GeneralName] = ()
    ) -> str:
        """Returns the certificate and then its key, as a kubelet stores its own."""
        key, issuer = ec.generate_private_key(ec.SECP256R1()), _certificate(self.files[f"{ca}.crt"])
        draft = _draft(subject, key, issuer, self.now, days).add_extension(x509.ExtendedKeyUsage([use]), critical=False)
        draft = draft.add_extension(_usage(signs_certificates=False), critical=True)
        if names:
            draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return _signed(draft, _key(self.files[f"{ca}.key"])) + _private_pem(key)


def newest_authorities(bundle: str, count: int) -> str:
    """Returns the bundle with only that many CAs or keys, and the cross-certificates between them."""
    blocks = _blocks(bundle)
    others = blocks[1:]
    crosses, older = [each for each in others if _is_cross(each)], [each for each in others if not _is_cross(each)]
    return "".join([*blocks[:1], *crosses[: count - 1], *older[: count - 1]])


def _for(node: Capabilities, files: Files) -> Files:
    def is_needed(path: str) -> bool:
        if path.startswith(ETCD):
            return not node.is_worker
        return node.has_node_object if path == f"{CLUSTER}.crt" else node.runs_api_server

    return {path: text for path, text in files.items() if is_needed(path)}


def _signing_with(new: Files, live: Files, number: int) -> Files:
    files = {path: text for path, text in new.items() if path != _CROSS}
    for path in _BUNDLES:
        # The live bundle may have the new authority by now, or one of that number that no host has signed with.
        others = [each for each in _blocks(live[path]) if each != new[path] and _number_of(each) != number]
        crosses = [new[_CROSS]] if path == f"{CLUSTER}.crt" else []
        files[path] = "".join([new[path], *crosses, *sorted(others, key=lambda each: not _is_cross(each))])
    return files


def _generate(number: int, live: Files, now: datetime.datetime) -> Files:
    token_key = rsa.generate_private_key(65537, 2048)
    public = token_key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    new = {"sa.key": _private_pem(token_key), "sa.pub": public.decode()}
    for name, common_name in _COMMON_NAMES.items():
        key, subject = rsa.generate_private_key(65537, 2048), _named(f"{common_name}-{number}")
        new[f"{name}.key"], new[f"{name}.crt"] = _private_pem(key), _signed(_ca_draft(subject, key, None, now), key)
        if name == CLUSTER:
            cross = _ca_draft(subject, key, _certificate(live[f"{name}.crt"]), now)
            new[_CROSS] = _signed(cross, _key(live[f"{name}.key"]))
    return new


def _ca_draft(
    subject: x509.Name, key: _Key, issuer: x509.Certificate | None, now: datetime.datetime
) -> x509.CertificateBuilder:
    return (
        _draft(subject, key, issuer, now, _CA_DAYS)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(_usage(signs_certificates=True), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _draft(
    subject: x509.Name, key: _Key, issuer: x509.Certificate | None, now: datetime.datetime, days: int
) -> x509.CertificateBuilder:
    # The hosts' clocks may be behind this machine's.
    start, end = now - datetime.timedelta(days=1), now + datetime.timedelta(days=days)
    serial, issuer_name = x509.random_serial_number(), issuer.subject if issuer else subject
    draft = x509.CertificateBuilder(issuer_name, subject, key.public_key(), serial, start, end)
    for extension in issuer.extensions if issuer else ():
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            identifier = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
            draft = draft.add_extension(identifier, critical=False)
    return draft


def _usage(signs_certificates: bool) -> x509.KeyUsage:
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "crl_sign")
    rest: Mapping[str, bool] = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    return x509.KeyUsage(digital_signature=True, key_cert_sign=signs_certificates, **rest)


def _number_of(pem: str) -> int | None:
    """Returns None unless a rotation has made the first certificate."""
    if "CERTIFICATE" not in pem:
        return None
    found = re.fullmatch(
        rf"CN=(?:{'|'.join(_COMMON_NAMES.values())})-([0-9]+)", _certificate(pem).subject.rfc4514_string()
    )
    return int(found[1]) if found else None


def _is_cross(pem: str) -> bool:
    return _number_of(pem) is not None and _certificate(pem).issuer != _certificate(pem).subject


def _blocks(pem: str) -> list[str]:
    return [f"{block}\n" for block in re.findall(r"(?s)-----BEGIN .*?-----END [^-]*-----", pem)]


def _named(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _node_subject(name: str) -> x509.Name:
    # X.509 limits a common name to 64 characters, and Kubernetes does not.
    user = x509.NameAttribute(NameOID.COMMON_NAME, f"system:node:{name}", _validate=False)
    return x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, "system:nodes"), user])


def _certificate(pem: str) -> x509.Certificate:
    return x509.load_pem_x509_certificate(pem.encode())


def _key(pem: str) -> _Key:
    # Checking an RSA key takes longer than signing with it, and that would be done for each node.
    key = serialization.load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, _Key)
    return key


def _private_pem(key: _Key) -> str:
    plain = serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, plain).decode()


def _signed(draft: x509.CertificateBuilder, key: _Key) -> str:
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
