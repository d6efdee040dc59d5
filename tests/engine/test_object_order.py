"""What an object waits for, and what is never created, against a real API server."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

import pytest

from tests.engine import api_cluster
from tests.files import as_yaml, config_map, crd, deployment, thing, write, write_chart
from tests.lab.process import run

WEBHOOK_PORT = 9443


@pytest.fixture(scope="module")
def new_stack(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, api_cluster.api_stacks(tmp_path_factory.mktemp("api")) as new_stack:
        patch.setattr(api_cluster, "_REAL_STEPS", (*api_cluster._REAL_STEPS, "await-webhooks"))
        yield new_stack


def with_objects(stack, namespace, *objects, **settings):
    write(stack.folder / "objects.yaml", as_yaml(*objects))
    stack.edit(manifests={"mine": {"path": "objects.yaml", "namespace": namespace} | settings})


class Admits(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@contextlib.contextmanager
def webhook_server(certificate, key):
    """Yields a function that makes the server listen."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with contextlib.ExitStack() as running:

        def listen():
            server = running.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", WEBHOOK_PORT), Admits))
            server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever).start()
            running.callback(server.shutdown)

        yield listen


def test_a_custom_resource_waits_until_its_webhook_listens(new_stack, tmp_path):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    subject = ("-subj", "/CN=webhook", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate, *subject)
    webhook = {
        "name": "widgets.example.org",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": f"https://127.0.0.1:{WEBHOOK_PORT}/",
            "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
        },
        "rules": [{"apiGroups": ["example.org"], "apiVersions": ["*"], "resources": ["widgets"], "operations": ["*"]}],
    }
    judge = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "judge", webhooks=[webhook])
    stack = new_stack()
    with_objects(stack, "hooks", crd("Widget", "v1"), judge, thing("example.org/v1", "Widget", "w"))
    stack.edit(timeouts={"ready": 30})
    assert "the webhooks of manifests.mine did not answer" in stack.up(ok=False).output

    with webhook_server(certificate, key) as listen:
        stack.before_step["await-webhooks"] = threading.Timer(8, listen).start
        stack.up()
        assert stack.get("widget/w", "hooks")
    stack.up("--expect-no-changes")


@pytest.mark.parametrize("is_release", [False, True])
def test_an_unmanaged_object_that_has_vanished_is_not_created(new_stack, is_release):
    stack, namespace = new_stack(), f"vanished-{is_release}".lower()
    write_chart(stack.folder / "app", config_map("settings", a="b"))
    chart = {"path": "app", "namespace": namespace, "release": is_release}
    stack.edit(charts={"app": chart})
    stack.up()
    stack.edit(charts={"app": chart | {"managed": False}})
    stack.up()
    stack.kubectl("delete", "configmaps,secrets", "--all", "-n", namespace)

    for refused in (stack.preview("--refresh", ok=False), stack.up("--refresh", ok=False)):
        assert "run `pulumi refresh` first" in refused.output and "Traceback" not in refused.output
    stack.command("refresh", "--yes", "--skip-preview")
    stack.up()
    assert stack.kubectl("get", "configmaps,secrets", "-n", namespace, "-o", "name") == ""
    # The Namespace is still in the state. Deleting it from there needs no program.
    stack.destroy()


def test_the_dns_cache_is_there_before_a_kubelet_restarts_to_name_it(new_stack):
    stack, seen = new_stack(), []
    stack.edit(kubeProxy={"mode": "ipvs"})
    stack.up()
    stack.before_step["roll"] = lambda: seen.append(stack.get("daemonset/node-local-dns", "kube-system"))
    stack.edit(addons=stack.values["addons"] | {"nodeLocalDns": {}})
    stack.up()
    assert seen[0]
    assert "slipway/provisional" not in str(stack.get("daemonset/node-local-dns", "kube-system"))
    stack.up("--expect-no-changes")


def test_a_job_that_did_not_complete_is_replaced_if_it_has_the_annotation_of_an_addons_jobs(new_stack):
    pod = deployment("job", "image")["spec"]["template"]
    pod["spec"]["restartPolicy"] = "Never"
    job = thing("batch/v1", "Job", "job", None, {"pulumi.com/replaceUnready": "true"}, spec={"template": pod})
    stack = new_stack()
    with_objects(stack, "jobs", job)
    stack.edit(timeouts={"ready": 30})
    stack.up(ok=False)
    assert "replace" in stack.preview().changes["jobs/job"]
