"""One cluster on hosts that are not clean, in a network that is not open. The tests build on each other.

cp1 is shaped like Flatcar. w1 has Debian's containerd, firewalld, fish and a sudo password. w2 has tcsh, takes only a
password, and is reached directly. The cluster is dual stack, on second NICs that only the bastion reaches. Its files
and images come over TLS from a private CA, through a proxy, and both the proxy and the registry want a password.
"""

import contextlib
import re
import shlex
import shutil
import subprocess

import pytest

from tests import servers
from tests.lab.machines.host import address_of, inner_addresses_of
from tests.lab.process import wait_for
from tests.lab.scenarios.cluster import lab_node
from tests.lab.tools.files import file_mirror
from tests.lab.tools.images import registry_storage

pytestmark = pytest.mark.slow
NODES, BASTION = ("cp1", "w1", "w2"), "w9"
PASSWORD = """s3same $(id) 'a' "b" \\n é@:/%"""
FLATCAR = r"""
    printf 'NAME="Flatcar Container Linux by Kinvolk"\nID=flatcar\nID_LIKE=coreos\n' >/usr/lib/os-release
    rm -rf /usr/bin/{apt*,dpkg*,python*,perl*} /etc/containerd
    mkdir -p /usr/lib/modules /usr/share/containerd /usr/lib/systemd/system/containerd.service.d
    echo 'version = 2' >/usr/share/containerd/config.toml
    printf '[Service]\nExecStart=\nExecStart=/usr/bin/containerd --config /usr/share/containerd/config.toml\n' \
        >/usr/lib/systemd/system/containerd.service.d/10-flatcar.conf
    printf '[Unit]\nUpholds=containerd.service\n' |
        install -Dm 644 /dev/stdin /usr/lib/systemd/system/multi-user.target.d/c.conf
    systemctl daemon-reload; systemctl restart containerd
    printf '[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n[Service]\nType=oneshot\nRemainAfterExit=yes
ExecStart=mount -o bind,ro /usr /usr\n[Install]\nWantedBy=sysinit.target\n' >/etc/systemd/system/read-only-usr.service
    systemctl enable --now read-only-usr
"""
HARDENED = """
    chsh -s /usr/bin/fish ops
    printf '%s\\n' 'ops ALL=(ALL) ALL' 'Defaults timestamp_timeout=0, secure_path="/sbin:/bin:/usr/sbin:/usr/bin"' \\
        >/etc/sudoers.d/ops
    echo net.ipv4.ip_forward=0 >>/etc/sysctl.conf
    systemctl unmask firewalld; systemctl enable --now firewalld; firewall-cmd --state
    systemd-run --unit dpkg-is-busy flock /var/lib/dpkg/lock-frontend sleep infinity
"""
UNKNOWN = """
    chsh -s /usr/bin/tcsh ops; echo ID=homemade >/usr/lib/os-release; systemctl disable --now containerd
    printf 'Match User ops\\nPubkeyAuthentication no\\n' >>/etc/ssh/sshd_config; systemctl reload ssh
    printf 'http_proxy=http://10.213.0.1:9\\nhttps_proxy=http://10.213.0.1:9\\n' >>/etc/environment
"""


def node(name, **more):
    return lab_node(name, ip=inner_addresses_of(name)) | {"address": inner_addresses_of(name)[0]} | more


@pytest.fixture(scope="module")
def cluster(new_cluster):
    hosts = {name: {"used": name != BASTION, "second_nic": True} for name in (*NODES, BASTION)}
    cluster = new_cluster(*NODES, hosts=hosts)
    folder, set_password = cluster.folder, f"chpasswd <<<{shlex.quote(f'ops:{PASSWORD}')}\n"
    for name, script in {"cp1": FLATCAR, "w1": set_password + HARDENED, "w2": set_password + UNKNOWN}.items():
        cluster.on(name, script)
    cluster.on(BASTION, "useradd -s /usr/sbin/nologin jump; chpasswd <<<'jump:over it'")
    shutil.copy(cluster.lab.private_key, folder / "key")
    subprocess.run(["ssh-keygen", "-qp", "-N", PASSWORD, "-f", folder / "key"], check=True, capture_output=True)
    certificate = servers.certificate_for(folder, "files.test", "images.test")
    with contextlib.ExitStack() as stack:
        ports = {
            "files.test": stack.enter_context(servers.web_server(file_mirror(), certificate)),
            "images.test": stack.enter_context(
                servers.registry(registry_storage(), folder, certificate, ("puller", PASSWORD))
            ),
        }
        cluster.proxy = stack.enter_context(servers.proxy(ports, "10.213.0.2"))
        cluster.proxy.login = f"web:{PASSWORD}"
        registries = {
            name: {"url": "https://images.test", "username": "puller"} for name in ("docker.io", "registry.k8s.io")
        }
        cluster.edit(
            nodes={
                "cp1": node("cp1"),
                "w1": node("w1"),
                "w2": node("w2", address=address_of("w2"), ssh={"useBastion": False}),
            },
            ssh=cluster.values["ssh"]
            | {"privateKeyFile": "key", "bastion": {"address": address_of(BASTION), "user": "jump"}},
            network={
                "cni": "kube-router",
                "podSubnet": ["10.244.0.0/16", "fd00:244::/56"],
                "serviceSubnet": ["10.96.0.0/12", "fd00:96::/112"],
            },
            proxy={"http": cluster.proxy.url, "username": "web"},
            mirror={"files": "https://files.test", "registries": registries, "ca": certificate[0].read_text()},
            manifests={"note": {"path": "note.yaml"}},
        )
        (folder / "note.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}")
        for path in (
            "sshPrivateKeyPassword",
            "proxyPassword",
            *(f'registryPasswords["{name}"]' for name in registries),
        ):
            cluster.set_secret(path, PASSWORD)
        cluster.set_secret("bastionPassword", "over it")
        cluster.set_secret("nodeSecrets.w2.sshPassword", PASSWORD)
        cluster.set_secret("nodeSecrets.w1.sudoPassword", PASSWORD)
        yield cluster


@contextlib.contextmanager
def tunnel(cluster):
    with subprocess.Popen(["slipway", "tunnel"], cwd=cluster.folder, env=cluster.environment) as process:
        try:
            wait_for("the tunnel", lambda: cluster.kubectl("get", "--raw=/readyz", check=False) == "ok", 90, 1)
            yield
        finally:
            process.terminate()


def assert_pods_talk(cluster, server, client):
    name = f"{server}-from-{client}"
    cluster.run_pod(name, f"echo {name} >/tmp/index.html; httpd -f -p 80 -h /tmp", server)
    cluster.kubectl("expose", "pod", name, "--port=80", '--overrides={"spec":{"ipFamilyPolicy":"RequireDualStack"}}')
    cluster.run_pod(f"{name}-client", node=client)
    cluster.assert_reaches(f"{name}-client", name)
    ipv4, ipv6 = cluster.get(f"service/{name}")["spec"]["clusterIPs"]
    for address in (ipv4, f"[{ipv6}]"):
        fetch = ("exec", f"{name}-client", "--", "timeout", "5", "wget", "-qO-", f"http://{address}")
        wait_for(address, lambda fetch=fetch: cluster.kubectl(*fetch, check=False) == f"{name}\n", 60, 1)
    cluster.kubectl("delete", f"pod/{name}", f"pod/{name}-client", f"service/{name}")


def test_the_cluster_is_built_through_the_bastion_and_the_proxy(cluster):
    run = cluster.up()
    assert "slipway:nodes.w2: runs homemade, which Slipway does not know" in run.output
    assert "nodes.cp1: runs" not in run.output
    assert set(cluster.proxy.asked) == {"files.test", "images.test"}
    with tunnel(cluster):
        cluster.assert_works()
        for each in cluster.get("nodes"):
            addresses = [one["address"] for one in each["status"]["addresses"] if one["type"] == "InternalIP"]
            assert addresses == inner_addresses_of(each["metadata"]["name"])
            assert each["status"]["nodeInfo"]["containerRuntimeVersion"].startswith("containerd://2.")
        assert_pods_talk(cluster, "w1", "w2")
        assert_pods_talk(cluster, "w2", "w1")
        assert "_proxy" not in cluster.kubectl("get", "pods", "-A", "-oyaml").lower()


def test_no_password_can_be_read(cluster):
    places = [cluster.transcript, cluster.command("stack", "export")]
    places += [cluster.on(name, "cat /var/log/slipway/*; journalctl; systemctl show containerd") for name in NODES]
    assert not [text for text in places if "s3same" in text or "over it" in text]
    assert cluster.on("w1", "find /etc -type f -perm /044 -exec grep -lE 's3same|Basic ' {} + || true") == ""


def test_the_real_consumers_take_the_files(cluster):
    assert "match-device=interface-name:cali*" in cluster.on("w1", "NetworkManager --print-config")
    assert "10250/tcp" in cluster.on("w1", "firewall-cmd --info-policy slipway-host")
    assert "volumeplugins" in cluster.on("cp1", "! touch /usr/x; grep volumePluginDir /var/lib/kubelet/config.yaml")


def test_a_joined_node_gets_a_new_port_and_keeps_its_runtime_rules(cluster):
    cluster.on("w1", "firewall-cmd --policy slipway-host --remove-port 30000-32767/udp; firewall-cmd --add-port 9/tcp")
    policy = "/etc/firewalld/policies/slipway-host.xml"
    cluster.on("w1", f"""sed -i 's,<port port="30000-32767" protocol="udp"/>,,' {policy}""")
    cluster.edit(reconcile=1)
    cluster.up()
    assert "30000-32767/udp" in cluster.on("w1", "firewall-cmd --policy slipway-host --list-ports")
    assert "9/tcp" in cluster.on("w1", "firewall-cmd --list-ports")


def test_a_nodes_own_ports_open_and_packages_need_a_free_package_manager(cluster):
    good = cluster.values

    def give(name, **keys):
        cluster.edit(nodes=good["nodes"] | {name: node(name, **keys)}, timeouts={"packages": 2})

    give("cp1", hosts={"packages": ["open-iscsi"]})
    assert "runs Flatcar, which has no package manager" in cluster.preview(ok=False).problems[0]
    give("w1", hosts={"packages": ["open-iscsi"]})
    assert re.search(r"flock \(process \d+\) has held the package manager's lock", cluster.up(ok=False).output)
    give("w1", hosts={"openPorts": ["9100/tcp"]}, reconcile=1)
    changes = cluster.up().changes
    assert "w1/prepare" in changes and not {"cp1/prepare", "w2/prepare"} & changes.keys()
    assert "9100/tcp" in cluster.on("w1", "firewall-cmd --policy slipway-host --list-ports")
    cluster.write(good)
    cluster.up()
    assert "9100/tcp" not in cluster.on("w1", "firewall-cmd --policy slipway-host --list-ports")


def test_the_command_line_logs_in_the_same_ways(cluster, tmp_path):
    cluster.slipway("status")
    cluster.slipway("backup", "-o", tmp_path)
    assert "secretbox" in subprocess.getoutput(f"tar -xzOf {tmp_path}/*.tar.gz encryption.yaml")


def test_hosts_come_back_from_a_reboot_and_objects_are_deleted_through_the_tunnel(cluster):
    cluster.proxy.login = "web:new"
    cluster.set_secret("proxyPassword", "new")
    cluster.edit(reboot=1, manifests={}, maxUnavailable=2)
    assert cluster.up().changes["note"] == "delete"
    assert "//web:new@" in cluster.on("w2", 'tr "\\0" "\\n" </proc/$(pgrep -x containerd)/environ')
    with tunnel(cluster):
        cluster.assert_works()
        assert "note" not in cluster.kubectl("get", "configmaps")
        assert_pods_talk(cluster, "w1", "w2")


def test_destroy_gives_the_hosts_their_own_containerd_and_firewall_back(cluster):
    cluster.destroy()
    running = "readlink /proc/$(pgrep -x containerd || echo 0)/exe; systemctl is-enabled containerd || true"
    for name in ("cp1", "w1"):
        assert cluster.on(name, running).split() == ["/usr/bin/containerd", "enabled"]
    assert cluster.on("w2", "systemctl is-active containerd || systemctl is-enabled containerd || true").split() == [
        "inactive",
        "disabled",
    ]
    assert "slipway" not in cluster.on("w1", "firewall-cmd --get-zones; firewall-cmd --get-policies; ctr images ls")
    for name in NODES:
        assert cluster.on(name, "find /etc /opt /var/lib -name '*slipway*'; ip -6 route show root fd00:244::/56") == ""
