"""What a cluster's users keep in it, and a prober that sees what they would."""

import datetime
import itertools
import json
import re
import shlex
import time
from contextlib import contextmanager

from tests.lab.process import wait_for
from tests.lab.tools.images import BUSYBOX

LONGEST_GAP = 5
# Each request is a process of its own, so that one that hangs delays no other.
_PROBE = """
    token=$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)
    probe() {
      kind=$1; shift
      if said=$(timeout 2 wget -qO /dev/null "$@" 2>&1); then echo "$kind ok"; else echo "$kind failed" $? $said; fi
    }
    trap exit TERM
    while :; do
      probe api --header "Authorization: Bearer $token" "https://$KUBERNETES_SERVICE_HOST/api/v1/namespaces/shop" &
      probe service "http://$WEB_SERVICE_HOST" &
      sleep 0.5
    done
"""
# This one runs on the host, and asks as its kubelet does. Its lines look like those of a container's log.
_PROBE_BALANCER = """
    while :; do
      if curl -fsk -m 2 -o /dev/null --cert /var/lib/kubelet/pki/kubelet-client-current.pem "$1"; then
        echo "$(date -u +%FT%T.%NZ) stdout F balancer ok"
      else
        echo "$(date -u +%FT%T.%NZ) stdout F balancer failed"
      fi &
      sleep 0.5
    done >>/run/prober.log
"""
_CALLER = """
    trap exit TERM
    while :; do
      if timeout 2 wget -qO /dev/null "http://$WEB_SERVICE_HOST"; then echo ok; else echo "failed $(date +%T)"; fi &
      sleep 0.5
    done >>/log/calls 2>&1
"""
_OBJECTS = f"""
apiVersion: v1
kind: Namespace
metadata: {{name: shop}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: orders.shop.example.org}}
spec:
  group: shop.example.org
  names: {{kind: Order, plural: orders}}
  scope: Namespaced
  versions:
  - {{name: v1, served: true, storage: true,
     schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}
---
apiVersion: v1
kind: Secret
metadata: {{name: till, namespace: shop}}
stringData: {{code: open sesame}}
---
apiVersion: v1
kind: Service
metadata: {{name: web, namespace: shop}}
spec: {{selector: {{app: web}}, ports: [{{port: 80}}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{name: keep-one, namespace: shop}}
spec: {{minAvailable: 1, selector: {{matchLabels: {{app: web}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: shop}}
spec:
  replicas: 2
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      # httpd ignores SIGTERM, and so serves on while its endpoint is withdrawn.
      terminationGracePeriodSeconds: 3
      topologySpreadConstraints:
      - {{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway,
         labelSelector: {{matchLabels: {{app: web}}}}}}
      containers:
      - name: web
        image: {BUSYBOX}
        command: [sh, -c, "echo web >/tmp/index.html; exec httpd -f -p 80 -h /tmp"]
        readinessProbe: {{tcpSocket: {{port: 80}}, periodSeconds: 1, timeoutSeconds: 3}}
"""
_ORDER = "{apiVersion: shop.example.org/v1, kind: Order, metadata: {name: first, namespace: shop}, spec: {apples: 3}}"


def move_in(cluster):
    cluster.kubectl("apply", "-f", "-", stdin=_OBJECTS)
    cluster.kubectl("wait", "--for=condition=Established", "crd/orders.shop.example.org")
    cluster.kubectl("apply", "-f", "-", stdin=_ORDER)
    _await_web(cluster)
    cluster.stored = stored(cluster)


def stored(cluster):
    things = cluster.get("-n", "shop", "secret/till", "order/first", "service/web")
    return [(each["metadata"]["uid"], each.get("data"), each.get("spec")) for each in things]


def assert_nothing_is_lost(cluster):
    assert stored(cluster) == cluster.stored
    _await_web(cluster)


def _await_web(cluster):
    cluster.kubectl("-n", "shop", "rollout", "status", "deployment/web", "--timeout=180s")


@contextmanager
def stays_available(cluster, during, node="w1", api_may_fail=False, api_may_stall=0, asks_balancer=False):
    """Fails if a pod on that node cannot reach the API or the Service for too long. A drain leaves the pod alone.

    Unless `api_may_fail`, no request to the API may fail. `asks_balancer` also asks the node's load balancer.
    """
    container = {"name": "probe", "image": BUSYBOX, "command": ["sh", "-c", _PROBE.replace("$", "$$")]}
    pod = {"containers": [container], "nodeSelector": {"kubernetes.io/hostname": node}}
    labels = {"app": "prober"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    prober = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "prober"}, "spec": spec}
    role = ("rolebinding", "prober", "--clusterrole=view", "--serviceaccount=shop:default")
    cluster.kubectl("-n", "shop", "create", *role, check=False)
    cluster.kubectl("-n", "shop", "apply", "-f", "-", stdin=json.dumps(prober))
    kinds = ["api", "service"]
    if asks_balancer:
        kinds.append("balancer")
        url = f"https://127.0.0.1:7443/api/v1/nodes/{node}"
        cluster.on(node, f"echo {shlex.quote(_PROBE_BALANCER)} >/run/prober.sh")
        cluster.on(node, f"systemd-run --collect --unit prober bash /run/prober.sh {url}")

    def log():
        return cluster.on(node, "cat /var/log/pods/shop_prober-*/probe/*.log /run/prober.log 2>/dev/null || true")

    wait_for("the prober to get answers", lambda: set(kinds) <= set(re.findall(r"(\w+) ok", log())), 60, 1)
    started = time.time()
    yield
    ended, lines = time.time(), log()
    cluster.kubectl("-n", "shop", "delete", "daemonset/prober", "--wait=false")
    cluster.on(node, "systemctl stop prober || true; rm -f /run/prober.{sh,log}")
    figures = {kind: _figures(lines, kind, started, ended) for kind in kinds}
    print(f"{during}, {ended - started:.0f} s: {figures}")
    limits = {"api": LONGEST_GAP + api_may_stall, "service": LONGEST_GAP}
    assert all(figures[kind]["longest gap"] <= limit for kind, limit in limits.items()), figures
    assert api_may_fail or not any(figures[kind]["failed"] for kind in kinds if kind != "service"), figures


@contextmanager
def fails_no_call(cluster, during):
    """Fails if one request to the Service does. Its clients are ordinary pods, which a drain moves."""
    labels, script = {"app": "caller"}, _CALLER.replace("$", "$$")
    mounts = [{"name": "log", "mountPath": "/log"}]
    pod = {"containers": [{"name": "call", "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts}]}
    pod["volumes"] = [{"name": "log", "hostPath": {"path": "/var/tmp"}}]
    spec = {"replicas": 2, "selector": {"matchLabels": labels}}
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
    caller = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "caller"}, "spec": spec}
    cluster.kubectl("-n", "shop", "apply", "-f", "-", stdin=json.dumps(caller))
    cluster.kubectl("-n", "shop", "rollout", "status", "deployment/caller", "--timeout=90s")

    def calls():
        """Returns those since the last look."""
        said = ((name, cluster.on(name, "cat /var/tmp/calls || true; : >/var/tmp/calls")) for name in cluster.online)
        return [f"{name} {line}" for name, lines in said for line in lines.splitlines()]

    wait_for("the Service to answer", lambda: {line.split()[1] for line in calls()} == {"ok"}, 60, 1)
    started = time.time()
    yield
    made = calls()
    cluster.kubectl("-n", "shop", "delete", "deployment/caller", "--wait=false")
    failed = [line for line in made if not line.endswith(" ok")]
    print(f"{during}, {time.time() - started:.0f} s: {len(failed)} of {len(made)} requests to the Service failed.")
    assert len(made) > 20 and not failed, failed


def _figures(log, kind, started, ended):
    found = re.findall(rf"(?m)^(\S+) stdout F {kind} (ok|failed.*)$", log)
    answers = [(datetime.datetime.fromisoformat(when).timestamp(), outcome) for when, outcome in found]
    answers = [(when, outcome) for when, outcome in answers if started <= when <= ended]
    good = [started, *(when for when, outcome in answers if outcome == "ok"), ended]
    gap = max(later - earlier for earlier, later in itertools.pairwise(good))
    failed = [f"{time.strftime('%T', time.gmtime(when))} {outcome}" for when, outcome in answers if outcome != "ok"]
    return {"requests": len(answers), "failed": failed, "longest gap": round(gap, 1)}
