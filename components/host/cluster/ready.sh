# shellcheck shell=bash
# This step waits until the cluster can be used. A Ready node proves little: the pod network must run everywhere and DNS
# answer.
# A node that is down is passed over, unless it is $required: a worker can be added while another host is off.
: "${scripts:?}" "${nodes:?}" "${required?}" "${dns_ip:?}" "${dns_domain:?}" "${dns_nodes?}"
: "${ready_seconds:?}" "${upstream_dns?}" "${awaits_dns:?}"
declare -a workloads
source "$scripts/lib/step.sh"
source "$scripts/lib/nftables-chains.sh"
source "$scripts/lib/nodes.sh"

# await CHECK: a check prints what it is waiting for, and nothing once that has come. It may watch for some seconds.
# A rollout on many nodes takes long, so the time starts again whenever the check notes more progress than ever before.
await() {
  local waiting shown='' progress most=-1 deadline=$((SECONDS + ready_seconds))
  echo 0 >"$work/progress"
  while true; do
    waiting=$(run_check "$1") || waiting="the API server"
    if [[ -z $waiting ]]; then return 0; fi
    if [[ $waiting != "$shown" ]]; then say "waiting for $waiting"; fi
    shown=$waiting
    progress=$(<"$work/progress")
    if ((progress > most && most >= 0)); then deadline=$((SECONDS + ready_seconds)); fi
    if ((progress > most)); then most=$progress; fi
    if ((SECONDS >= deadline)); then
      show_what_is_wrong || true
      fail "gave up after $ready_seconds s of waiting for $waiting. Fix that or increase timeouts.ready, and run again."
    fi
    rm -f "$work/up"
    sleep 0.5
  done
}

run_check() {
  if [[ ! -e $work/up ]]; then read_nodes || return; fi
  "$1"
}

show_what_is_wrong() {
  local fields='{.metadata.name}: {.status.conditions[?(@.type=="Ready")].message}'
  admin get nodes -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}" |
    grep -v 'posting ready status' || true
  admin get pods --all-namespaces -o wide --no-headers | grep -vE ' ([0-9]+)/\1 +Running|Completed' | tr -s ' '
}

# read_nodes lists in $work/up the nodes to wait for, and in $work/down those that are passed over.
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
  if ((${#late[@]} > 0)) && ! admin wait --timeout 5s --for condition=Ready nodes "${late[@]}" &>/dev/null; then
    grep -c '|True|' "$work/nodes" >"$work/progress" || true
    echo "${late[*]:0:8}${late[8]:+ and more} to be Ready"
  fi
}

# pods_in NAMESPACE SELECTOR: prints NODE NAME IP READY for each that is on a node that is not down.
pods_in() {
  local name rest fields='{.spec.nodeName} {.metadata.name} {.status.podIP}'
  fields+=' {.status.conditions[?(@.type=="Ready")].status}{.metadata.deletionTimestamp}'
  admin -n "$1" get pods -l "$2" -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}" >"$work/pods" || return
  while read -r name rest; do
    if ! grep -qxF -- "$name" "$work/down"; then echo "$name $rest"; fi
  done <"$work/pods"
}

# pods_of NAMESPACE/KIND/NAME
pods_of() {
  local selector
  # shellcheck disable=SC2016
  selector=$(admin -n "${1%%/*}" get "${1#*/}" \
    -o 'go-template={{range $k, $v := .spec.selector.matchLabels}},{{$k}}={{$v}}{{end}}') || return
  pods_in "${1%%/*}" "${selector#,}"
}

# rolled_out NAMESPACE/KIND/NAME: ignores the pods on a node that is down, which would keep a rollout from ending.
rolled_out() {
  local pods
  if [[ ! -s $work/down ]]; then
    admin -n "${1%%/*}" rollout status --timeout 5s "${1#*/}" &>/dev/null
    return
  fi
  if [[ $(admin -n "${1%%/*}" rollout status --watch=false "${1#*/}") == *"successfully rolled out"* ]]; then
    return 0
  fi
  pods=$(pods_of "$1") || return
  [[ $pods ]] && ! grep -qv ' True$' <<<"$pods"
}

# note_rollout_progress NAMESPACE/KIND/NAME: counts its pods that are up to date, and those that are available.
note_rollout_progress() {
  local count counts sum=0
  counts=$(admin -n "${1%%/*}" get "${1#*/}" \
    -o "jsonpath={.status['updatedNumberScheduled','numberAvailable','updatedReplicas','availableReplicas']}") || return
  for count in $counts; do sum=$((sum + count)); done
  echo "$sum" >"$work/progress"
}

workload_runs() {
  if rolled_out "$workload"; then return 0; fi
  note_rollout_progress "$workload" || return
  echo "all pods of ${workload##*/} to be Ready"
}

ready_dns_pods() { pods_in kube-system k8s-app=kube-dns | grep ' True$'; }

# spread_dns PODS. kubeadm's replicas both land on the first node that is Ready, and DNS would go down with it. Their
# anti-affinity is only a preference, so one is deleted until the scheduler honours it.
spread_dns() {
  local open pod candidates
  if [[ $1 != *$'\n'* || $(cut -d ' ' -f 1 <<<"$1" | sort -u) == *$'\n'* ]]; then return 0; fi
  open=$(admin get nodes --field-selector spec.unschedulable=false -o name) || return
  candidates=$(cut -d / -f 2 <<<"$open" | grep -xFf "$work/up" | grep -cxFf <(tr ' ' '\n' <<<"$dns_nodes")) || true
  if ((candidates < 2)); then return 0; fi
  read -r _ pod _ <<<"$1"
  admin -n kube-system delete pod --wait=false "$pod" >&2
  echo "CoreDNS to spread over two nodes"
}

# answers asks for the address of kubernetes.default.svc.DOMAIN, over TCP: a host need not have a DNS client.
answers() {
  local header label query type='\1' name=kubernetes.default.svc.$dns_domain
  if [[ $dns_ip == *:* ]]; then type='\34'; fi
  printf -v query '\\%03o\\%03o%s' $(((${#name} + 18) / 256)) $(((${#name} + 18) % 256)) 'SW\1\0\0\1\0\0\0\0\0\0'
  for label in ${name//./ }; do printf -v query '%s\\%03o%s' "$query" "${#label}" "$label"; done
  query+="\\0\\0$type\\0\\1"
  # shellcheck disable=SC2016
  read -ra header < <(
    timeout 2 bash -c 'exec 6<>"/dev/tcp/$1/53" && printf "$2" >&6 && head -c 10 <&6' - "$1" "$query" | od -An -tu1
  )
  # A good reply has no error code, and at least one answer.
  ((${#header[@]} == 10 && header[5] % 16 == 0 && header[9] > 0))
}

dns_answers() {
  local pods waiting address
  if ! rolled_out kube-system/Deployment/coredns || ! pods=$(ready_dns_pods); then
    echo "CoreDNS to start"
    return 0
  fi
  waiting=$(spread_dns "$pods") || return
  if [[ $waiting ]]; then
    echo "$waiting"
    return 0
  fi
  for address in $(cut -d ' ' -f 3 <<<"$pods") "$dns_ip"; do
    if ! answers "$address"; then
      echo "DNS to answer at $address"
      return 0
    fi
  done
}

# Every rolling update has ended by now. A cordon that is left is from a killed drain whose edit was then undone.
end_stale_cordons() {
  local names name
  names=$(admin get nodes -o 'jsonpath={.items[?(@.metadata.annotations.slipway/cordoned)].metadata.name}') || return
  for name in $names; do
    if [[ " $nodes " == *" $name "* ]]; then uncordon "$name" || return; fi
  done
}

# CoreDNS gets its host's servers only when its pod starts.
follow_upstream_servers() {
  local seen
  seen=$(admin -n kube-system get deployment coredns \
    -o 'jsonpath={.spec.template.metadata.annotations.slipway/upstream}') || return
  if [[ $seen == "$upstream_dns" ]]; then return 0; fi
  admin -n kube-system patch deployment coredns \
    -p "{\"spec\":{\"template\":{\"metadata\":{\"annotations\":{\"slipway/upstream\":\"$upstream_dns\"}}}}}"
}

begin
eventually "$ready_seconds" end_stale_cordons
eventually 60 follow_upstream_servers
# CoreDNS can begin to spread while the last nodes come up.
if [[ $awaits_dns == true ]] && read_nodes; then spread_dns "$(ready_dns_pods)" || true; fi
await nodes_are_ready
# kube-proxy's rules come first, since the pod network may need the API's Service.
workload=kube-system/DaemonSet/kube-proxy
if [[ " ${workloads[*]} " == *" $workload "* ]] && uses_nftables; then
  await workload_runs
  check_new_proxies
fi
for workload in "${workloads[@]}"; do await workload_runs; done
if [[ $awaits_dns == true ]]; then
  await dns_answers
  say "$(wc -l <"$work/up") nodes are Ready, and DNS answers"
else
  say "$(wc -l <"$work/up") nodes are Ready"
fi
down=$(grep -xFf "$work/down" <(tr ' ' '\n' <<<"$nodes") | tr '\n' ' ') || true
report "nodes=$nodes" "required=$required" "down=$down"
