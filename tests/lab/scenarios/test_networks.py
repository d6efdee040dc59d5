"""Networks and API endpoints that the other scenarios do not have."""

import json

import pytest

from tests.lab.machines.host import inner_addresses_of
from tests.lab.process import wait_for
from tests.lab.scenarios.cluster import lab_node
from tests.lab.tools.images import KUBECTL

pytestmark = pytest.mark.slow
# It does the one thing of a cloud controller that the cluster waits for.
CLOUD_CONTROLLER = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: cloud, namespace: kube-system}
spec:
  selector: {matchLabels: {app: cloud}}
  template:
    metadata: {labels: {app: cloud}}
    spec:
      hostNetwork: true
      nodeName: cp1
      tolerations: [{operator: Exists}]
      volumes: [{name: admin, hostPath: {path: /etc/kubernetes/admin.conf}}]
      containers:
        - name: cloud
          image: IMAGE
          env: [{name: KUBECONFIG, value: /admin.conf}]
          volumeMounts: [{name: admin, mountPath: /admin.conf}]
          command: [sh, -c, "while sleep 3; do kubectl taint nodes --all node.cloudprovider.kubernetes.io/uninitialized-; done"]
"""  # noqa: E501


def test_ipv6_only_with_encryption_switched_on_and_off(new_cluster):
    names = ("cp1", "cp2", "w1")
    cluster = new_cluster(*names, hosts={name: {"second_nic": True} for name in names})
    cluster.on("w1", "echo 'nameserver 127.0.0.53\nnameserver 10.213.0.1\nsearch lab.test' >/etc/resolv.conf")
    cluster.edit(
        nodes={name: lab_node(name, ip=inner_addresses_of(name)[1]) for name in names},
        network={"cni": "kube-router", "podSubnet": "fd00:244::/56", "serviceSubnet": "fd00:96::/112"},
        security={"encryptSecrets": False},
    )
    cluster.up()
    cluster.assert_works()
    cluster.slipway("status")
    assert all(":" in pod["status"]["podIP"] for pod in cluster.get("pods", "-A") if pod["status"].get("podIP"))
    cluster.serve("web", "w1")
    cluster.run_pod("client")
    cluster.assert_reaches("client", "web")
    resolver = "cat $(sed -n 's/^resolvConf: //p' /var/lib/kubelet/config.yaml)"
    assert cluster.on("w1", resolver) == "search lab.test\nnameserver 10.213.0.1\n"

    cluster.edit(nodes={name: node for name, node in cluster.values["nodes"].items() if name != "cp2"})
    cluster.up()
    cluster.kubectl("create", "secret", "generic", "db", "--from-literal=password=correct-horse")
    for encrypts in (True, False):
        assert (b"correct-horse" in cluster.in_etcd("db")) == encrypts
        cluster.edit(security={"encryptSecrets": encrypts})
        cluster.up()
    assert b"correct-horse" in cluster.in_etcd("db")
    cluster.assert_works()
    cluster.destroy()


def test_kube_vip_a_cloud_controller_and_upstream_dns(new_cluster):
    """This proves Slipway's part, so a stand-in for kube-vip will do. test_real_addons.py needs the real one."""
    cluster = new_cluster("cp1", "cp2", "w1", apiEndpoint={"mode": "kube-vip", "address": "10.213.0.250"})
    (cluster.folder / "cloud.yaml").write_text(CLOUD_CONTROLLER.replace("IMAGE", KUBECTL))
    mirror = cluster.values["mirror"]
    mirror["registries"]["ghcr.io"] = mirror["registries"]["docker.io"]
    network = cluster.values["network"]
    cluster.edit(cloudProvider="external", manifests={"cloud": {"path": "cloud.yaml", "early": True}})
    cluster.up()
    cluster.assert_works()
    assert cluster.outputs()["apiEndpoint"] == "https://10.213.0.250:6443"
    for name in ("cp1", "cp2"):
        pod = json.dumps(cluster.get(f"pod/kube-vip-{name}", "-n", "kube-system"))
        assert '"value": "eth0"' in pod and "super-admin" not in pod
    assert "--cloud-provider=external" in cluster.on("w1", "pgrep -a kubelet")

    cluster.edit(network=network | {"upstreamDns": ["10.213.0.2"]})
    cluster.up()
    seen = "for pid in $(pgrep -x coredns); do grep nameserver /proc/$pid/root/etc/resolv.conf; done"

    def servers():
        return {line for name in cluster.online for line in cluster.on(name, seen).splitlines()}

    wait_for("CoreDNS to have the new server", lambda: servers() == {"nameserver 10.213.0.2"}, 60, 2)

    kube_vip = "PATH=$PATH:/opt/slipway/bin; crictl ps -q --name kube-vip"
    before = cluster.on("cp2", kube_vip)
    cluster.on("cp2", "echo renewal_days=400 >>/etc/slipway/upkeep.env; systemctl start slipway-certificates")
    wait_for("kube-vip to read its new certificate", lambda: cluster.on("cp2", kube_vip) not in ("", before), 60, 1)
    cluster.destroy()
    assert "10.213.0.250" not in cluster.on("cp1", "ip address")
