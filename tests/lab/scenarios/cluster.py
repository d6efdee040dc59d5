"""A stack on lab hosts, and what tests ask of its cluster."""

import json
import subprocess

from tests.lab.machines.host import address_of
from tests.lab.process import wait_for
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings
from tests.lab.tools.images import BUSYBOX
from tests.pulumi_stack import Stack


def lab_node(name, **more):
    return {"role": "control-plane" if name.startswith("cp") else "worker", "address": address_of(name), **more}


class Cluster(Stack):
    def __init__(self, lab, folder, names, changes):
        settings = lab_settings()
        settings["ssh"]["privateKeyFile"] = str(lab.private_key)
        nodes = {name: lab_node(name) for name in names}
        super().__init__(folder, settings | {"artifacts": artifact_settings(), "nodes": nodes} | changes)
        self.lab = lab
        self._kubeconfig = folder / "kubeconfig"

    def edit_node(self, name, **keys):
        self.edit(nodes=self.values["nodes"] | {name: lab_node(name, **keys)})

    def edit_addons(self, **addons):
        self.edit(addons=self.values["addons"] | addons)

    def on(self, name, script):
        return self.lab.host(name).run(script)

    def connections(self):
        return {name: self.lab.host(name).connections() for name in self.values["nodes"]}

    def dialled_since(self, before):
        return {name for name, count in self.connections().items() if count != before.get(name)}

    def up(self, *flags, ok=True):
        run = super().up(*flags, ok=ok)
        if ok:
            self._kubeconfig.write_text(self.outputs()["kubeconfig"])
        return run

    def kubectl(self, *arguments, via=None, stdin="", check=True):
        """With the stack's kubeconfig; `via` names another control plane than the first."""
        server = [f"--server=https://{address_of(via)}:6443"] if via else []
        options = [f"--kubeconfig={self._kubeconfig}", f"--cache-dir={self.folder / 'tmp'}", *server]
        result = subprocess.run(
            ["kubectl", *options, *arguments],
            input=stdin,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def get(self, *arguments, via=None):
        found = json.loads(self.kubectl("get", "-ojson", *arguments, via=via))
        return found.get("items", found)

    def ready_nodes(self, via=None):
        return {node["metadata"]["name"] for node in self.get("nodes", via=via) if is_ready(node)}

    def etcd_voters(self, via="cp1"):
        pki = "/etc/kubernetes/pki/etcd"
        etcdctl = f"etcdctl --cacert {pki}/ca.crt --cert {pki}/peer.crt --key {pki}/peer.key"
        etcd = f'crictl exec "$(crictl ps -q --name "^etcd$")" {etcdctl}'
        members = json.loads(self.on(via, f"{etcd} endpoint health --cluster >&2; {etcd} member list -w json"))[
            "members"
        ]
        assert not [member for member in members if member.get("isLearner")]
        return {member["name"] for member in members}

    def run_pod(self, name, command="sleep 86400", node=None, via=None):
        spec = {"terminationGracePeriodSeconds": 0} | (
            {"nodeSelector": {"kubernetes.io/hostname": node}} if node else {}
        )
        flags = (f"--image={BUSYBOX}", f"--overrides={json.dumps({'spec': spec})}")
        self.kubectl("run", name, *flags, "--command", "--", "sh", "-c", command, via=via)
        self.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=120s", via=via)

    def serve(self, name, node, via=None):
        """A Service whose one pod answers with its name."""
        self.run_pod(name, f"echo {name} >/tmp/index.html; httpd -f -p 80 -h /tmp", node, via)
        self.kubectl("expose", "pod", name, "--port=80", via=via)

    def assert_reaches(self, pod, service, via=None):
        fetch = ("exec", pod, "--", "timeout", "5", "wget", "-qO-", f"http://{service}.default.svc.cluster.local")
        wait_for(
            f"{pod} to reach {service}", lambda: self.kubectl(*fetch, via=via, check=False) == f"{service}\n", 90, 1
        )

    def assert_works(self):
        names = sorted(self.values["nodes"])
        assert self.ready_nodes() == set(names)
        assert self.etcd_voters() == {name for name in names if name.startswith("cp")}
        assert self.get("secrets", "-n", "kube-system") == [], "a join's token or certificates are still there"
        self.up("--expect-no-changes")


def is_ready(thing):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in thing["status"].get("conditions", []))
