"""What any pod network must do, and what it must not leave behind."""

import json

from tests.lab.process import wait_for

_NETWORK_STATE = """
    ip route; ip rule; ls /sys/class/net /var/lib /etc/cni/net.d 2>&1 || true
    iptables-save | grep -E '^-A|^:[^ ]+ -' || true
    # iptables keeps its own tables, also when they are empty.
    nft list tables | grep -vE ' ip6? (filter|nat|mangle|raw)$' || true
"""


def network_state(cluster, name):
    """sudo makes a directory in /var/lib when it first runs."""
    return cluster.on(name, f"sudo true; {_NETWORK_STATE}")


def fetch(cluster, pod, address):
    return cluster.kubectl("exec", pod, "--", "timeout", "5", "wget", "-qO-", f"http://{address}", check=False)


def address_of_pod(cluster, name):
    return cluster.get(f"pod/{name}")["status"]["podIP"]


def assert_client_reaches_web(cluster):
    """By the pod's own address, and by the name of its Service."""
    web = address_of_pod(cluster, "web")
    wait_for("client to reach the pod web", lambda: fetch(cluster, "client", web) == "web\n", 90, 1)
    cluster.assert_reaches("client", "web")


def admit_to_web_only(cluster, pod):
    spec = {
        "podSelector": {"matchLabels": {"run": "web"}},
        "ingress": [{"from": [{"podSelector": {"matchLabels": {"run": pod}}}]}],
    }
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "web"}, "spec": spec}
    cluster.kubectl("apply", "-f-", stdin=json.dumps(policy))


def assert_is_kept_from_web(cluster, pod):
    web = address_of_pod(cluster, "web")
    wait_for(f"the policy to keep {pod} out", lambda: not fetch(cluster, pod, web), 60, 1)
    # So it is the policy, and not a pod that cannot run commands.
    assert cluster.kubectl("exec", pod, "--", "echo", "alive") == "alive\n"
