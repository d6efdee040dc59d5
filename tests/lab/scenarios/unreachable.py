"""What a test prints when a pod cannot reach a Service. The lab is gone by the time somebody reads the failure."""

_ON_A_NODE = """
    ip route; ss -tn '( sport = :179 or dport = :179 )'
    nft list table ip kube-proxy || iptables-save -t nat
    for name in kube-router kube-proxy coredns; do
        for id in $(crictl ps -q --name "^$name$"); do echo "$name:"; crictl logs --tail 15 "$id" 2>&1; done
    done
    # CoreDNS logs nothing while its connection to the API is refused.
    for id in $(crictl ps -q --name '^coredns$'); do
        pid=$(crictl inspect -o go-template --template '{{.info.pid}}' "$id")
        echo "coredns's connections:"; nsenter --target "$pid" --net ss -tni
    done
"""


def report(cluster, pod, service, via=None):
    """Tries each layer alone: the Service's pods, its address, and its name."""

    def ask(*arguments):
        return cluster.kubectl(*arguments, via=via, check=False)

    def in_the_pod(command):
        return f"{pod}: {command}\n" + ask("exec", pod, "--", "sh", "-c", f"timeout 5 {command} 2>&1; echo status $?")

    addresses = ask("get", "pods", f"--selector=run={service}", "-ojsonpath={..status.podIP}").split()
    addresses += ask("get", f"service/{service}", "-ojsonpath={.spec.clusterIP}").split()
    parts = [in_the_pod(f"wget -qO- http://{address}") for address in addresses]
    parts += [in_the_pod(f"nslookup {name}.default.svc.cluster.local") for name in (service, "kubernetes")]
    parts.append(in_the_pod('nc "$KUBERNETES_SERVICE_HOST" 443 -e true'))
    parts.append(ask("get", "nodes,pods,endpointslices", "--all-namespaces", "-owide"))
    parts += [f"{name}:\n{cluster.on(name, _ON_A_NODE)}" for name in sorted(cluster.ready_nodes(via))]
    return "\n".join(parts)
