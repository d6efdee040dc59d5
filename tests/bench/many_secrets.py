"""Encrypting many Secrets, by the real script against a real API server and etcd."""

import base64
import contextlib
import json
import urllib.request

from components.documents import to_yaml
from tests.lab.process import run
from tests.lab.tools import recipes
from tests.sandbox import Sandbox

from .api_server import api_server
from .figures import Figure, seconds_of

ADDRESS, PREFIX = "10.215.0.1", "/registry/secrets/"
REWRITE = "; ".join(
    [*(f'source "$scripts/lib/{name}.sh"' for name in ("step", "api", "encryption")), "rewrite_secrets"]
)
RESUME = REWRITE.replace("rewrite_secrets", 'secrets_stored_as k8s:enc: >"$work/done"; rewrite_secrets "$work/done"')
KILLED_HALF_WAY = REWRITE.replace(
    "rewrite_secrets", """say() { if [[ $1 == *' 5000 of '* ]]; then kill -KILL $$; fi; }; rewrite_secrets"""
)


def measure(_lab, folder, _rounds):
    for count in (1000, 10_000):
        with encrypting_host(folder / str(count)) as host:
            store_in_plain_text(f"secret-{number}" for number in range(count))
            seconds = seconds_of(host.run, REWRITE, timeout=600)
            yield Figure(f"Encrypting {count} Secrets", seconds, "s", count / 60)
            yield Figure("Secrets left in plain text", len(in_plain_text()), "Secrets", 0)
    with encrypting_host(folder / "killed") as host:
        store_in_plain_text(f"secret-{number}" for number in range(10_000))
        host.run(KILLED_HALF_WAY, timeout=600)
        left = len(in_plain_text())
        yield Figure(f"Going on with the {left} that a kill left", seconds_of(host.run, RESUME, timeout=600), "s", None)
        yield Figure("Secrets left in plain text", len(in_plain_text()), "Secrets", 0)


@contextlib.contextmanager
def encrypting_host(folder):
    """Yields a control plane whose API server reads plain text, and encrypts what it writes."""
    host = Sandbox(folder / "host")
    providers = [{"secretbox": {"keys": [{"name": "new", "secret": _encoded("k" * 32)}]}}, {"identity": {}}]
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    keys = host.write(
        "/etc/keys.yaml", to_yaml(kind | {"resources": [{"resources": ["secrets"], "providers": providers}]})
    )
    run("ip", "route", "replace", "local", ADDRESS, "dev", "lo")
    with api_server(folder, ADDRESS, {"encryption-provider-config": keys}) as (kubeconfig, _):
        host.write("/etc/kubernetes/admin.conf", kubeconfig)
        kubectl = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder() / "kubectl"
        host.write("/opt/slipway/bin/kubectl", kubectl.read_bytes()).chmod(0o755)
        host.write("/opt/slipway/bin/etcdctl", (recipes.etcd("3.6").folder() / "etcdctl").read_bytes()).chmod(0o755)
        host.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "")
        yield host


def store_in_plain_text(names):
    for number, name in enumerate(names):
        metadata = {"namespace": ("default", "kube-public")[number % 2], "name": name, "uid": str(number)}
        secret = {"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "metadata": metadata, "data": {"a": "Yg=="}}
        _etcd("put", key=f"{PREFIX}{metadata['namespace']}/{name}", value=json.dumps(secret))


def stored():
    """Returns each Secret's value in etcd, by NAMESPACE/NAME."""
    pairs = _etcd("range", key=PREFIX, range_end=PREFIX[:-1] + "0").get("kvs", [])
    return {
        base64.b64decode(each["key"]).decode().removeprefix(PREFIX): base64.b64decode(each["value"]) for each in pairs
    }


def in_plain_text():
    return [name for name, value in stored().items() if not value.startswith(b"k8s:enc:secretbox:v1:new:")]


def _etcd(verb, **fields):
    body = json.dumps({name: _encoded(text) for name, text in fields.items()}).encode()
    with urllib.request.urlopen(f"http://127.0.0.1:2379/v3/kv/{verb}", body) as answer:
        return json.load(answer)


def _encoded(text):
    return base64.b64encode(text.encode()).decode()
