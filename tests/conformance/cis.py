"""kube-bench's CIS checks, on a control plane and on a worker."""

import json
import re
from collections import Counter

from tests.files import as_yaml, thing
from tests.lab.folders import CHECKOUT
from tests.lab.tools import addon_images
from tests.lab.tools.conformance import KUBE_BENCH

TARGETS = {"cp1": "master,etcd,controlplane,node", "w1": "node"}
#: What the checks read. Each is mounted at its own path.
HOST_PATHS = ("/etc/kubernetes", "/etc/systemd", "/etc/cni/net.d", "/var/lib/etcd", "/var/lib/kubelet", "/opt/cni/bin")


def explained():
    """The numbers of the checks whose failure the manual explains."""
    section = (CHECKOUT / "docs/security.md").read_text().partition("\n## The CIS benchmark\n")[2]
    return set(re.findall(r"(?m)^\| (\d+\.\d+\.\d+) \|", section))


def results_on(cluster, node, targets):
    mounts = {f"host-{number}": path for number, path in enumerate(HOST_PATHS)}
    container = {
        "name": "kube-bench",
        "image": KUBE_BENCH,
        "command": ["kube-bench", "run", "--json", f"--targets={targets}"],
        "volumeMounts": [{"name": name, "mountPath": path, "readOnly": True} for name, path in mounts.items()],
    }
    spec = {
        "nodeName": node,
        "hostPID": True,
        "restartPolicy": "Never",
        "containers": [container],
        "volumes": [{"name": name, "hostPath": {"path": path}} for name, path in mounts.items()],
    }
    cluster.kubectl("create", "-f-", stdin=as_yaml(thing("v1", "Pod", "kube-bench", spec=spec)))
    cluster.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/kube-bench", "--timeout=240s")
    printed = cluster.kubectl("logs", "kube-bench")
    cluster.kubectl("delete", "pod/kube-bench")
    return json.loads(printed.splitlines()[-1])["Controls"]


def passes(cluster, reports, focus):
    if addon_images.missing([KUBE_BENCH]):
        print(f"CIS: not run. Set {addon_images.VARIABLE} to a directory that has the image {KUBE_BENCH}.")
        return False
    failed = set()
    for node, targets in TARGETS.items():
        controls = results_on(cluster, node, targets)
        (reports / f"cis-{node}.json").write_text(json.dumps(controls, indent=2))
        checks = [check for control in controls for group in control["tests"] for check in group["results"]]
        automated = [check for check in checks if check["scored"]]
        for check in automated:
            if check["status"] != "PASS":
                failed.add(check["test_number"])
                print(f"{check['status']} {node} {check['test_number']} {check['test_desc']}")
        counts = Counter(check["status"] for check in automated)
        print(f"{controls[0]['version']} on {node}: {counts['PASS']} of {len(automated)} automated checks passed.")
    if failed != explained():
        print(f"docs/security.md must explain exactly the checks that fail. It differs in: {failed ^ explained()}")
    return failed == explained()
