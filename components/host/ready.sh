# shellcheck shell=bash
# Waits until the cluster can be used. A Ready node proves little: the pod network must run everywhere and DNS answer.
: "${scripts:?}" "${nodes:?}" "${workloads:?}" "${dns_ip:?}" "${spread_dns:?}" "${ready_seconds:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/api.sh"

# await CHECK: a check prints what it is waiting for, and nothing once it is content.
await() {
  local waiting shown=
  while waiting=$("$1") || waiting="the API server" && [[ $waiting ]]; do
    [[ $waiting == "$shown" ]] || say "waiting for $waiting"
    shown=$waiting
    if ((SECONDS >= ready_seconds)); then
      show_what_is_wrong || true
      fail "gave up after $ready_seconds s of waiting for $waiting. Mend that or raise timeouts.ready, and run again."
    fi
    sleep 1
  done
}

show_what_is_wrong() {
  admin get nodes -o jsonpath='{range .items[*]}{.metadata.name}: {.status.conditions[?(@.type=="Ready")].message}{"\n"}{end}' |
    grep -v 'posting ready status' || true
  admin get pods --all-namespaces -o wide --no-headers | grep -vE ' ([0-9]+)/\1 +Running|Completed' | tr -s ' '
}

nodes_are_ready() {
  local ready late
  ready=$(admin get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}') || return
  mapfile -t late < <(printf '%s\n' "${nodes[@]}" | grep -vxFf <(sed -n 's/ True$//p' <<<"$ready"))
  ((${#late[@]} == 0)) || echo "${late[*]:0:8}${late[8]:+ and more} to be Ready"
}

# rolled_out NAMESPACE/KIND/NAME
rolled_out() { [[ $(admin -n "${1%%/*}" rollout status --watch=false "${1#*/}") == *"successfully rolled out"* ]]; }

network_runs() {
  local workload
  for workload in "${workloads[@]}"; do
    rolled_out "$workload" || { echo "all pods of ${workload##*/} to be Ready" && return; }
  done
}

# Prints NAME NODE IP for each CoreDNS pod, once all that are wanted are Ready.
dns_pods() {
  rolled_out kube-system/Deployment/coredns || return
  admin -n kube-system get pods -l k8s-app=kube-dns \
    -o jsonpath='{range .items[*]}{.metadata.name} {.spec.nodeName} {.status.podIP} {.metadata.deletionTimestamp}{"\n"}{end}' |
    grep ' $'
}

# kubeadm's replicas both land on the first node that is Ready, and DNS would go down with it. Their anti-affinity
# is only a preference, so one is deleted until the scheduler honours it.
dns_is_spread() {
  local pods
  pods=$(dns_pods) || { echo "CoreDNS to start" && return; }
  [[ $spread_dns == true && $pods == *$'\n'* && $(cut -d ' ' -f 2 <<<"$pods" | sort -u) != *$'\n'* ]] || return 0
  admin -n kube-system delete pod --wait=false "${pods%% *}" >&2
  echo "CoreDNS to spread over two nodes"
}

# Asks for the address of kubernetes.default.svc.cluster.local, over TCP: a host need not have a DNS client.
answers() {
  local header query='\0\066SW\1\0\0\1\0\0\0\0\0\0\012kubernetes\7default\3svc\7cluster\5local\0\0\1\0\1'
  # shellcheck disable=SC2016
  read -ra header < <(timeout 2 bash -c 'exec 6<>"/dev/tcp/$1/53" && printf "$2" >&6 && head -c 10 <&6' - "$1" "$query" | od -An -tu1)
  # No error code, and at least one answer.
  ((${#header[@]} == 10 && header[5] % 16 == 0 && header[9] > 0))
}

dns_answers() {
  local pods address
  pods=$(dns_pods) || { echo "CoreDNS to start" && return; }
  for address in $(cut -d ' ' -f 3 <<<"$pods") "$dns_ip"; do
    answers "$address" || { echo "DNS to answer at $address" && return; }
  done
}

begin
for check in nodes_are_ready network_runs dns_is_spread dns_answers; do await "$check"; done
say "${#nodes[@]} of ${#nodes[@]} nodes are Ready, and DNS answers"
