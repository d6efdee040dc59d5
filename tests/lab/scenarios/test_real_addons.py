"""Flannel, kube-vip, cert-manager, MetalLB and local-path at work, on one cluster. The tests build on each other."""

import base64
import time
import urllib.request

import pytest
from cryptography import x509

from components import catalog
from tests.files import as_yaml, thing, write
from tests.lab.process import wait_for
from tests.lab.scenarios import traffic
from tests.lab.tools.addon_images import images_of
from tests.lab.tools.images import BUSYBOX

pytestmark = pytest.mark.slow
API_ADDRESS, SERVICE_ADDRESS = "10.213.0.250", "10.213.0.240"
CERTIFICATE = as_yaml(
    thing("cert-manager.io/v1", "Issuer", "own", "default", spec={"selfSigned": {}}),
    thing(
        "cert-manager.io/v1",
        "Certificate",
        "shop",
        "default",
        spec={"secretName": "shop-tls", "dnsNames": ["shop.example.org"], "issuerRef": {"name": "own"}},
    ),
)


@pytest.fixture(scope="module")
def cluster(new_cluster, real_images):
    """One `up` installs them all, with objects that their webhooks must admit."""
    images = [image for addon in ("flannel", "cert-manager", "metallb", "local-path") for image in images_of(addon)]
    mirror = real_images([*images, catalog.image("kube-vip")])
    cluster = new_cluster("cp1", "cp2", "cp3", "w1", mirror=mirror)
    cluster.save_state_only_at_the_end()
    write(cluster.folder / "certificate.yaml", CERTIFICATE)
    cluster.edit(
        network={"cni": "flannel"},
        apiEndpoint={"mode": "kube-vip", "address": API_ADDRESS},
        addons={
            "certManager": {},
            "localPath": {"defaultClass": True},
            "metallb": {"pools": {"near": {"addresses": [f"{SERVICE_ADDRESS}/32"]}}},
        },
        manifests={"certificate": {"path": "certificate.yaml"}},
    )
    cluster.blank = {name: traffic.network_state(cluster, name) for name in cluster.online}
    cluster.up()
    return cluster


def test_flannel_carries_traffic_across_nodes(cluster):
    cluster.assert_works()
    cluster.kubectl("taint", "node", "cp3", "node-role.kubernetes.io/control-plane-")
    cluster.serve("web", "w1")
    cluster.run_pod("client", node="cp3")
    traffic.assert_client_reaches_web(cluster)


def test_cert_manager_issues_a_certificate(cluster):
    cluster.kubectl("wait", "--for=condition=Ready", "certificate/shop", "--timeout=120s")
    issued = x509.load_pem_x509_certificate(base64.b64decode(cluster.get("secret/shop-tls")["data"]["tls.crt"]))
    names = issued.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert names.get_values_for_type(x509.DNSName) == ["shop.example.org"]


def test_metallb_answers_for_an_address(cluster):
    def answer():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{SERVICE_ADDRESS}", timeout=2) as response:
                return response.read()
        except OSError:
            return None

    cluster.kubectl("expose", "pod", "web", "--name=door", "--port=80", "--type=LoadBalancer")
    wait_for(f"{SERVICE_ADDRESS} to answer", lambda: answer() == b"web\n", 90, 1)


def test_local_path_binds_a_claim_whose_data_outlives_its_pod(cluster):
    def run_with_the_volume(command):
        mounts = [{"name": "data", "mountPath": "/data"}]
        spec = {
            "restartPolicy": "Never",
            "containers": [{"name": "it", "image": BUSYBOX, "command": ["sh", "-c", command], "volumeMounts": mounts}],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        }
        cluster.kubectl("create", "-f-", stdin=as_yaml(thing("v1", "Pod", "user", spec=spec)))
        cluster.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/user", "--timeout=120s")
        printed = cluster.kubectl("logs", "user")
        cluster.kubectl("delete", "pod/user")
        return printed

    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    cluster.kubectl("create", "-f-", stdin=as_yaml(thing("v1", "PersistentVolumeClaim", "data", spec=wanted)))
    run_with_the_volume("echo kept >/data/file")
    assert run_with_the_volume("cat /data/file") == "kept\n"


def test_kube_vip_moves_the_address_when_its_host_dies(cluster):
    def holders(names):
        return [name for name in names if API_ADDRESS in cluster.on(name, "ip address")]

    def api_answers():
        return cluster.kubectl("get", "--raw=/readyz", "--request-timeout=2s", check=False) == "ok"

    [holder] = holders(("cp1", "cp2", "cp3"))
    cluster.lab.host(holder).stop()
    cut = time.monotonic()
    wait_for(f"the API to answer at {API_ADDRESS}", api_answers, 60)
    print(f"kube-vip's failover took {time.monotonic() - cut:.1f} s")
    assert len(holders({"cp1", "cp2", "cp3"} - {holder})) == 1
    cluster.lab.start(holder)
    wait_for(f"{holder} to be back", lambda: cluster.kubectl("get", "--raw=/readyz", via=holder, check=False), 120, 1)
    assert len(holders(("cp1", "cp2", "cp3"))) == 1


def test_destroy_leaves_no_link_route_or_rule(cluster):
    cluster.destroy()
    assert {name: traffic.network_state(cluster, name) for name in cluster.online} == cluster.blank
