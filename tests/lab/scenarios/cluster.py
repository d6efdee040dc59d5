"""A stack on lab hosts, and what tests ask of its cluster."""

import base64
import json
import subprocess

from tests.lab.machines.host import address_of
from tests.lab.process import LabError, wait_for
from tests.lab.scenarios import unreachable
from tests.lab.stack_file import lab_settings
from tests.lab.tools.files import artifact_settings
from tests.lab.tools.images import BUSYBOX
from tests.pulumi_stack import Stack


def lab_node(name, **more):
    role = {"c": "control-plane", "e": "etcd", "w": "worker"}[name[0]]
    return {"role": role, "address": address_of(name), **more}


class Cluster(Stack):
    def __init__(self, lab, folder, names, changes, name="test", **options):
        settings = lab_settings()
        settings["ssh"]["privateKeyFile"] = str(lab.private_key)
        nodes = {name: lab_node(name) for name in names}
        super().__init__(
            folder, settings | {"artifacts": artifact_settings(), "nodes": nodes} | changes, name, **options
        )
        self.lab = lab
        self.kubeconfig = folder / "kubeconfig"

    def edit_node(self, name, **keys):
        self.edit(nodes=self.values["nodes"] | {name: lab_node(name, **keys)})

    def add(self, *names):
        self.lab.start(*names)
        for name in names:
            self.edit_node(name)

    def remove(self, *names):
        self.edit(nodes={name: node for name, node in self.values["nodes"].items() if name not in names})

    def unset(self, *keys):
        self.write({key: value for key, value in self.values.items() if key not in keys})

    @property
    def online(self):
        return sorted(name for name, node in self.values["nodes"].items() if not node.get("lost", node.get("offline")))

    def edit_addons(self, **addons):
        self.edit(addons=self.values["addons"] | addons)

    def on(self, name, script):
        return self.lab.host(name).run(script)

    def connections(self):
        return {name: self.lab.host(name).connections() for name in self.values["nodes"]}

    def processes(self):
        """By node, what changes when a service or a static pod restarts."""
        script = """
            PATH=$PATH:/opt/slipway/bin
            for unit in containerd kubelet slipway-balancer; do
                echo "$unit $(systemctl show -p InvocationID $unit)"
            done
            for name in etcd kube-{apiserver,controller-manager,scheduler,proxy}; do
                echo "$name $(crictl ps -q --name "^$name$")"
            done
        """
        return {name: set(self.on(name, script).splitlines()) for name in self.online}

    def restarted_since(self, before):
        changed = {name: {line.split()[0] for line in now - before[name]} for name, now in self.processes().items()}
        return {name: programs for name, programs in changed.items() if programs}

    def assert_reconcile_restarts_nothing(self):
        before = self.processes()
        self.edit(reconcile=self.values.get("reconcile", 0) + 1)
        self.up()
        assert self.restarted_since(before) == {}

    def cordoned(self):
        return {node["metadata"]["name"] for node in self.get("nodes") if node["spec"].get("unschedulable")}

    def slipway(self, *arguments, status=0):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True}
        result = subprocess.run(["slipway", *arguments], timeout=300, **options)
        assert result.returncode == status and "Traceback" not in result.stderr, result.stdout + result.stderr
        return result

    def problems(self):
        """By node, as `slipway status` finds them."""
        listed = json.loads(self.slipway("status", "--json", status=1).stdout)["nodes"]
        return {name: " ".join(node["problems"]) for name, node in listed.items() if node["problems"]}

    def kill_up_when(self, name, condition, seconds=240):
        """Kills Pulumi at the moment that the shell condition first holds on the host."""
        process = self.start("up", "--yes", "--skip-preview")
        try:
            waiting = f"SECONDS=0; until {condition}; do ((SECONDS < 10)) || {{ echo no; exit; }}; sleep 0.05; done"

            def holds():
                assert process.poll() is None, self.printed()[-6000:]
                return not self.on(name, waiting)

            wait_for(f"{condition} on {name}", holds, seconds, 0)
        finally:
            self.kill(process)

    def crash_in(self, name, step, said="", log=None, seconds=400):
        """Kills the step and Pulumi, as a crash would: once the step's last line of progress has that text."""
        progress = f"grep -s '^== ' /var/log/slipway/{log or step}.log | tail -n 1"
        is_there = f"[[ $({progress}) == *'{said}'* ]]" if said else "true"
        self.kill_up_when(name, f"{is_there} && pkill -KILL -f '[s]lipway-{step}'", seconds)
        self.unlock()

    def unlock(self):
        """Pulumi's lock on the stack outlives a killed Pulumi. docs/troubleshooting.md has both remedies."""
        for file in (self.folder / "state").rglob("*.attrs"):
            if file.stat().st_size == 0:
                file.unlink()
        self.command("cancel", "--yes")

    def connected_since(self, before):
        return {name for name, count in self.connections().items() if count != before.get(name)}

    def up(self, *flags, ok=True):
        run = super().up(*flags, ok=ok)
        if ok:
            self.kubeconfig.write_text(self.outputs()["kubeconfig"])
        return run

    def kubectl(self, *arguments, via=None, stdin="", check=True):
        """With the stack's kubeconfig; `via` names another control plane than the first."""
        server = [f"--server=https://{address_of(via)}:6443"] if via else []
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'tmp'}", *server]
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

    def etcdctl(self, arguments, via=None):
        pki = "/etc/kubernetes/pki/etcd"
        own = r"$(sed -nE 's/.*--listen-client-urls=([^,]+).*/\1/p' /etc/kubernetes/manifests/etcd.yaml)"
        options = f'--endpoints "{own}" --cacert {pki}/ca.crt --cert {pki}/peer.crt --key {pki}/peer.key'
        script = f'crictl exec "$(crictl ps -q --name "^etcd$")" etcdctl {options} {arguments}'
        first = self.values.get("firstControlPlane", "cp1")
        member = first if first in self.etcd_members else self.etcd_members[0]
        return self.on(via or member, f"PATH=$PATH:/opt/slipway/bin; {script}")

    @property
    def etcd_members(self):
        nodes = self.values["nodes"]
        role = "etcd" if any(node.get("role") == "etcd" for node in nodes.values()) else "control-plane"
        return [name for name in self.online if nodes[name].get("etcd", lab_node(name)["role"] == role)]

    def in_etcd(self, secret):
        """What etcd holds for a Secret of the namespace default."""
        return base64.b64decode(
            json.loads(self.etcdctl(f"get /registry/secrets/default/{secret} -w json"))["kvs"][0]["value"]
        )

    def etcd_voters(self):
        self.etcdctl("endpoint health --cluster")
        members = json.loads(self.etcdctl("member list -w json"))["members"]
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

        def answers():
            return self.kubectl(*fetch, via=via, check=False) == f"{service}\n"

        try:
            wait_for(f"{pod} to reach {service}", answers, 90, 1)
        except LabError:
            print(unreachable.report(self, pod, service, via))
            raise

    def assert_works(self):
        names = {name for name in self.online if not name.startswith("e")}
        assert self.ready_nodes() == {node["metadata"]["name"] for node in self.get("nodes")} == names
        assert self.etcd_voters() == set(self.etcd_members)
        assert self.get("secrets", "-n", "kube-system") == [], "a join's token or certificates are still there"
        assert self.cordoned() == set()
        self.up("--expect-no-changes")


def is_ready(thing):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in thing["status"].get("conditions", []))
