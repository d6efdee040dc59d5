"""The lab cannot set a host's clock, so its certificates are made older instead."""

import base64
import datetime
import re
import shlex
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.lab.machines.host import address_of


def expiring_in(days, pem, ca_key):
    old, now = x509.load_pem_x509_certificate(pem), datetime.datetime.now(datetime.UTC)
    end = now + datetime.timedelta(days=days)
    new = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number)
    for extension in old.extensions:
        new = new.add_extension(extension.value, extension.critical)
    new = new.not_valid_before(end - datetime.timedelta(days=365)).not_valid_after(end)
    return new.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def aged(text, days, ca_key):
    def in_a_kubeconfig(found):
        return found[1] + base64.b64encode(expiring_in(days, base64.b64decode(found[2]), ca_key)).decode()

    if text.startswith("-----BEGIN"):
        return expiring_in(days, text.encode(), ca_key).decode()
    return re.sub(r'(client-certificate-data: (?:\\*")?)([\w+/=]+)', in_a_kubeconfig, text)


def key_of(cluster, ca):
    return serialization.load_pem_private_key(cluster.on("cp1", f"cat /etc/kubernetes/{ca}.key").encode(), None)


def age_file(cluster, name, path, days, ca_key):
    cluster.on(name, f"printf %s {shlex.quote(aged(cluster.on(name, f'cat {path}'), days, ca_key))} >{path}")


def days_left(name, port=6443):
    served = x509.load_pem_x509_certificate(ssl.get_server_certificate((address_of(name), port)).encode())
    return (served.not_valid_after_utc - datetime.datetime.now(datetime.UTC)).days
