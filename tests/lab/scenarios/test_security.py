"""Control planes behind an external load balancer, and the settings under `security`. The tests build on each other."""

import base64
import json
import subprocess
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from tests import servers
from tests.lab.machines.host import address_of
from tests.lab.process import wait_for

pytestmark = pytest.mark.slow
CONTROL_PLANES, HERE = ("cp1", "cp2", "cp3"), "10.213.0.2"
KEYS = "/etc/kubernetes/slipway/encryption.yaml"
SIGNING_KEY = rsa.generate_private_key(65537, 2048)
BALANCER = f"""
defaults
  timeout connect 1s
  timeout client 1h
  timeout server 1h
  option redispatch
listen api
  bind {HERE}:8443
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 500 fall 2 rise 1
""" + "".join(f"  server {name} {address_of(name)}:6443\n" for name in CONTROL_PLANES)


def encoded(content):
    return (
        base64.urlsafe_b64encode(content if isinstance(content, bytes) else json.dumps(content).encode())
        .decode()
        .rstrip("=")
    )


@pytest.fixture(scope="module")
def cluster(new_cluster):
    endpoint = {"mode": "external", "address": HERE, "port": 8443}
    cluster = new_cluster("cp1", "cp2", "w1", apiEndpoint=endpoint)
    site, certificate = cluster.folder / "issuer", servers.certificate_for(cluster.folder, HERE)
    (site / ".well-known").mkdir(parents=True)
    (cluster.folder / "haproxy.cfg").write_text(BALANCER)
    haproxy = [*servers.haproxy_command(), "-f", "haproxy.cfg"]
    with (
        servers.web_server(site, certificate, HERE) as port,
        subprocess.Popen(haproxy, cwd=cluster.folder, stderr=subprocess.DEVNULL) as balancer,
    ):
        cluster.issuer = f"https://{HERE}:{port}"
        modulus = SIGNING_KEY.public_key().public_numbers().n.to_bytes(256)
        (site / "keys").write_text(json.dumps({"keys": [{"kty": "RSA", "n": encoded(modulus), "e": "AQAB"}]}))
        discovery = {"issuer": cluster.issuer, "jwks_uri": f"{cluster.issuer}/keys"}
        (site / ".well-known/openid-configuration").write_text(json.dumps(discovery))
        oidc = {"issuerUrl": cluster.issuer, "clientId": "k8s", "usernamePrefix": "$(id) é:", "groupsClaim": "groups"}
        cluster.edit(
            security={"oidc": oidc | {"ca": certificate[0].read_text()}, "podSecurity": {"enforce": "baseline"}}
        )
        try:
            cluster.up()
            cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
            yield cluster
        finally:
            balancer.kill()


def secure(cluster, **changes):
    cluster.edit(security=cluster.values["security"] | changes)


def assert_all_read_the_secret(cluster):
    for name in (name for name in cluster.online if name in CONTROL_PLANES):
        assert base64.b64decode(cluster.get("secret/db", via=name)["data"]["password"]) == b"correct-horse"


def test_nodes_and_the_operator_use_the_load_balancer(cluster):
    assert cluster.outputs()["apiEndpoint"] == f"https://{HERE}:8443"
    assert f"server: https://{HERE}:8443" in cluster.on("w1", "! pgrep haproxy; cat /etc/kubernetes/kubelet.conf")
    cluster.assert_works()
    cluster.slipway("status")


def test_the_defaults(cluster):
    assert cluster.in_etcd("db").startswith(b"k8s:enc:secretbox:") and b"correct-horse" not in cluster.in_etcd("db")
    assert_all_read_the_secret(cluster)
    log = cluster.on("cp1", "cat /var/log/kubernetes/audit/audit.log")
    assert '"requestURI":"/api/v1/namespaces/default/secrets/db' in log and "Y29ycmVjdC1ob3JzZQ" not in log
    assert "/clusterroles/kube-router?fieldManager=slipway" in log + cluster.on(
        "cp2", "cat /var/log/kubernetes/audit/*"
    )
    assert cluster.kubectl("get", "--raw=/api/v1/nodes/w1/proxy/healthz") == "ok"
    for path in ("/debug/pprof/", "/api/v1/nodes/w1/proxy/debug/pprof/"):
        assert cluster.kubectl("get", f"--raw={path}", check=False) == ""
    readable = "find /etc/{kubernetes,containerd} /var/lib/{etcd,kubelet/*.{yaml,env}} -maxdepth 3 -type f -perm /077"
    assert all(path.endswith((".crt", ".pub", ".kubelet-keep")) for path in cluster.on("cp2", readable).split())


def test_oidc_and_pod_security(cluster):
    claims = {"iss": cluster.issuer, "aud": "k8s", "sub": "ann", "groups": ["dev"], "exp": int(time.time()) + 600}
    signed = f"{encoded({'alg': 'RS256'})}.{encoded(claims)}"
    token = f"{signed}.{encoded(SIGNING_KEY.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    user = json.loads(cluster.kubectl("create", "-ojson", "-f-", stdin=json.dumps(review)))["status"]["user"]
    assert user["username"] == "$(id) é:ann" and "dev" in user["groups"]
    privileged = ("run", "root", "--image=x", "--privileged", "--dry-run=server")
    assert cluster.kubectl(*privileged, check=False) == "" != cluster.kubectl(*privileged, "-n", "kube-system")


def test_a_kubelet_gets_a_certificate_only_for_its_own_name_and_address(cluster):
    own = [x509.DNSName("w1"), x509.IPAddress(servers.ip_address(address_of("w1")))]
    requests = {
        "honest": ("w1", own),
        "greedy": ("w1", [*own, x509.DNSName("kubernetes")]),
        "impostor": ("cp2", own),
    }
    for name, (node, names) in requests.items():
        subject = x509.Name.from_rfc4514_string(f"CN=system:node:{node},O=system:nodes")
        request = x509.CertificateSigningRequestBuilder(subject).add_extension(
            x509.SubjectAlternativeName(names), False
        )
        pem = request.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256()).public_bytes(
            serialization.Encoding.PEM
        )
        spec = {
            "request": base64.b64encode(pem).decode(),
            "signerName": "kubernetes.io/kubelet-serving",
            "usages": ["digital signature", "server auth"],
        }
        kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        text = json.dumps(kind | {"metadata": {"name": name}, "spec": spec})
        cluster.kubectl("create", f"--as=system:node:{node}", "--as-group=system:nodes", "-f-", stdin=text)
    cluster.on("cp2", "systemctl -q is-active slipway-kubelets.timer; systemctl start slipway-kubelets")
    assert [name for name in requests if cluster.get(f"csr/{name}")["status"]] == ["honest"]


def test_a_rotation_that_is_killed_is_finished_and_a_later_control_plane_gets_its_key(cluster):
    old_key = cluster.in_etcd("db").split(b":")[4].decode()
    secure(cluster, encryptionKey=1)
    cluster.add("cp3")
    [line] = cluster.preview(ok=False).problems
    assert "which cp3 would miss" in line
    cluster.remove("cp3")
    cluster.kill_up_when("cp1", f"! grep -m 1 secretbox {KEYS} | grep -q {old_key}")
    cluster.unlock()
    # It is pending, although its edit is undone.
    secure(cluster, encryptionKey=0)
    assert "cp2/encryption-drop" in cluster.up().changes
    cluster.add("cp3")
    cluster.up()
    [keys] = {cluster.on(name, f"cat {KEYS}") for name in CONTROL_PLANES}
    assert keys.count("secretbox") == 1 and old_key not in keys
    assert cluster.in_etcd("db").split(b":")[4].decode() in keys and b"correct-horse" not in cluster.in_etcd("db")
    assert_all_read_the_secret(cluster)
    cluster.assert_works()


def test_a_rotation_that_is_killed_after_every_api_server_has_its_key_goes_on_with_that_key(cluster):
    secure(cluster, encryptionKey=2)
    cluster.crash_in("cp1", "encryption-rewrite", seconds=600)
    new_key = cluster.on("cp1", f"grep -m 1 secretbox {KEYS}")
    assert not [name for name in cluster.up().changes if name.endswith("encryption-add")]
    assert {cluster.on(name, f"grep secretbox {KEYS}") for name in CONTROL_PLANES} == {new_key}
    assert_all_read_the_secret(cluster)
    cluster.assert_works()


def test_a_first_member_that_loses_its_data_bootstraps_no_second_cluster(cluster):
    stop = "crictl stop $(crictl ps -q --name '^(etcd|kube-apiserver)$')"
    cluster.on("cp1", f"systemctl stop kubelet; {stop}; mv /var/lib/etcd/member /root/; systemctl start kubelet")
    last_words = "crictl logs $(crictl ps -aq --name '^etcd$' | head -n 1) 2>&1 || true"
    wait_for("etcd to refuse", lambda: "cannot fetch cluster info" in cluster.on("cp1", last_words), 180, 2)
    assert "unhealthy: etcd" in cluster.problems()["cp1"]
    assert cluster.get("secret/db", via="cp2")
