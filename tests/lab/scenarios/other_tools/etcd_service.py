"""Kubespray's etcd: a service with a CA of its own."""

import datetime
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.lab.machines.host import address_of

SSL = "/etc/ssl/etcd/ssl"
#: It is newer than kubeadm's own for 1.33, and a minor older than that for 1.34.
TAG = "3.5.32-0"
_UNIT = """[Service]
Type=notify
EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd
NotifyAccess=all
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
"""


def _pair(name, ips=(), issuer=None):
    key, subject = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signer_name = issuer or (key, subject)
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=1)
    end = start + datetime.timedelta(days=36500)
    draft = x509.CertificateBuilder(signer_name, subject, key.public_key(), x509.random_serial_number(), start, end)
    draft = draft.add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
    if ips:
        draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(i)) for i in ips]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    texts = {".pem": draft.sign(signer, hashes.SHA256()).public_bytes(pem), "-key.pem": private}
    return (key, subject), {f"{SSL}/{name}{suffix}": text.decode() for suffix, text in texts.items()}


def files(members, control_planes):
    """Returns the files of each host. A control plane that is no member lacks the CA's key."""
    issuer, ca = _pair("ca")
    ips = ["127.0.0.1", *map(address_of, members)]
    # Every API server has the client certificate of the first.
    client = _pair(f"node-{control_planes[0]}", ips, issuer)[1] | {f"{SSL}/ca.pem": ca[f"{SSL}/ca.pem"]}
    found = dict.fromkeys(control_planes, client)
    peers = ",".join(f"etcd{number}=https://{address_of(name)}:2380" for number, name in enumerate(members, 1))
    for number, name in enumerate(members, 1):
        url = f"https://{address_of(name)}"
        tls = {"TRUSTED_CA_FILE": f"{SSL}/ca.pem", "CLIENT_CERT_AUTH": "true"}
        tls |= {"CERT_FILE": f"{SSL}/member-{name}.pem", "KEY_FILE": f"{SSL}/member-{name}-key.pem"}
        variables = tls | {f"PEER_{key}": value for key, value in tls.items()}
        variables |= {
            "NAME": f"etcd{number}",
            "DATA_DIR": "/var/lib/etcd",
            "ADVERTISE_CLIENT_URLS": f"{url}:2379",
            "LISTEN_CLIENT_URLS": f"{url}:2379,https://127.0.0.1:2379",
            "INITIAL_ADVERTISE_PEER_URLS": f"{url}:2380",
            "LISTEN_PEER_URLS": f"{url}:2380",
            "INITIAL_CLUSTER": peers,
            "INITIAL_CLUSTER_TOKEN": "k8s_etcd",
            "ELECTION_TIMEOUT": 5000,
            "HEARTBEAT_INTERVAL": 250,
            "AUTO_COMPACTION_RETENTION": 8,
            "QUOTA_BACKEND_BYTES": 2147483648,
            "PROXY": "off",
            "EXPERIMENTAL_INITIAL_CORRUPT_CHECK": "True",
        }
        found[name] = client | ca | _pair(f"member-{name}", ips, issuer)[1]
        found[name]["/etc/etcd.env"] = "".join(f"ETCD_{key}={value}\n" for key, value in variables.items())
        found[name]["/etc/systemd/system/etcd.service"] = _UNIT
    return found
