"""A wrong Secret is refused when it is read, and no message shows the value of a Secret or of a chart."""

import base64
import json

import pytest

from components.documents import to_yaml
from components.objects.reading import ReadError
from components.objects.reading.helm import Template
from components.objects.reading.manifests import read_objects
from tests.files import write

SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (f"{SECRET}stringData: {{pin: 731942}}", "stringData.pin that is not a string. Put it in quotes"),
        (f"{SECRET}stringData: {{login: {{password: hunter2}}}}", "stringData.login that is not a string"),
        (f"{SECRET}data: {{pin: 731942}}", "data.pin that is not a string"),
        (f"{SECRET}data: {{password: hunter2}}", "data.password that is not base64"),
        (f"{SECRET}data: {{password: hunter2é}}", "data.password that is not base64"),
        (f"{SECRET}stringdata: {{password: hunter2}}", "unknown field stringdata. The nearest is stringData"),
        (f"{SECRET}stringData:\npassword: hunter2", "unknown field password. Check its indentation"),
        (f"{SECRET}  stringData: {{password: hunter2}}", "under metadata, has the unknown field stringData"),
        (f"{SECRET}stringData:\n  password:hunter2", "no mapping under stringData"),
        (f"{SECRET}stringData: {{password:hunter2}}", "invalid key under stringData"),
        (f"{SECRET}stringData: [hunter2]", "no mapping under stringData"),
        (f"{SECRET}type: {{password: hunter2}}", "type that is not a string"),
        (f"{SECRET}immutable: hunter2", "true or false"),
        (f"{SECRET}stringData:\n  password: *hunter2", "starts with \\* in quotes"),
        (f"{SECRET}stringData:\n  password: !hunter2", "starts with ! in quotes"),
        (f"{SECRET}stringData:\n  password: @hunter2", "is not valid YAML"),
        (SECRET.replace("Secret", "secret") + "stringData: {password: hunter2}", "kind: Secret"),
        (SECRET.replace("v1", "core/v1") + "stringData: {password: hunter2}", "apiVersion: v1"),
        ("{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}, data: {a: 731942}}]}", "not a string"),
    ],
)
def test_a_wrong_secret_is_refused_without_its_value(text, says):
    with pytest.raises(ReadError, match=says) as refusal:
        read_objects(text.encode(), "f.yaml")
    assert "hunter2" not in str(refusal.value) and "731942" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        f"{SECRET}stringData: {{pin: '731942', .empty: '', unset: null}}\nimmutable: true\ntype: Opaque",
        f"{SECRET}  uid: a\n  creationTimestamp: null\ndata:\n  wrapped: |\n    aHVu\n    dGVyMg==\nstringData:",
        SECRET.replace("v1", "secretmanager.example.org/v1") + "spec: {replicas: 1}",
    ],
)
def test_a_valid_secret_is_read(text):
    assert len(read_objects(text.encode(), "f.yaml")) == 1


def failure_of(project, template, password, schema=None):
    write(project / "shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    write(project / "shop/templates/all.yaml", template)
    if schema:
        write(project / "shop/values.schema.json", json.dumps({"properties": {"db": {"properties": schema}}}))
    with pytest.raises(ReadError) as failure:
        Template(project / "shop", "shop", "default", to_yaml({"db": {"password": password}}), "1.36.4", []).render()
    return str(failure.value)


@pytest.mark.parametrize("password", ["hunter2", 'hunter2"\\é', "first line\nhunter2", "Error: hunter2"])
@pytest.mark.parametrize("shown", ["%v", "%q"])
def test_a_template_that_fails_does_not_show_a_value(project, password, shown):
    message = failure_of(project, f'{{{{ fail (printf "{shown} is too weak" .Values.db.password) }}}}', password)
    assert "is too weak" in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("template", "password", "hidden"),
    [
        ('{{ fail (print "bad " .Values.db.password) }}', 73194256, "3194256"),
        ("{{ fail (b64enc .Values.db.password) }}", "hunter2", base64.b64encode(b"hunter2").decode()),
        ("{{ range .Values.db.password }}{{ end }}", "hunter2", "hunter2"),
        ("password: {{ .Values.db.password }}", "*hunter2", "hunter2"),
        ("password: {{ .Values.db.password }}", "{{hunter2}}", "hunter2"),
        (SECRET + "stringData:\n  pin: {{ .Values.db.password }}", "731942", "731942"),
    ],
)
def test_nor_does_helm_in_another_spelling(project, template, password, hidden):
    assert hidden not in failure_of(project, template, password)


def test_a_value_that_the_charts_schema_refuses_is_named_by_its_key(project):
    message = failure_of(project, "", "hunter2", {"password": {"type": "string", "pattern": "^[A-Z]+$"}})
    assert "password" in message and "pattern" in message and "hunter2" not in message
