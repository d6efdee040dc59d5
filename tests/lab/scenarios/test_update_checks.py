"""What a rolling update refuses and waits for, on one control plane and two workers. The tests build on each other."""

import json

import pytest

from tests.lab.tools.images import BUSYBOX

pytestmark = pytest.mark.slow
NODES = ("cp1", "w1", "w2")
FLAGS = {"enable-admission-plugins": "LimitPodHardAntiAffinityTopology"}
OIDC = {"issuerUrl": "https://127.0.0.1:1", "clientId": "kubernetes", "groupsClaim": "groups"}
RUNTIME = '[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.gpu]\nruntime_type = "io.containerd.runc.v2"'
PRETEND_TO_RUN_RESOLVED = """
    install -D /etc/resolv.conf /run/systemd/resolve/resolv.conf
    systemd-run --quiet --unit systemd-resolved sleep infinity
"""
# A pod is Ready if /run/broken did not exist on its node when it started.
APP = f"""
apiVersion: apps/v1
kind: Deployment
metadata: {{name: app}}
spec:
  selector: {{matchLabels: {{app: app}}}}
  template:
    metadata: {{labels: {{app: app}}}}
    spec:
      nodeSelector: {{kubernetes.io/hostname: w1}}
      terminationGracePeriodSeconds: 6
      volumes: [{{name: run, hostPath: {{path: /run}}}}]
      containers:
      - name: app
        image: {BUSYBOX}
        command: [sh, -c, "while [ -e /host/broken ]; do sleep 1; done; exec httpd -f -p 80"]
        volumeMounts: [{{name: run, mountPath: /host}}]
        readinessProbe: {{tcpSocket: {{port: 80}}, periodSeconds: 1}}
"""


@pytest.fixture(scope="module")
def cluster(new_cluster):
    # Nothing goes through this proxy, as the mirror is exempt.
    proxy = {"http": "http://10.213.0.1:9", "noProxy": ["10.213.0.1"], "username": "web"}
    cluster = new_cluster("cp1", "w1", apiServer={"extraArgs": FLAGS}, proxy=proxy, maxUnavailable=2)
    cluster.set_secret("proxyPassword", "first-s3same")
    cluster.on("cp1", PRETEND_TO_RUN_RESOLVED)
    cluster.up()
    return cluster


def urn_of(step):
    return f"**::cluster/{step}"


def status_of(cluster, path):
    return cluster.on("cp1", f"curl -sk -o /dev/null -w '%{{http_code}}' https://127.0.0.1:7443{path}")


def test_a_worker_without_systemd_resolved_does_not_get_the_first_control_planes_file(cluster):
    setting = "grep resolvConf /var/lib/kubelet/config.yaml || true"
    assert cluster.on("cp1", setting) == "resolvConf: /run/systemd/resolve/resolv.conf\n"
    assert "resolve/" not in cluster.on("w1", setting)


def test_anonymous_requests_are_restricted_and_a_worker_joins(cluster):
    """This follows the remedy that preview names for `anonymous-auth=false`."""
    assert status_of(cluster, "/version") == "200"
    assert "Topology,NodeRestriction" in cluster.on("cp1", "cat /etc/kubernetes/manifests/kube-apiserver.yaml")

    cluster.edit(apiServer={"extraArgs": FLAGS | {"anonymous-auth": "false"}})
    [line] = cluster.preview(ok=False).problems
    assert "set security.restrictAnonymous: true" in line

    cluster.edit(apiServer={"extraArgs": FLAGS}, security={"restrictAnonymous": True, "oidc": OIDC})
    cluster.up()
    assert [status_of(cluster, path) for path in ("/version", "/api", "/readyz")] == ["401", "401", "200"]

    cluster.add("w2")
    cluster.up()
    cluster.assert_works()


def test_a_missing_file_and_an_edit_made_by_hand_are_refused_before_anything_restarts(cluster):
    good, before = cluster.values, cluster.processes()
    cluster.on("w1", f"echo '{RUNTIME}' >>/etc/containerd/config.toml")
    cluster.edit(apiServer={"extraArgs": {"token-auth-file": "/etc/kubernetes/pki/tokens.csv"}})
    cluster.edit_node("w1", kubelet={"config": {"maxPods": 30}})
    output = cluster.up(ok=False).output
    assert "apiServer.extraArgs.token-auth-file needs the file /etc/kubernetes/pki/tokens.csv" in output
    assert "an edit made by hand in /etc/containerd/config.toml" in output and "conf.d" in output
    assert cluster.restarted_since(before) == {}
    cluster.write(good)


def test_reconcile_keeps_a_copy_of_the_edit_and_conf_d_has_the_runtime_and_units_are_enabled_again(cluster):
    cluster.on(
        "w1", f"mkdir /etc/containerd/conf.d; printf 'version = 3\\n{RUNTIME}\\n' >/etc/containerd/conf.d/gpu.toml"
    )
    # As a teardown leaves a host when a mount is busy.
    units = "containerd kubelet slipway-balancer slipway-balancer-sync.timer"
    cluster.on("w2", f"systemctl disable --quiet {units}; rm /var/lib/slipway/attempt")
    before = cluster.processes()
    cluster.edit(reconcile=1)
    assert "Copies: /var/lib/slipway/edited/config.toml." in cluster.up().output
    assert cluster.restarted_since(before).keys() == {"w1"}
    assert "gpu" in cluster.on("w1", "cat /var/lib/slipway/edited/config.toml.*")
    assert '"gpu"' in cluster.on("w1", "/opt/slipway/bin/crictl info")
    assert cluster.on("w2", f"test -s /var/lib/slipway/attempt; systemctl is-enabled {units}") == "enabled\n" * 4


def test_a_new_proxy_password_goes_node_by_node_and_stays_pending(cluster):
    before = cluster.processes()
    cluster.set_secret("proxyPassword", "second-s3same")
    cluster.up("--exclude", urn_of("w2/roll"))
    assert cluster.restarted_since(before).keys() == {"cp1", "w1"}
    assert [step for step in cluster.up().changes if step.endswith("/roll")] == ["w2/roll"]
    for name in NODES:
        assert "//web:second-s3same@" in cluster.on(name, 'tr "\\0" "\\n" </proc/$(pgrep -x containerd)/environ')
    assert "s3same" not in cluster.transcript + cluster.command("stack", "export")


def test_no_pod_is_evicted_that_could_not_come_back_and_the_update_waits_until_it_has(cluster):
    cluster.kubectl("apply", "-f", "-", stdin=APP)
    cluster.kubectl("rollout", "status", "deployment/app", "--timeout=60s")
    cluster.kubectl("label", "namespace/default", "pod-security.kubernetes.io/enforce=restricted")
    # The same plugins, now by the catalog's version, for which every node is drained.
    artifacts = json.loads(json.dumps(cluster.values["artifacts"]))
    del artifacts["cniPlugins"]["version"]
    cluster.edit(artifacts=artifacts, timeouts={"ready": 20})
    output = cluster.up(ok=False).output
    assert "would not be admitted again" in output and "violates PodSecurity" in output and "default/app-" in output
    assert cluster.cordoned() == set()

    cluster.kubectl("label", "namespace/default", "pod-security.kubernetes.io/enforce-")
    cluster.on("w1", "touch /run/broken")
    output = cluster.up(ok=False).output
    assert "waiting for these pods to leave w1: default/app-" in output
    assert "has 0 Ready pods, and had 1 before the drain of w1" in output

    cluster.on("w1", "rm /run/broken")
    cluster.edit(timeouts={})
    cluster.up()
    assert cluster.get("deployment/app")["status"]["readyReplicas"] == 1
    assert "slipway/workloads" not in cluster.kubectl("get", "nodes", "-oyaml")


def test_an_update_that_was_rolled_back_is_no_edit_made_by_hand(cluster):
    # containerd's part succeeds, and the kubelet's is put back.
    cluster.on("w2", "mkdir /etc/containerd/conf.d; echo 'version = 3' >/etc/containerd/conf.d/empty.toml")
    cluster.edit_node("w2", kubelet={"config": {"maxPods": -1}})
    assert "Its old files are back" in cluster.up(ok=False).output
    assert "by hand" not in cluster.problems()["w2"]
    cluster.edit_node("w2")
    cluster.up()
    cluster.assert_works()


def test_a_node_whose_drain_is_excluded_does_not_reboot(cluster):
    boot = cluster.on("cp1", "cat /proc/sys/kernel/random/boot_id")
    cluster.edit(reboot=1)
    assert "it has not been drained" in cluster.up("--exclude", urn_of("cp1/drain"), ok=False).output
    assert cluster.on("cp1", "cat /proc/sys/kernel/random/boot_id") == boot
