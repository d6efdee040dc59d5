"""Manifests and charts for tests, and a server for them."""

import contextlib
import functools
import hashlib
import http.server
import threading

from components.documents import to_yaml


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return text


def thing(api_version, kind, name, namespace=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def config_map(name, namespace=None, **data):
    return thing("v1", "ConfigMap", name, namespace, data=data)


def claim(name, namespace=None, annotations=None, **spec):
    usual = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    return thing("v1", "PersistentVolumeClaim", name, namespace, annotations, spec=usual | spec)


def crd(kind, *versions, scope="Namespaced"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.org",
        "scope": scope,
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": v, "served": True, "storage": v == versions[-1], "schema": schema} for v in versions],
    }
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{kind.lower()}s.example.org", spec=spec)


def deployment(name, image, namespace=None):
    container = {"name": "main", "image": image, "command": ["sleep", "86400"]}
    pod = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 0},
    }
    return thing(
        "apps/v1", "Deployment", name, namespace, spec={"selector": {"matchLabels": {"app": name}}, "template": pod}
    )


def as_yaml(*objects):
    return to_yaml(*objects)


def write_chart(folder, *objects):
    """Templates go in as text: `"{{ .Values.x }}"` is a value."""
    write(folder / "Chart.yaml", f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    write(folder / "templates" / "all.yaml", as_yaml(*objects))


def hook(name, events):
    return thing("v1", "ConfigMap", name, annotations={"helm.sh/hook": events})
