# shellcheck shell=bash disable=SC2154
# This library reads the health of Nodes from the API, and cordons and drains them.
source "$scripts/lib/api.sh"

as_kubelet() {
  kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir "$work/kubectl" --request-timeout 10s "$@"
}

# A control plane's kubelet may know only its own API server, which may be the thing to repair.
from_this_node() { if [[ -e /etc/kubernetes/admin.conf ]]; then admin "$@"; else as_kubelet "$@"; fi; }

# wait_with_progress SECONDS COMMAND...: works as `eventually` does, and shows the command's last line as progress.
wait_with_progress() {
  local deadline=$((SECONDS + $1)) cause said=''
  until eventually 3 "${@:2}" >/dev/null; do
    if ((SECONDS >= deadline)); then return 1; fi
    cause=$(tail -n 1 "$work/try")
    if [[ $cause != "$said" ]]; then say "waiting, as $cause"; fi
    said=$cause
  done
}

# list_nodes KUBECTL [NAME]: writes "NAME|READY|KUBELET|BOOT_ID|MESSAGE" for each node to $work/nodes.
list_nodes() {
  local fields ready='.status.conditions[?(@.type=="Ready")]'
  fields="{.metadata.name}|{$ready.status}|{.status.nodeInfo.kubeletVersion}|{.status.nodeInfo.bootID}|{$ready.message}"
  "$1" get nodes ${2:+--field-selector "metadata.name=$2"} -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}" \
    >"$work/nodes"
}

line_of() { grep -- "^${1//./\\.}|" "$work/nodes"; }

# A healthy node is Ready. Where Slipway does not wait for the pod network, the node may lack that.
is_healthy_node() {
  local line
  line=$(line_of "$1") || line="$1|there is no such Node"
  if [[ $line == "$1|True|"* ]]; then return 0; fi
  if [[ $awaits_network == false && $line == "$1|False|"*NetworkPluginNotReady* ]]; then return 0; fi
  echo "$1 is not Ready: ${line##*|}"
  return 1
}

# The annotation marks the cordon as Slipway's: an operator's own stays.
cordon() {
  local is_cordoned
  is_cordoned=$(admin get node "$1" -o 'jsonpath={.spec.unschedulable}') || return
  if [[ $is_cordoned ]]; then return 0; fi
  touch "$work/cordoned-$1"
  admin patch node "$1" -p '{"metadata":{"annotations":{"slipway/cordoned":"true"}},"spec":{"unschedulable":true}}'
}

uncordon() {
  local ours
  ours=$(admin get node "$1" --ignore-not-found -o 'jsonpath={.metadata.annotations.slipway/cordoned}') || return
  if [[ $ours ]]; then
    admin patch node "$1" -p '{"metadata":{"annotations":{"slipway/cordoned":null}},"spec":{"unschedulable":null}}'
  fi
}

undo_cordons() {
  local mark
  for mark in "$work"/cordoned-*; do eventually 30 uncordon "${mark#"$work"/cordoned-}"; done
}

# pods_on NODE GO_CONDITION: prints NAMESPACE/NAME for each pod that meets the condition.
pods_on() {
  admin get pods --all-namespaces --field-selector "spec.nodeName=$1,status.phase!=Succeeded,status.phase!=Failed" \
    -o "go-template={{range .items}}{{if $2}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}"
}

refuse_unmanaged_pods() {
  local pods
  pods=$(pods_on "$1" 'not .metadata.ownerReferences')
  if [[ $pods ]]; then
    fail "$1 has pods that nothing would start again: ${pods:0:300}- delete them, or add $1 to forceDrain."
  fi
}

# list_pods KUBECTL NODE_OR_NOTHING ARGUMENT...: prints "NAMESPACE NAME NODE READY" for each pod that is meant to keep
# running, followed by "UID KIND API_VERSION NAME" of its controller.
list_pods() {
  # shellcheck disable=SC2016
  local template='{{range .items}}{{if and (eq .spec.restartPolicy "Always") (not .metadata.deletionTimestamp)}}
    {{- $ready := "False"}}{{range .status.conditions}}{{if eq .type "Ready"}}{{$ready = .status}}{{end}}{{end}}
    {{- .metadata.namespace}} {{.metadata.name}} {{or .spec.nodeName "-"}} {{$ready}}
    {{- range .metadata.ownerReferences}}{{if .controller}} {{.uid}} {{.kind}} {{.apiVersion}} {{.name}}{{end}}{{end}}
    {{- "\n"}}{{end}}{{end}}'
  "$1" get pods "${@:3}" --field-selector "status.phase!=Succeeded,status.phase!=Failed${2:+,spec.nodeName=$2}" \
    -o "go-template=$template"
}

list_dns_pods() { list_pods admin '' -n kube-system -l k8s-app=kube-dns >"$work/dns"; }

dns_can_spare() {
  list_dns_pods || return
  if [[ $(grep -E '^(\S+ ){3}True' "$work/dns" | cut -d ' ' -f 2) == "$1" ]]; then
    echo "$1 is the only Ready pod of CoreDNS"
    return 1
  fi
}

# move_dns_away NODE SECONDS. CoreDNS has no disruption budget, so its pods leave one at a time, across all the drains
# of a batch, and the last Ready one stays.
move_dns_away() (
  eventually 30 list_dns_pods || exit
  pods=$(grep -F " $1 " "$work/dns" | cut -d ' ' -f 2) || exit 0
  replicas=$(admin -n kube-system get deployment coredns --ignore-not-found -o 'jsonpath={.spec.replicas}') || true
  if [[ ${replicas:-0} -lt 2 ]]; then exit 0; fi
  flock 7
  for pod in $pods; do
    wait_with_progress "$2" dns_can_spare "$pod" || exit
    eventually 30 admin -n kube-system delete pod "$pod" --ignore-not-found --wait=false || exit
  done
) 7<"$state"

pods_to_evict() {
  local owners=.metadata.ownerReferences
  pods_on "$1" "or (not $owners) (not (eq (index $owners 0).kind \"DaemonSet\" \"Node\"))"
}

# evict_pods NODE [FLAG]...
evict_pods() {
  local pid next=$((SECONDS + 3)) pods said=''
  admin drain "$@" --ignore-daemonsets --delete-emptydir-data --timeout "${drain_seconds}s" &>"$work/drain" &
  pid=$!
  while kill -0 "$pid" 2>/dev/null; do
    if ((SECONDS >= next)); then
      pods=$(pods_to_evict "$1") || pods=''
      if [[ $pods && $pods != "$said" ]]; then say "waiting for these pods to leave $1: ${pods:0:200}"; fi
      said=$pods next=$((SECONDS + 5))
    fi
    sleep 0.2
  done
  wait "$pid"
}

# Only the API server's own answer names the budget.
explain_stuck_drain() {
  local namespace pod budget
  read -r pod namespace < <(sed -nE 's|.*evicting pods/"([^"]+)" -n "([^"]+)".*|\1 \2|p' "$work/drain" |
    tail -n 1) || true
  if [[ ${pod:-} ]]; then
    budget=$(admin create -v 8 --raw "/api/v1/namespaces/$namespace/pods/$pod/eviction?dryRun=All" -f - 2>&1 \
      <<<"{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"$pod\"}}" |
      grep -om 1 'disruption budget [^ ]* [^"\\]*') || true
  fi
  if [[ ${budget:-} ]]; then
    echo "pod $namespace/$pod cannot leave: the $budget. Make room for it, or loosen the budget."
  else
    echo "$(grep -iE '^error' "$work/drain" | tail -n 1 | cut -c 1-300). Fix that, or increase timeouts.drain."
  fi
}

# drain NODE [FLAG]...
drain() {
  local cause
  say "draining $1"
  eventually 30 cordon "$1"
  if [[ " $* " == *" --force=true "* ]]; then
    move_dns_away "$1" 30 || true
  elif ! move_dns_away "$1" "$drain_seconds"; then
    cause=$(tail -n 1 "$work/try")
    undo_cordons
    fail "$1 was not drained: $cause. Make room for CoreDNS on another node, or add $1 to forceDrain."
  fi
  if evict_pods "$@"; then
    say "$1 is drained"
    return
  fi
  cause=$(explain_stuck_drain)
  undo_cordons
  fail "$1 was not drained in $drain_seconds s, and is as it was: $cause"
}

is_drained_for() {
  local found
  found=$(from_this_node get node "$node" -o 'jsonpath={.metadata.annotations.slipway/drained}') || return
  if [[ $found != "$1" ]]; then
    echo "it has not been drained. Run pulumi up with no --target or --exclude."
    return 1
  fi
}

# require_drained MARK: a node calls this itself, before its binaries change or it reboots.
require_drained() { eventually 20 is_drained_for "$1" || fail "$(tail -n 1 "$work/try")"; }
