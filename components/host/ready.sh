# shellcheck shell=bash
# Waits until the cluster can be used. A Ready node proves little: the pod network must run everywhere and DNS answer.
# A node that is down is passed over, unless it is $required: a worker can be added while another host is off.
: "${scripts:?}" "${nodes:?}" "${required?}" "${workloads:?}" "${dns_ip:?}" "${dns_domain:?}" "${dns_nodes?}"
: "${ready_seconds:?}" "${upstream_dns?}" "${awaits_dns:?}"
source "$scripts/lib/step.sh"
source "$scripts/lib/nodes.sh"

# await CHECK: a check prints what it is waiting for, and nothing once it is content. It may watch for some seconds.
await() {
  local waiting shown=
  while waiting=$({ [[ -e $work/up ]] || read_nodes; } && "$1") || waiting="the API server" && [[ $waiting ]]; do
    [[ $waiting == "$shown" ]] || say "waiting for $waiting"
    shown=$waiting
    if ((SECONDS >= ready_seconds)); then
      show_what_is_wrong || true
      fail "gave up after $ready_seconds s of waiting for $waiting. Mend that or raise timeouts.ready, and run again."
    fi
    rm -f "$work/up"
    sleep 0.5
  done
}

show_what_is_wrong() {
  admin get nodes -o jsonpath='{range .items[*]}{.metadata.name}: {.status.conditions[?(@.type=="Ready")].message}{"\n"}{end}' |
    grep -v 'posting ready status' || true
  admin get pods --all-namespaces -o wide --no-headers | grep -vE ' ([0-9]+)/\1 +Running|Completed' | tr -s ' '
}

# Lists in $work/up the nodes to wait for, and in $work/down those that are passed over.
read_nodes() {
  local name status
  list_nodes admin || return
  : >"$work/down"
  while IFS='|' read -r name status _; do
    if [[ " $required " == *" $name "* || (" $nodes " == *" $name "* && $status != Unknown) ]]; then
      echo "$name"
    elif [[ $status != True ]]; then
      echo "$name" >>"$work/down"
    fi
  done <"$work/nodes" >"$work/up"
}

nodes_are_ready() {
  local late
  mapfile -t late < <(grep -vxFf <(sed -n 's/|True|.*//p' "$work/nodes") "$work/up")
  ((${#late[@]} == 0)) || admin wait --timeout 5s --for condition=Ready nodes "${late[@]}" &>/dev/null ||
    echo "${late[*]:0:8}${late[8]:+ and more} to be Ready"
}

# pods_in NAMESPACE SELECTOR: prints NODE NAME IP READY for each that is on a node that is not down.
pods_in() {
  local name rest
  admin -n "$1" get pods -l "$2" >"$work/pods" -o jsonpath='{range .items[*]}{.spec.nodeName} {.metadata.name} {.status.podIP} {.status.conditions[?(@.type=="Ready")].status}{.metadata.deletionTimestamp}{"\n"}{end}' || return
  while read -r name rest; do
    grep -qxF -- "$name" "$work/down" || echo "$name $rest"
  done <"$work/pods"
}

# pods_of NAMESPACE/KIND/NAME
pods_of() {
  local selector
  # shellcheck disable=SC2016
  selector=$(admin -n "${1%%/*}" get "${1#*/}" -o 'go-template={{range $k, $v := .spec.selector.matchLabels}},{{$k}}={{$v}}{{end}}') &&
    pods_in "${1%%/*}" "${selector#,}"
}

# rolled_out NAMESPACE/KIND/NAME. Pods on a node that is down would keep that from ever being so.
rolled_out() {
  local pods
  [[ -s $work/down ]] || { admin -n "${1%%/*}" rollout status --timeout 5s "${1#*/}" &>/dev/null; return; }
  [[ $(admin -n "${1%%/*}" rollout status --watch=false "${1#*/}") != *"successfully rolled out"* ]] || return 0
  pods=$(pods_of "$1") && [[ $pods ]] && ! grep -qv ' True$' <<<"$pods"
}

network_runs() {
  local workload
  for workload in "${workloads[@]}"; do
    rolled_out "$workload" || { echo "all pods of ${workload##*/} to be Ready" && return; }
  done
}

ready_dns_pods() { pods_in kube-system k8s-app=kube-dns | grep ' True$'; }

# spread_dns PODS. kubeadm's replicas both land on the first node that is Ready, and DNS would go down with it. Their
# anti-affinity is only a preference, so one is deleted until the scheduler honours it.
spread_dns() {
  local open pod
  [[ $1 == *$'\n'* && $(cut -d ' ' -f 1 <<<"$1" | sort -u) != *$'\n'* ]] || return 0
  open=$(admin get nodes --field-selector spec.unschedulable=false -o name) || return
  (($(cut -d / -f 2 <<<"$open" | grep -xFf "$work/up" | grep -cxFf <(tr ' ' '\n' <<<"$dns_nodes")) > 1)) || return 0
  read -r _ pod _ <<<"$1"
  admin -n kube-system delete pod --wait=false "$pod" >&2
  echo "CoreDNS to spread over two nodes"
}

# Asks for the address of kubernetes.default.svc.DOMAIN, over TCP: a host need not have a DNS client.
answers() {
  local header label query type='\1' name=kubernetes.default.svc.$dns_domain
  [[ $dns_ip != *:* ]] || type='\34'
  printf -v query '\\%03o\\%03o%s' $(((${#name} + 18) / 256)) $(((${#name} + 18) % 256)) 'SW\1\0\0\1\0\0\0\0\0\0'
  for label in ${name//./ }; do printf -v query '%s\\%03o%s' "$query" "${#label}" "$label"; done
  query+="\\0\\0$type\\0\\1"
  # shellcheck disable=SC2016
  read -ra header < <(timeout 2 bash -c 'exec 6<>"/dev/tcp/$1/53" && printf "$2" >&6 && head -c 10 <&6' - "$1" "$query" | od -An -tu1)
  # No error code, and at least one answer.
  ((${#header[@]} == 10 && header[5] % 16 == 0 && header[9] > 0))
}

dns_answers() {
  local pods waiting address
  { rolled_out kube-system/Deployment/coredns && pods=$(ready_dns_pods); } || { echo "CoreDNS to start" && return; }
  waiting=$(spread_dns "$pods") || return
  [[ -z $waiting ]] || { echo "$waiting" && return; }
  for address in $(cut -d ' ' -f 3 <<<"$pods") "$dns_ip"; do
    answers "$address" || { echo "DNS to answer at $address" && return; }
  done
}

# Every roll has ended by now. These are of a drain that was killed, and whose edit was then undone.
end_stale_cordons() {
  local names name
  names=$(admin get nodes -o 'jsonpath={.items[?(@.metadata.annotations.slipway/cordoned)].metadata.name}') || return
  for name in $names; do [[ " $nodes " != *" $name "* ]] || uncordon "$name" || return; done
}

# CoreDNS gets its host's servers only when its pod starts.
follow_upstream_servers() {
  local seen
  seen=$(admin -n kube-system get deployment coredns -o 'jsonpath={.spec.template.metadata.annotations.slipway/upstream}') || return
  [[ $seen == "$upstream_dns" ]] || admin -n kube-system patch deployment coredns \
    -p "{\"spec\":{\"template\":{\"metadata\":{\"annotations\":{\"slipway/upstream\":\"$upstream_dns\"}}}}}"
}

begin
eventually "$ready_seconds" end_stale_cordons
eventually 60 follow_upstream_servers
# A head start, while the last nodes come up.
[[ $awaits_dns == false ]] || { read_nodes && spread_dns "$(ready_dns_pods)"; } || true
for check in nodes_are_ready network_runs; do await "$check"; done
[[ $awaits_dns == false ]] || await dns_answers
say "$(wc -l <"$work/up") nodes are Ready$([[ $awaits_dns == false ]] || echo ', and DNS answers')"
report "nodes=$nodes" "required=$required" "down=$(grep -xFf "$work/down" <(tr ' ' '\n' <<<"$nodes") | tr '\n' ' ' || true)"
