"""What a host that had done a step would report. It runs nothing, and knows only the step's stdin."""

import base64
import datetime
import functools
import gzip
import hashlib
import re
import shlex
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_WORD = r"""(?:'[^']*'|"'"|[^\s'"])*+"""
_ASSIGNMENT = re.compile(rf"(?m)^(?:declare -A )?(\w+)=(?:\(\n((?:(?!\)\n){_WORD}\n)*)\)|({_WORD}))$")
_COMPRESSED = re.compile(r"(?m)^stdin=\$\(printf %s (H4sI\S+) .*\n")
_YEAR = 365 * 86400
_FACTS = {
    "architecture": "amd64",
    "system": "debian",
    "kernel": "6.1.0-40-amd64",
    "cpus": 4,
    "memory_kb": 8_000_000,
    "free_mb": "80000 80000",
    "cgroup": 2,
    "nameservers": "10.213.0.1",
    "listening_ports": 22,
    **dict.fromkeys(("unreachable", "owner", "ca", "missing_commands", "missing_features"), ""),
    **dict.fromkeys(("traces_of_a_cluster", "services"), ""),
}


def decompressed(stdin, heading=""):
    return _COMPRESSED.sub(lambda packed: heading + gzip.decompress(base64.b64decode(packed[1])).decode(), stdin)


def variables_in(stdin):
    """Each is a string, or a list for an array."""
    variables = {}
    for found in _ASSIGNMENT.finditer(decompressed(stdin)):
        name, items, word = found.groups()
        variables.setdefault(name, shlex.split(items) if word is None else "".join(shlex.split(word)))
    return variables


def _lines(*texts, **report):
    return "\n".join([*texts, *(f"{key}={value}" for key, value in report.items())]) + "\n"


def _sealed(text, pad):
    """The last release sends no pad, and its scripts print the text as it is."""
    if not pad:
        return text
    sealed = bytes(byte ^ key for byte, key in zip(text.encode(), bytes.fromhex(pad), strict=False))
    return f"<sealed {sealed.hex()}>"


@functools.cache
def first_authority():
    """By path in the PKI, as kubeadm would have made it."""
    pem, files, start = serialization.Encoding.PEM, {}, datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
    for name in ("ca", "front-proxy-ca", "etcd/ca", "sa"):
        key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        files[f"{name}.key"] = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        if name == "sa":
            files["sa.pub"] = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
            continue
        draft = x509.CertificateBuilder(subject, subject, key.public_key(), 1, start, start.replace(year=2046))
        draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        files[f"{name}.crt"] = draft.sign(key, hashes.SHA256()).public_bytes(pem)
    return files


@dataclass(frozen=True)
class Answers:
    admin_conf: str
    ca_certificate: bytes
    #: In seconds since 1970.
    now: int

    def stdout(self, step, stdin, address="", more=""):
        """`step` is the name on the host's command line, or that of a local step. `more` has lines to add."""
        report = self._report(step, stdin, address) + (_lines(more) if more else "")
        return f"\n<slipway-report 2>\n{report}</slipway-report>\n" if report else ""

    def _report(self, step, stdin, address):
        sent = variables_in(stdin)
        step = sent.get("step", step)
        expires = self.now + _YEAR
        machine = hashlib.sha256(f"{sent.get('node')} {address}".encode()).hexdigest()[:32]

        def echoed(*names):
            return {name: sent[name] for name in names}

        match step:
            case "host-key" | "bastion-key":
                return _lines(target=sent["target"], key=f"ssh-ed25519 {sent['node']}", logged_in=sent["nonce"])
            case "preflight":
                own = {"machine": machine, "product_uuid": machine, "hostname": sent["node"], "own_addresses": address}
                return _lines(**echoed("target", "nonce"), **_FACTS, **own)
            case "scripts":
                return _lines(installed=sent["scripts_id"])
            case "secrets":
                return _lines(stored=self.now)
            case "prepare":
                own = {"machine": machine, "instanceId": sent["instance_id"], "teardown": sent["teardown_id"]}
                return _lines(**own, **echoed("nonce", "ip"))
            case "init" | "join":
                report = {"ca": sent.get("ca") or hashlib.sha256(self.ca_certificate).hexdigest()}
                report["kubeletExpires"] = expires
                if sent["has_balancer"] == "true":
                    report["balancesTo"] = " ".join(sent["control_plane_ips"])
                if sent.get("backup_sha256"):
                    report["restored"] = "true"
                return _lines(sent["record"], sent["this_run"], **report)
            case "etcd-ca":
                public = {"ca": sent["ca"] or hashlib.sha256(self.ca_certificate).hexdigest(), "certificate": "Y2E="}
                public["has_cluster"] = "true" if sent["ca"] else "false"
                return _lines(_sealed("private_key=a2V5", sent["pad"]), **public)
            case "join-etcd":
                return _lines(sent["record"], sent["this_run"], ca=sent["ca"]) if sent["role"] == "etcd" else ""
            case "credentials":
                secrets = _lines(token="abcdef.0123456789abcdef", certificate_key="b" * 64, encryption_keys="a2V5cw==")
                certificate = base64.b64encode(self.ca_certificate).decode()
                public = _lines(**echoed("nonce", "control_planes", "ca"), ca_certificate=certificate)
                return public + _lines(_sealed(secrets, sent.get("pad")))
            case "kubeconfig":
                public, mark, key = self.admin_conf.partition("client-key-data:")
                return _lines(f"#expires={expires}", public + _sealed(mark + key, sent.get("pad")))
            case "upkeep":
                return _lines(expires=expires)
            case "kubelet-renewal":
                visited = zip(sent["nodes"], sent["generations"], strict=True)
                ips = " ".join(variables_in(variables_in(sent["first_session"])["step_input"])["balance_to"])
                seen = (f"expires.{name}={generation} {expires} {ips}" for name, generation in visited)
                return _lines(sent["known"], *seen, late="")
            case "read-authorities":
                files = {f"file.{path}": base64.b64encode(text).decode() for path, text in first_authority().items()}
                return _lines(_sealed(_lines(**files), sent["pad"]))
            case "authority" if sent["phase"] != "trust":
                numbers = {"certificates.authority": sent["authority"], "certificates.trustFrom": sent["trust_from"]}
                return _lines(member=sent["generation"], **numbers)
            case "old-pods":
                return _lines(count=1, pods="shop/web")
            case "drain" | "uncordon" | "configure" | "etcd-floor" | "publish":
                return _lines(sent["record"])
            case "roll":
                return _lines(sent["applied"], sent["record"])
            case "reboot":
                return _lines(old_boot=machine, goes_down="true")
            case "dns-check":
                return _lines(first=sent["batch"].split()[-1])
            case "evict":
                return _lines(**echoed("marks"))
            case "members":
                return _lines(others="")
            case "ready":
                return _lines(**echoed("nodes", "required"), down="")
            case "check-objects":
                return _lines(**echoed("nonce"))
            case "node-manifests":
                return _lines(**echoed("attempt"))
            case "restore-releases":
                return _lines(**echoed("reconcile"))
            case "restored-workloads":
                return _lines(waiting="", lost="")
        return ""
