"""Charts from repositories with a login and a private CA, and Pulumi secrets among their values."""

import hashlib
import json
import subprocess

import pytest

from components.config import ConfigError
from components.config.stack_file import read_values
from components.objects import secrecy
from components.objects.sources import read_sources
from components.state import ClusterState
from tests.files import config_map, write, write_chart
from tests.samples import values
from tests.servers import certificate_for, private_server

LOGIN = ("ops", "pass word:$(id)")


def source_of(chart, secure=(), **changes):
    stack = read_values(values(charts={"app": chart}, **changes), [("charts", "app", "values", key) for key in secure])
    return read_sources(stack.config, ClusterState(), stack.secrets)[-1]


@pytest.fixture
def server(project):
    write_chart(project / "app", config_map("settings"))
    subprocess.run(["helm", "package", "app"], check=True, capture_output=True)
    packed, about = (project / "app-1.0.0.tgz").read_bytes(), b'{"name": "app", "version": "1.0.0", "apiVersion": "v2"}'
    index = {"apiVersion": "v1", "entries": {"app": [json.loads(about) | {"urls": ["app-1.0.0.tgz"]}]}}
    files = {"/charts/index.yaml": ("text/yaml", json.dumps(index).encode()), "/charts/app-1.0.0.tgz": ("a/b", packed)}

    def stored(where, kind, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        files[f"/v2/charts/app/{where}/{digest}"] = (kind, content)
        return {"mediaType": kind, "digest": digest, "size": len(content)}

    config = stored("blobs", "application/vnd.cncf.helm.config.v1+json", about)
    layer = stored("blobs", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", packed)
    manifest = (
        "application/vnd.oci.image.manifest.v1+json",
        json.dumps({"schemaVersion": 2, "config": config, "layers": [layer]}).encode(),
    )
    stored("manifests", *manifest)
    files["/v2/charts/app/manifests/1.0.0"] = manifest
    certificate = certificate_for(project, "127.0.0.1")
    with private_server(certificate, LOGIN, lambda path, _: files.get(path)) as host:
        yield host, certificate[0].read_text()


@pytest.mark.parametrize("scheme", ["https", "oci"])
def test_a_chart_is_pulled_with_its_registrys_login_and_ca(server, scheme):
    host, ca = server
    chart = {"repository": f"{scheme}://{host}/charts", "chart": "app", "version": "1.0.0"}

    def pull(password, **registry):
        return source_of(chart, registries={host: {"username": "ops", **registry}}, registryPasswords={host: password})

    with pytest.raises(ConfigError, match="x509"):
        pull(LOGIN[1])
    with pytest.raises(ConfigError, match="401") as refused:
        pull("a wrong one", ca=ca)
    assert "a wrong one" not in str(refused.value)
    assert [each["metadata"]["name"] for each in pull(LOGIN[1], ca=ca).objects] == ["settings"]


TEMPLATE = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  labels: {key: {{ .Values.password | trunc 5 }}, tier: web}
  annotations: {checksum: {{ .Values.password | sha256sum }}}
spec:
  login: {{ printf "u:%s" .Values.password | b64enc }}
  users: { {{ .Values.password | upper }}: admin}
  pin: {{ .Values.pin }}
  replicas: 2
"""


def test_whatever_a_secret_value_goes_into_is_hidden_and_the_rest_is_not(project):
    write_chart(project / "app")
    write(project / "app/templates/all.yaml", TEMPLATE)
    source = source_of({"path": "app", "values": {"password": "hunter2", "pin": "4711"}}, ["password", "pin"])
    shown = secrecy.hidden(source.objects[0], source.secret_strings, source.made_from_secrets, lambda _: "?")
    assert shown["metadata"] == {"name": "app", "labels": {"key": "?", "tier": "web"}, "annotations": {"checksum": "?"}}
    assert shown["spec"] == {"login": "?", "users": "?", "pin": "?", "replicas": 2}


def test_a_secret_value_cannot_name_an_object(project):
    write_chart(project / "app", config_map("{{ .Values.password }}"))
    with pytest.raises(ConfigError, match="a name cannot be secret") as refused:
        source_of({"path": "app", "values": {"password": "hunter2"}}, ["password"])
    assert "hunter2" not in str(refused.value)
