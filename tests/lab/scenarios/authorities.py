"""What tests ask of a cluster whose CAs are rotated."""

import base64
import json
import subprocess

import yaml

from tests.lab.scenarios.tenant import assert_nothing_is_lost

_TOKEN_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {
        "name": "robot",
        "namespace": "shop",
        "annotations": {"kubernetes.io/service-account.name": "default"},
    },
}


def logins(cluster):
    """Returns each way to log in that the cluster has handed out, as a kubeconfig."""
    cluster.kubectl("apply", "-f-", stdin=json.dumps(_TOKEN_SECRET))
    cluster.kubectl("-n", "shop", "wait", "--for=jsonpath={.data.token}", "secret/robot")
    admin = yaml.safe_load(cluster.kubeconfig.read_text())
    tokens = {
        "token": cluster.kubectl("-n", "shop", "create", "token", "default", "--duration=24h").strip(),
        "token Secret": base64.b64decode(cluster.get("-n", "shop", "secret/robot")["data"]["token"]).decode(),
    }
    as_users = {kind: [{"name": admin["users"][0]["name"], "user": {"token": each}}] for kind, each in tokens.items()}
    return {"certificate": admin} | {kind: admin | {"users": users} for kind, users in as_users.items()}


def accepted(cluster, kubeconfigs, *flags):
    """Returns those of `logins` that the API accepts."""
    file, found = cluster.folder / "login", set()
    for kind, kubeconfig in kubeconfigs.items():
        file.write_text(json.dumps(kubeconfig))
        command = ["kubectl", f"--kubeconfig={file}", "get", "--raw=/api", *flags]
        result = subprocess.run(command, env=cluster.environment, capture_output=True, text=True)
        assert not result.returncode or "Unauthorized" in result.stderr or "logged in" in result.stderr, result.stderr
        found |= set() if result.returncode else {kind}
    return found


def assert_only_the_new_is_trusted(cluster, old_logins):
    assert accepted(cluster, old_logins, "--insecure-skip-tls-verify") == set()
    assert accepted(cluster, logins(cluster)) == old_logins.keys()
    files = "cat /etc/kubernetes/pki/{ca.crt,front-proxy-ca.crt,etcd/ca.crt,sa.pub} 2>/dev/null || true"
    trusted = {block for name in cluster.online for block in cluster.on(name, files).split("-----BEGIN")[1:]}
    assert len(trusted) == 4
    assert_nothing_is_lost(cluster)
    # This goes through the API server to a kubelet, and so needs the certificates of both.
    assert cluster.kubectl("-n", "shop", "exec", "deployment/web", "--", "echo", "alive") == "alive\n"
    cluster.assert_works()
